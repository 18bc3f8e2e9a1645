package main

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// breaks returns the incompatible changes from the module in one folder to that in another.
func breaks(oldDir, newDir string) ([]string, error) {
	before, err := load(oldDir)
	if err != nil {
		return nil, fmt.Errorf("loading the release: %w", err)
	}
	after, err := load(newDir)
	if err != nil {
		return nil, fmt.Errorf("loading the checkout: %w", err)
	}
	var found []string
	for _, change := range apidiff.ModuleChanges(before, after).Changes {
		if !change.Compatible {
			found = append(found, change.Message)
		}
	}
	slices.Sort(found)
	return found, nil
}

// load returns the packages of a module that another module can import.
func load(dir string) (*apidiff.Module, error) {
	all, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles | packages.NeedModule}, "./...")
	if err != nil {
		return nil, err
	}
	module := &apidiff.Module{}
	var paths []string
	for _, p := range all {
		if importable(p) {
			module.Path, paths = p.Module.Path, append(paths, p.PkgPath)
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s has no package to compare; run this at the top of the checkout", dir)
	}
	// The types come from the build cache, which is far quicker than checking the dependencies' sources.
	typed, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, paths...)
	if err != nil {
		return nil, err
	}
	for _, p := range typed {
		if len(p.Errors) > 0 {
			return nil, p.Errors[0]
		}
		module.Packages = append(module.Packages, p.Types)
	}
	return module, nil
}

func importable(p *packages.Package) bool {
	internal := slices.Contains(strings.Split(p.PkgPath, "/"), "internal")
	onlyTests := len(p.GoFiles) == 0
	return p.Name != "main" && !internal && !onlyTests
}

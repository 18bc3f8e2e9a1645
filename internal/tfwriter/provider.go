package tfwriter

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"
)

// providerTable has one argument a line, indented under its block: the name, the type and any flags.
// hack/gen-terraform writes it.
//
//go:embed provider.txt
var providerTable string

// argument is a resource type, a block or an attribute of the provider.
type argument struct {
	// path is dotted and starts with the resource type.
	path string
	// shape is block, string, bool, number, list or map.
	shape    string
	required bool
	// computed marks an attribute that Terraform leaves as it is when it is not set.
	computed bool
	repeated bool
	children map[string]*argument
	Quirk
}

// provider returns the provider's version, and a root whose children are the resource types.
var provider = sync.OnceValues(func() (version string, root *argument) {
	open := []*argument{{children: map[string]*argument{}}}
	for line := range strings.Lines(providerTable) {
		words := strings.Fields(line)
		switch {
		case line[0] == '#':
			continue
		case strings.HasPrefix(line, "version "):
			version = words[1]
			continue
		}
		depth := strings.Count(line, "\t")
		parent := open[depth]
		a := &argument{
			path:     strings.TrimPrefix(parent.path+"."+words[0], "."),
			shape:    words[1],
			required: slices.Contains(words[2:], "required"),
			computed: slices.Contains(words[2:], "computed"),
			repeated: slices.Contains(words[2:], "repeated"),
		}
		if a.shape == "block" {
			a.children = map[string]*argument{}
		}
		parent.children[words[0]] = a
		open = append(open[:depth+1], a)
	}
	return version, open[0]
})

// with returns a copy of an argument, and of all below it, with the quirks that name them.
func (a argument) with(quirks map[string]Quirk) *argument {
	a.Quirk, _ = bySuffix(quirks, a.path)
	a.children = maps.Clone(a.children)
	for name, child := range a.children {
		a.children[name] = child.with(quirks)
	}
	if a.SwitchedBy != "" {
		a.children[a.SwitchedBy] = &argument{shape: "bool"}
	}
	return &a
}

// at returns the argument at a path below a, or nil.
func (a *argument) at(path []string) *argument {
	for _, name := range path {
		if a = a.children[name]; a == nil {
			break
		}
	}
	return a
}

// bySuffix returns the row of a table under the longest end of a dotted path.
func bySuffix[Row any](table map[string]Row, path string) (Row, bool) {
	for {
		row, found := table[path]
		_, rest, more := strings.Cut(path, ".")
		if found || !more {
			return row, found
		}
		path = rest
	}
}

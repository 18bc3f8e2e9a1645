package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/internal/textrule"
)

// defaults is a ClusterDefaults file, without what it extends in turn.
type defaults struct {
	parsed
	// unusable says why the file cannot be extended. It is reported where the file is named.
	unusable string
	problems Errors
}

// defaultsCache reads each extended file once, however many documents extend it.
type defaultsCache struct {
	files sync.Map // path -> func() *defaults
}

func (c *defaultsCache) get(path string) (file *defaults, first bool) {
	read, known := c.files.LoadOrStore(path, sync.OnceValue(func() *defaults { return readDefaults(path) }))
	return read.(func() *defaults)(), !known
}

func readDefaults(path string) *defaults {
	// A pipe or a device could keep the run waiting.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return &defaults{unusable: "it is not a file"}
	}
	data, err := readFile(path)
	if err != nil {
		return &defaults{unusable: fmt.Sprintf("%v; the path is relative to the file that names it", err)}
	}
	d := &defaults{}
	chunks := split(path, data, &d.problems)
	if len(chunks) == 1 {
		d.parsed = chunks[0].parse(&d.problems)
	}
	switch {
	case d.root == nil && len(d.problems) > 0:
	case d.root.textOf("kind") != defaultsKind:
		d.root, d.unusable = nil, "it must hold exactly one document, of kind "+defaultsKind
	case kindOf(d.root, &d.problems) == "":
		d.root = nil
	case d.root.get("metadata").get("name") != nil:
		d.problems.add(d.root.get("metadata").get("name").position(), "metadata.name: defaults name no cluster: move it to the document that extends them")
	}
	return d
}

// chain returns the defaults under a document, nearest first, and whether all of them could be read.
func (c *defaultsCache) chain(root *node, problems *Errors) (bases []*defaults, ok bool) {
	var paths []string
	for link := root.get("extends"); link != nil; link = root.get("extends") {
		if link.text == "" {
			problems.add(link.position(), "extends: expected the path of one file; to use several, let each extend the next")
			return nil, false
		}
		path := beside(*link.file, link.text)
		cycle := slices.Contains(paths, path)
		paths = append(paths, path)
		if cycle {
			problems.add(link.valuePosition(), "extends: the files extend each other (%s): remove one link", textrule.Printable(strings.Join(paths[slices.Index(paths, path):], " -> ")))
			return nil, false
		}
		if len(paths) > maxExtends {
			problems.add(link.valuePosition(), "extends: the chain is longer than %d files: merge some of them", maxExtends)
			return nil, false
		}
		base, first := c.get(path)
		if first {
			*problems = append(*problems, base.problems...)
		}
		if base.unusable != "" {
			problems.add(link.valuePosition(), "extends: cannot use %s: %s", textrule.Printable(path), base.unusable)
		}
		if base.root == nil {
			return nil, false
		}
		bases, root = append(bases, base), base.root
	}
	return bases, true
}

// beside resolves a path against the folder of the file that names it.
func beside(file, path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	dir := filepath.Dir(file)
	// Join would take ".." as the parent of a link, not of the folder that it leads to.
	if strings.Contains(path, "..") {
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir = target
		}
	}
	return filepath.Join(dir, path)
}

// layOver returns a document on top of its defaults.
func layOver(root *node, bases []*defaults) *node {
	var under *node
	for _, base := range slices.Backward(bases) {
		under = merge(format().root, under, base.root)
	}
	return merge(format().root, under, root)
}

// merge lays one value over another, which may be nil. Maps merge by key and named entries by name;
// anything else replaces, null included. The field is nil under a key that the format lacks.
func merge(f *schema.Field, under, over *node) *node {
	if f == nil || under == nil || under.shape != over.shape || over.shape != mapShape && (over.shape != listShape || !isNamedList(f)) {
		return over
	}
	identity := func(n *node) string {
		if over.shape == listShape {
			return n.textOf("name")
		}
		return n.key
	}
	index := make(map[string]int, len(under.children))
	for i, child := range under.children {
		index[identity(child)] = i
	}
	out := *over
	out.children = slices.Clone(under.children)
	for _, child := range over.children {
		id := identity(child)
		i, found := index[id]
		if !found || id == "" && over.shape == listShape {
			out.children = append(out.children, child)
			continue
		}
		// A second entry of this name must stay one, to be reported as a duplicate.
		delete(index, id)
		out.children[i] = merge(childOf(f, child.key), under.children[i], child)
	}
	return &out
}

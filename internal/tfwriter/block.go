package tfwriter

import (
	"maps"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/tree"
)

// expression is HCL that is written as it is. It never holds a user's text.
type expression string

// attribute is the value of an argument: an expression, or a value of a tree that may hold some.
type attribute struct {
	value any
	// source is the path of the declared field that it stands for, or "" if it is only carried over or implied.
	source string
	// idle marks a value that is the same as none.
	idle bool
}

// block is the body of a resource or of a block inside one.
type block struct {
	spec       *argument
	attributes map[string]attribute
	children   map[string][]*block
	// declared marks a block that the manifest has a part in.
	declared bool
}

func newBlock(spec *argument) *block {
	return &block{spec: spec, attributes: map[string]attribute{}, children: map[string][]*block{}}
}

// enter returns the block at a path of blocks that occur once, and adds those that are missing.
func (b *block) enter(path []string, declared bool) *block {
	for _, name := range path {
		if b.children[name] == nil {
			b.children[name] = []*block{newBlock(b.spec.children[name])}
		}
		b = b.children[name][0]
		b.declared = b.declared || declared
	}
	return b
}

// find returns the block that holds a dotted path, or an empty one, and the path's last name.
func (b *block) find(path string) (*block, string) {
	name, rest, nested := strings.Cut(path, ".")
	switch {
	case !nested:
		return b, name
	case len(b.children[name]) == 0:
		return newBlock(nil), rest
	}
	return b.children[name][0].find(rest)
}

// get returns the attribute at a dotted path. Its value is nil if there is none.
func (b *block) get(path string) attribute {
	b, name := b.find(path)
	return b.attributes[name]
}

// set gives a value to the attribute at a dotted path.
func (b *block) set(path string, value any) {
	steps := strings.Split(path, ".")
	b.enter(steps[:len(steps)-1], false).attributes[steps[len(steps)-1]] = attribute{value: value}
}

// remove deletes the attribute or the blocks at a dotted path, and returns the declared fields that are lost by it.
func (b *block) remove(path string) []string {
	b, name := b.find(path)
	removed := block{attributes: map[string]attribute{name: b.attributes[name]}, children: map[string][]*block{name: b.children[name]}}
	delete(b.attributes, name)
	delete(b.children, name)
	return removed.sources()
}

// sources returns the declared fields that have an effect in the block.
func (b *block) sources() []string {
	var sources []string
	for _, a := range b.attributes {
		if a.source != "" && !a.idle {
			sources = append(sources, a.source)
		}
	}
	for _, children := range b.children {
		for _, child := range children {
			sources = append(sources, child.sources()...)
		}
	}
	return sources
}

// settle brings the converted body of a resource, or a block in it, to what the
// provider needs: no carried value that Terraform would leave alone anyway, and
// every value that it demands or would assume wrongly. It reports whether the block is to be written.
func (r *resource) settle(b *block) bool {
	if flag := b.spec.switchedBy; flag != "" {
		on := b.attributes[flag]
		delete(b.attributes, flag)
		if on.value != true {
			r.refuse("unless "+flag+" is true", b.sources()...)
			if b.spec.kept && r.changes(on.source) {
				r.refuse("that turns it off", on.source)
			}
			return false
		}
	}
	if b.spec.kept && !b.declared {
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(b.spec.children)) {
		spec := b.spec.children[name]
		if spec.shape == "block" {
			b.children[name] = slices.DeleteFunc(b.children[name], func(child *block) bool { return !r.settle(child) })
		} else {
			r.settleAttribute(b, name, spec)
		}
		if len(b.children[name]) == 0 {
			delete(b.children, name)
			if _, set := b.attributes[name]; spec.required && !set {
				r.refuse("without the provider's "+name, b.sources()...)
				if b == r.body {
					r.lacks = name
				}
				return false
			}
		}
	}
	return true
}

func (r *resource) settleAttribute(b *block, name string, spec *argument) {
	a, set := b.attributes[name]
	if !set && spec.imposed {
		r.leaveAlone(spec)
	}
	switch {
	case !set && spec.fallback != nil:
		b.set(name, spec.fallback)
	case !set && spec.required && spec.shape != "string":
		b.set(name, map[string]any{"bool": false, "number": 0.0, "list": []any{}}[spec.shape])
	case !set && r.exists && spec.preset == true && !spec.computed:
		// The server omits false.
		b.set(name, false)
	case !set || a.source != "" || spec.required || spec.fallback != nil:
	case spec.computed && (b == r.body || b.spec.kept && !b.spec.repeated),
		spec.preset == nil && a.idle,
		tree.Equal(a.value, spec.preset):
		delete(b.attributes, name)
	}
}

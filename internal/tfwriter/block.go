package tfwriter

import (
	"maps"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/tree"
)

// Expression is HCL that is written as it is. It never holds a user's text.
type Expression string

// Attribute is the value of an argument: an expression, or a value of a tree that may hold some.
type Attribute struct {
	Value any
	// source is the path of the declared field that it stands for, or "" if it is only carried over or implied.
	source string
	// Idle marks a value that is the same as none.
	Idle bool
}

// Block is the body of a resource or of a block inside one.
type Block struct {
	spec       *argument
	attributes map[string]Attribute
	children   map[string][]*Block
	// declared marks a block that the manifest has a part in.
	declared bool
}

func newBlock(spec *argument) *Block {
	return &Block{spec: spec, attributes: map[string]Attribute{}, children: map[string][]*Block{}}
}

// Blocks returns the blocks at a dotted path.
func (b *Block) Blocks(path string) []*Block {
	b, name := b.find(path)
	return b.children[name]
}

// Has reports whether the block was given blocks at a dotted path, even an empty list of them.
func (b *Block) Has(path string) bool { return b.Blocks(path) != nil }

// enter returns the block at a path of blocks that occur once, and adds those that are missing.
func (b *Block) enter(path []string, declared bool) *Block {
	for _, name := range path {
		if b.children[name] == nil {
			b.children[name] = []*Block{newBlock(b.spec.children[name])}
		}
		b = b.children[name][0]
		b.declared = b.declared || declared
	}
	return b
}

// find returns the block that holds a dotted path, or an empty one, and the path's last name.
func (b *Block) find(path string) (*Block, string) {
	name, rest, nested := strings.Cut(path, ".")
	switch {
	case !nested:
		return b, name
	case len(b.children[name]) == 0:
		return newBlock(nil), rest
	}
	return b.children[name][0].find(rest)
}

// Get returns the attribute at a dotted path. Its value is nil if there is none.
func (b *Block) Get(path string) Attribute {
	b, name := b.find(path)
	return b.attributes[name]
}

// Set gives a value to the attribute at a dotted path.
func (b *Block) Set(path string, value any) {
	steps := strings.Split(path, ".")
	b.enter(steps[:len(steps)-1], false).attributes[steps[len(steps)-1]] = Attribute{Value: value}
}

// Remove deletes the attribute or the blocks at a dotted path, and returns the declared fields that are lost by it.
func (b *Block) Remove(path string) []string {
	b, name := b.find(path)
	removed := Block{attributes: map[string]Attribute{name: b.attributes[name]}, children: map[string][]*Block{name: b.children[name]}}
	delete(b.attributes, name)
	delete(b.children, name)
	return removed.sources()
}

// sources returns the declared fields that have an effect in the block.
func (b *Block) sources() []string {
	var sources []string
	for _, a := range b.attributes {
		if a.source != "" && !a.Idle {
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
func (r *ResourceBlock) settle(b *Block) bool {
	if flag := b.spec.SwitchedBy; flag != "" {
		on := b.attributes[flag]
		delete(b.attributes, flag)
		if on.Value != true {
			r.Refuse("unless "+flag+" is true", b.sources()...)
			if b.spec.Kept && r.WouldChange(on.source) {
				r.Refuse("that turns it off", on.source)
			}
			return false
		}
	}
	if b.spec.Kept && !b.declared {
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(b.spec.children)) {
		spec := b.spec.children[name]
		if spec.shape == "block" {
			b.children[name] = slices.DeleteFunc(b.children[name], func(child *Block) bool { return !r.settle(child) })
		} else {
			r.settleAttribute(b, name, spec)
		}
		if len(b.children[name]) == 0 {
			delete(b.children, name)
			if _, set := b.attributes[name]; spec.required && !set {
				r.Refuse("without the provider's "+name, b.sources()...)
				if b == r.Body {
					r.lacks = name
				}
				return false
			}
		}
	}
	return true
}

func (r *ResourceBlock) settleAttribute(b *Block, name string, spec *argument) {
	a, set := b.attributes[name]
	if !set && spec.Imposed {
		r.leaveAlone(spec)
	}
	switch {
	case !set && spec.Fallback != nil:
		b.Set(name, spec.Fallback)
	case !set && spec.required && spec.shape != "string":
		b.Set(name, map[string]any{"bool": false, "number": 0.0, "list": []any{}}[spec.shape])
	case !set && r.Exists && spec.Preset == true && !spec.computed:
		// The server omits false.
		b.Set(name, false)
	case !set || a.source != "" || spec.required || spec.Fallback != nil:
	case spec.computed && (b == r.Body || b.spec.Kept && !b.spec.repeated),
		spec.Preset == nil && a.Idle,
		tree.Equal(a.Value, spec.Preset):
		delete(b.attributes, name)
	}
}

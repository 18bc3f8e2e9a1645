// Package export turns live resources into a short manifest: one that plans no
// change against them, and that creates their like elsewhere.
package export

import (
	"slices"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Default is what the server chooses for a field that is not sent. An object is
// listed whole where the server fills it only if all of it is missing.
type Default struct {
	Values []any
	// Varies marks a default that depends on the version, so that the field is always written.
	Varies bool
}

// Defaults holds the defaults of a kind by path.
type Defaults map[string]Default

// Shorten returns settings without their name, defaults, zeros and injected entries.
func Shorten(root *schema.Field, settings tree.Tree, defaults Defaults) tree.Tree {
	out := shortener{root, defaults}.object(root, nil, settings)
	delete(out, "name")
	return out
}

type shortener struct {
	root     *schema.Field
	defaults Defaults
}

func (s shortener) object(f *schema.Field, path tree.Path, object tree.Tree) tree.Tree {
	out := tree.Tree{}
	for key, value := range object {
		// A manifest may not hold a field that is newer than the schema.
		if child := f.Fields[key]; child != nil && !child.Extension {
			if short := s.field(child, path.Field(key), value); short != nil {
				out[key] = short
			}
		}
	}
	return out
}

// field returns the short form of a value, or nil if a manifest can leave it out.
func (s shortener) field(f *schema.Field, path tree.Path, v any) any {
	is := func(other any) bool { return diff.Unchanged(s.root, path.String(), other, v) }
	d, listed := s.defaults[path.String()]
	if !listed && f.Type == schema.Object && f.Omitted != nil {
		d, listed = Default{Values: []any{f.Omitted}}, true
	}
	if listed && !d.Varies && slices.ContainsFunc(d.Values, is) {
		return nil
	}
	short := s.value(f, path, v)
	if listed {
		return spellZeros(f, short, d.Values[0])
	}
	// An object that is left with a field keeps it, even if that is a zero.
	if object, _ := short.(tree.Tree); len(object) == 0 && diff.Unchanged(s.root, path.String(), nil, short) {
		return nil
	}
	return short
}

func (s shortener) value(f *schema.Field, path tree.Path, v any) any {
	switch v := v.(type) {
	case tree.Tree:
		if f.Type == schema.Object {
			return s.object(f, path, v)
		}
		out := tree.Tree{}
		for key, entry := range v {
			if f.Elem != nil && (f.Injected == nil || !f.Injected(key)) {
				out[key] = s.value(f.Elem, path.Entry(key), entry)
			}
		}
		return out
	case []any:
		out := []any{}
		for _, element := range v {
			if f.Elem != nil && (f.Injected == nil || !f.Injected(f.Key(element))) {
				out = append(out, s.value(f.Elem, path.Entry(""), element))
			}
		}
		return out
	}
	return v
}

// spellZeros writes out the zeros by which an object differs from its default, which would otherwise come back.
func spellZeros(f *schema.Field, v, defaultValue any) any {
	object, _ := v.(tree.Tree)
	fields, _ := defaultValue.(tree.Tree)
	for name := range fields {
		child := f.Fields[name]
		switch {
		case object == nil || object[name] != nil || child.Tracked:
		case child.Enum == nil:
			object[name] = child.Zero()
		case child.Unset == nil:
			object[name] = child.Enum[0]
		}
	}
	if object != nil && len(object) == 0 {
		return nil
	}
	return v
}

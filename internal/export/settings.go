// Package export turns live resources into a short manifest: one that plans no
// change against them, and that creates their like elsewhere.
package export

import (
	"slices"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Settings returns the settings that a manifest would hold for a live resource:
// none that the server would choose anyway, and none that GKE put there itself.
func Settings(kind string, live tree.Tree) tree.Tree {
	switch kind {
	case schema.Cluster:
		return clusterSettings(live)
	case schema.NodePool:
		return poolSettings(live, nil)
	}
	return shorten(kind, diff.Settings(kind, live), defaultsOf(kind))
}

// shorten returns settings without their name, defaults, zeros and injected entries.
func shorten(kind string, settings tree.Tree, defaults map[string]usual) tree.Tree {
	f := schema.Of(kind)
	if f == nil {
		return settings
	}
	out := shortener{kind, defaults}.object(f, nil, settings)
	delete(out, "name")
	return out
}

type shortener struct {
	kind     string
	defaults map[string]usual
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
	is := func(other any) bool { return diff.Unchanged(s.kind, path.String(), other, v) }
	d, listed := s.defaults[path.String()]
	if !listed && f.Type == schema.Object && f.Omitted != nil {
		d, listed = usually(f.Omitted), true
	}
	if listed && !d.varies && slices.ContainsFunc(d.values, is) {
		return nil
	}
	short := s.value(f, path, v)
	if listed {
		return spellZeros(f, short, d.values[0])
	}
	// An object that is left with a field keeps it, even if that is a zero.
	if object, _ := short.(tree.Tree); len(object) == 0 && diff.Unchanged(s.kind, path.String(), nil, short) {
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

package diff

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Contradiction is the error for two declared fields that cannot both hold.
type Contradiction struct{ Path, Other string }

func (c *Contradiction) Error() string {
	return fmt.Sprintf("%s contradicts %s: remove one of them", c.Path, c.Other)
}

// Declared returns a copy of a manifest's settings in the form that the rest of
// the package takes: fields in their canonical spelling, scopes as URLs, and
// without the values that declare nothing. A map's nil values stay, as they ask
// for removal. It is idempotent, and its only error is a *Contradiction.
func Declared(root *schema.Field, settings tree.Tree) (tree.Tree, error) {
	f := known(root)
	out := normalize(f, settings).(tree.Tree)
	for _, s := range relationsOf(root).Spellings {
		v := tree.Get(out, s.Second...)
		if v == nil || s.Reported {
			continue
		}
		Remove(out, s.Second)
		path := pathOf(s.Canonical)
		merged, below := unite(known(f.At(path)), tree.Get(out, s.Canonical...), s.Other(v))
		if merged == nil {
			return nil, &Contradiction{Path: append(pathOf(s.Second), below...).String(), Other: append(path, below...).String()}
		}
		tree.Set(out, merged, s.Canonical...)
	}
	if settle := relationsOf(root).Declared; settle != nil {
		if err := settle(out); err != nil {
			return nil, err
		}
	}
	for _, s := range relationsOf(root).Switches {
		s.Drop(out)
	}
	if found := firstExclusion(f, make(tree.Path, 0, pathRoom), out); found != nil {
		return nil, found
	}
	return out, nil
}

func normalize(f *schema.Field, v any) any {
	switch v := v.(type) {
	case tree.Tree:
		out := make(tree.Tree, len(v))
		for key, value := range v {
			if c := child(f, key); f.Shared || value != nil && !isUnset(c, value) {
				out[key] = normalize(c, value)
			}
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, element := range v {
			out[i] = normalize(known(f.Elem), element)
		}
		if known(f.Elem).Form == schema.Scope {
			return expandScopes(out)
		}
		return out
	}
	return v
}

func isUnset(f *schema.Field, v any) bool { return f.Unset != nil && tree.Equal(v, f.Unset) }

// Remove deletes a field IN PLACE, and the objects that this leaves empty.
func Remove(t tree.Tree, keys []string) {
	tree.Delete(t, keys...)
	if parent := keys[:len(keys)-1]; len(parent) > 0 && len(tree.As[tree.Tree](t, parent...)) == 0 {
		Remove(t, parent)
	}
}

// unite merges b into a, two declarations of one field. Where they disagree it returns nil and the path below f.
func unite(f *schema.Field, a, b any) (any, tree.Path) {
	objectA, isObjectA := a.(tree.Tree)
	objectB, isObjectB := b.(tree.Tree)
	switch {
	case a == nil:
		return b, nil
	case isObjectA && isObjectB:
		for _, key := range slices.Sorted(maps.Keys(objectB)) {
			merged, below := unite(child(f, key), objectA[key], objectB[key])
			if merged == nil {
				return nil, append(tree.Path{{Key: key}}, below...)
			}
			objectA[key] = merged
		}
		return a, nil
	case alike.value(f, a, b), f.Form == schema.CIDR && satisfies.value(f, b, a):
		return a, nil
	case f.Form == schema.CIDR && satisfies.value(f, a, b):
		return b, nil
	}
	return nil, nil
}

// firstExclusion returns the first two declared fields, by path, that exclude each other, or nil.
func firstExclusion(f *schema.Field, path tree.Path, object tree.Tree) *Contradiction {
	var first *Contradiction
	for key, value := range object {
		c, at := child(f, key), append(path, tree.Step{Key: key})
		var found *Contradiction
		for _, name := range c.Excludes {
			if isSet(c, value) && isSet(child(f, name), object[name]) {
				found = &Contradiction{Path: at.String(), Other: path.Field(name).String()}
				break
			}
		}
		if below, ok := value.(tree.Tree); ok && found == nil && !c.Shared {
			found = firstExclusion(c, at, below)
		}
		if found != nil && (first == nil || found.Path < first.Path) {
			first = found
		}
	}
	return first
}

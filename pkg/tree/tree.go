// Package tree holds the settings of a cloud resource as the JSON that its
// REST API speaks, and the dotted paths that name a place in them.
//
// Unlike a typed struct, a tree knows unset from zero: a field that is absent
// is not declared, while false, 0 and "" are values.
package tree

import "reflect"

// Tree is a JSON object as encoding/json decodes it. Its values are nil, bool,
// float64, string, []any and Tree, and nothing else. As on the wire, a 64-bit
// integer is a string.
type Tree = map[string]any

// Get returns the value under the nested keys, or nil if there is none.
func Get(t Tree, keys ...string) any {
	var v any = t
	for _, key := range keys {
		object, _ := v.(Tree)
		v = object[key]
	}
	return v
}

// As returns the value under the nested keys, or the zero T if it is absent or of another type.
func As[T bool | float64 | string | []any | Tree](t Tree, keys ...string) T {
	v, _ := Get(t, keys...).(T)
	return v
}

// List returns the elements of type T in the list under the nested keys.
func List[T string | Tree](t Tree, keys ...string) []T {
	var out []T
	for _, element := range As[[]any](t, keys...) {
		if v, ok := element.(T); ok {
			out = append(out, v)
		}
	}
	return out
}

// ListOf returns the elements as a list that a tree can hold. It is never nil.
func ListOf[T string | Tree](elements ...T) []any {
	out := make([]any, len(elements))
	for i, element := range elements {
		out[i] = element
	}
	return out
}

// Set stores v under the nested keys, adding the objects on the way. It needs at least one key.
func Set(t Tree, v any, keys ...string) {
	for _, key := range keys[:len(keys)-1] {
		child, _ := t[key].(Tree)
		if child == nil {
			child = Tree{}
			t[key] = child
		}
		t = child
	}
	t[keys[len(keys)-1]] = v
}

// Delete removes the value under the nested keys and leaves its parents. It needs at least one key.
func Delete(t Tree, keys ...string) {
	delete(As[Tree](t, keys[:len(keys)-1]...), keys[len(keys)-1])
}

// Clone returns a deep copy of a tree or of any value in one.
func Clone[T any](v T) T {
	copied, _ := clone(v).(T)
	return copied
}

func clone(v any) any {
	switch v := v.(type) {
	case Tree:
		if v == nil {
			return v
		}
		out := make(Tree, len(v))
		for key, child := range v {
			out[key] = clone(child)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, child := range v {
			out[i] = clone(child)
		}
		return out
	}
	return v
}

// Equal reports whether two values are the same JSON. It knows nothing of how a server rewrites values.
func Equal(a, b any) bool { return reflect.DeepEqual(a, b) }

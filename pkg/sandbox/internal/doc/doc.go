// Package doc reads and edits JSON objects by dotted path. The sandbox keeps
// resources in this form so that a new API field needs no code.
package doc

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Object is a JSON object. Reading a nil Object, or a path that is absent or of
// another type, gives the zero value.
type Object map[string]any

// Decode reads an object that Encode wrote. It returns nil for anything else.
func Decode(data []byte) Object {
	var o Object
	if len(data) == 0 || json.Unmarshal(data, &o) != nil {
		return nil
	}
	return o
}

// Encode returns v as JSON with sorted keys. v must be made of JSON's own types.
func Encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("sandbox: not a JSON value: %v", err))
	}
	return data
}

// Equal reports whether two values are the same JSON.
func Equal(a, b any) bool { return bytes.Equal(Encode(a), Encode(b)) }

// Hash returns 64 hex digits that depend on v alone.
func Hash(v any) string {
	sum := sha256.Sum256(Encode(v))
	return hex.EncodeToString(sum[:])
}

// As returns v as an Object, or nil.
func As(v any) Object {
	switch o := v.(type) {
	case Object:
		return o
	case map[string]any:
		return o
	}
	return nil
}

// List returns items as a JSON array.
func List[T any](items ...T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// Clone returns a deep copy of v.
func Clone(v any) any {
	if o := As(v); o != nil {
		return o.Clone()
	}
	list, ok := v.([]any)
	if !ok {
		return v
	}
	out := make([]any, len(list))
	for i, item := range list {
		out[i] = Clone(item)
	}
	return out
}

// Clone returns a deep copy, which is never nil.
func (o Object) Clone() Object {
	out := make(Object, len(o))
	for k, v := range o {
		out[k] = Clone(v)
	}
	return out
}

// Keys returns the keys in order.
func (o Object) Keys() []string { return slices.Sorted(maps.Keys(o)) }

// Get returns the value at path.
func (o Object) Get(path string) any {
	for {
		key, rest, nested := strings.Cut(path, ".")
		if !nested {
			return o[key]
		}
		o, path = As(o[key]), rest
	}
}

// Has reports whether there is a value at path.
func (o Object) Has(path string) bool { return o.Get(path) != nil }

// Object returns the object at path, not a copy.
func (o Object) Object(path string) Object { return As(o.Get(path)) }

// String returns the string at path.
func (o Object) String(path string) string {
	s, _ := o.Get(path).(string)
	return s
}

// Bool returns the boolean at path.
func (o Object) Bool(path string) bool { return o.Get(path) == true }

// Int returns the integer at path, which may be spelt as a string.
func (o Object) Int(path string) int {
	switch v := o.Get(path).(type) {
	case int:
		return v
	case float64:
		return int(v)
	case string:
		n, _ := strconv.Atoi(v)
		return n
	}
	return 0
}

// Strings returns the strings of the array at path.
func (o Object) Strings(path string) []string {
	list, _ := o.Get(path).([]any)
	var out []string
	for _, item := range list {
		if s, ok := item.(string); ok {
			out = append(out, s)
		}
	}
	return out
}

// Objects returns the objects of the array at path, not copies.
func (o Object) Objects(path string) []Object {
	list, _ := o.Get(path).([]any)
	var out []Object
	for _, item := range list {
		if entry := As(item); entry != nil {
			out = append(out, entry)
		}
	}
	return out
}

// Find returns the first object of the array at path whose field has the value.
func (o Object) Find(path, field, value string) Object {
	for _, entry := range o.Objects(path) {
		if entry.String(field) == value {
			return entry
		}
	}
	return nil
}

// Remove drops from the array at path every object whose field has the value.
func (o Object) Remove(path, field, value string) {
	o.Set(path, List(slices.DeleteFunc(o.Objects(path), func(e Object) bool { return e.String(field) == value })...))
}

// Append adds v to the array at path.
func (o Object) Append(path string, v any) {
	list, _ := o.Get(path).([]any)
	o.Set(path, append(list, v))
}

// Set stores v at path and creates the parents. A nil v deletes instead.
func (o Object) Set(path string, v any) {
	key, rest, nested := strings.Cut(path, ".")
	switch {
	case !nested && v == nil:
		delete(o, key)
	case !nested:
		o[key] = v
	case As(o[key]) != nil:
		As(o[key]).Set(rest, v)
	case v != nil:
		child := Object{}
		child.Set(rest, v)
		o[key] = child
	}
}

// Default stores v at path unless a value is there.
func (o Object) Default(path string, v any) {
	if !o.Has(path) {
		o.Set(path, v)
	}
}

// Defaults calls Default for each path of table, parents first.
func (o Object) Defaults(table Object) {
	for _, path := range table.Keys() {
		o.Default(path, Clone(table[path]))
	}
}

// Merge applies patch as a JSON merge patch: objects merge, null deletes, and
// everything else, arrays included, replaces.
func (o Object) Merge(patch Object) {
	for k, v := range patch {
		switch child := As(v); {
		case v == nil:
			delete(o, k)
		case child == nil:
			o[k] = Clone(v)
		default:
			if As(o[k]) == nil {
				o[k] = Object{}
			}
			As(o[k]).Merge(child)
		}
	}
}

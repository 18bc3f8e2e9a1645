package schema

import (
	"slices"
	"strings"
)

// message is a type of an API, as hack/gen-schema writes it.
type message struct {
	name       string
	properties []property
}

type property struct {
	name       string
	shape      Type
	in         Type // List or Map if the property is a collection of shape.
	message    string
	form       Form
	enum       []string
	outputOnly bool
	deprecated bool
}

// Message returns the fields of a message of an API, or nil if hack/gen-schema has not written it.
// Each call builds them anew, so the caller may adjust them.
func Message(api, name string) *Field {
	return expand(messages[api], property{name: name, shape: Object, message: name})
}

// expand builds a field of its own for each place where a message occurs, so that a row can single one out.
func expand(messages []message, p property) *Field {
	f := &Field{Name: p.name, Type: p.shape, Message: p.message, Enum: p.enum}
	f.Form = p.form
	if p.shape == Object {
		i, found := slices.BinarySearchFunc(messages, p.message, func(m message, name string) int { return strings.Compare(m.name, name) })
		if !found {
			return nil
		}
		f.Fields = make(map[string]*Field, len(messages[i].properties))
		for _, child := range messages[i].properties {
			f.Fields[child.name] = expand(messages, child)
		}
	}
	if p.in == List || p.in == Map {
		f = &Field{Name: p.name, Type: p.in, Elem: f, Shared: p.in == Map}
	}
	f.OutputOnly, f.Deprecated = p.outputOnly, p.deprecated
	return f
}

// OmitFirstEnumValues notes, for f and all below it, that an absent enum has its first value.
func (f *Field) OmitFirstEnumValues() {
	element := f.Element()
	if element.Enum != nil {
		element.Omitted = element.Enum[0]
	}
	for _, child := range element.Fields {
		child.OmitFirstEnumValues()
	}
}

// Find returns the fields at a row's path, which steps through collections
// without naming a key. A path that starts with "*." matches at any depth.
func (f *Field) Find(path string) []*Field {
	rest, anywhere := strings.CutPrefix(path, "*.")
	var found []*Field
	at := f
	for name := range strings.SplitSeq(rest, ".") {
		if at = at.Element().Fields[name]; at == nil {
			break
		}
	}
	if at != nil {
		found = append(found, at)
	}
	if anywhere {
		for _, child := range f.Element().Fields {
			found = append(found, child.Find(path)...)
		}
	}
	return found
}

// Element returns what a collection holds, or else f itself.
func (f *Field) Element() *Field {
	if f.Elem != nil {
		return f.Elem
	}
	return f
}

// Inherit passes down the flags that cover everything below a field.
func (f *Field) Inherit() {
	pass := func(child *Field) {
		child.OutputOnly = child.OutputOnly || f.OutputOnly
		child.Secret = child.Secret || f.Secret
		child.Extension = child.Extension || f.Extension
		child.AtCreation = child.AtCreation || f.AtCreation
		child.Inherit()
	}
	if f.Elem != nil {
		pass(f.Elem)
	}
	for _, child := range f.Fields {
		pass(child)
	}
}

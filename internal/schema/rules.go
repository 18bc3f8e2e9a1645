package schema

import (
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/tree"
)

// row is one irregular field: its path, as Field.find reads it, and what is irregular about it.
type row struct {
	path  string
	apply rule
}

type rule func(*Field)

func outputOnly(f *Field) { f.OutputOnly = true }
func writable(f *Field)   { f.OutputOnly = false }
func secret(f *Field)     { f.Secret = true }
func atCreation(f *Field) { f.AtCreation = true }
func ordered(f *Field)    { f.Ordered = true }
func whole(f *Field)      { f.Whole = true }
func tracked(f *Field)    { f.Tracked = true }

func form(form Form) rule           { return func(f *Field) { f.element().Form = form } }
func omitted(value any) rule        { return func(f *Field) { f.Omitted = value } }
func appended(element string) rule  { return func(f *Field) { f.Appended = element } }
func excludes(names ...string) rule { return func(f *Field) { f.Excludes = names } }

func becomes(sent, stored string) rule {
	return func(f *Field) { f.Becomes = map[string]string{sent: stored} }
}

// zeroIsUnset is for a field whose zero, or an enum's first value, makes the server pick a value.
func zeroIsUnset(f *Field) {
	if f.Unset = f.Omitted; f.Unset == nil {
		f.Unset = f.Zero()
	}
}

func all(rules ...rule) rule {
	return func(f *Field) {
		for _, apply := range rules {
			apply(f)
		}
	}
}

func refers(kind string) rule {
	return func(f *Field) { f.element().Refers, f.element().Form = kind, Link }
}

// sharedBy makes a list merge by entry, under the values of these fields joined by colons.
func sharedBy(names ...string) rule {
	return func(f *Field) {
		f.Shared, f.KeyFields = true, names
		f.Key = func(entry any) string {
			object, _ := entry.(tree.Tree)
			parts := make([]string, len(names))
			for i, name := range names {
				parts[i], _ = object[name].(string)
			}
			return strings.Join(parts, ":")
		}
	}
}

// sharedSet makes a list of strings merge by entry, each being its own key.
func sharedSet(f *Field) {
	f.Shared = true
	f.Key = func(entry any) string {
		key, _ := entry.(string)
		return key
	}
}

// sharedInstances makes a list of links to instances merge by entry, under ZONE/NAME.
func sharedInstances(f *Field) {
	f.Shared, f.Elem.Form = true, Link
	f.Key = func(entry any) string {
		link, _ := entry.(string)
		if _, rest, ok := strings.Cut("/"+link, "/zones/"); ok {
			return strings.Replace(rest, "/instances/", "/", 1)
		}
		return link
	}
}

// injected names the keys that GKE adds, as patterns of path.Match.
func injected(patterns ...string) rule {
	return func(f *Field) {
		f.Injected = func(key string) bool {
			return slices.ContainsFunc(patterns, func(pattern string) bool {
				matched, _ := path.Match(pattern, key) // The patterns are constants, and tested.
				return matched
			})
		}
	}
}

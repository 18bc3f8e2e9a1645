package rest

import (
	"strings"

	"github.com/gkeup/gkeup/pkg/sandbox/internal/doc"
)

// Select cuts a reply down to a partial response such as "items(name,id),nextPageToken".
func (r Reply) Select(fields string) Reply {
	paths, tail := selection(fields)
	if tail != "" {
		return Refuse(Invalid.Errorf("Invalid field selection %s", fields))
	}
	return OK(doc.As(keep(doc.Decode(r.Body), paths)))
}

// selection expands text to whole paths. It stops before an unmatched ")".
func selection(text string) (paths [][]string, tail string) {
	for {
		end := strings.IndexAny(text+")", ",()")
		path := strings.FieldsFunc(text[:end], func(r rune) bool { return r == '/' || r == '.' || r == ' ' })
		text = text[end:]
		if inner, ok := strings.CutPrefix(text, "("); ok {
			children, after := selection(inner)
			if text, ok = strings.CutPrefix(after, ")"); !ok {
				return nil, "("
			}
			for _, child := range children {
				paths = append(paths, append(path[:len(path):len(path)], child...))
			}
		} else {
			paths = append(paths, path)
		}
		var more bool
		if text, more = strings.CutPrefix(text, ","); !more {
			return paths, text
		}
	}
}

func keep(v any, paths [][]string) any {
	for _, path := range paths {
		if len(path) == 0 {
			return v
		}
	}
	if list, ok := v.([]any); ok {
		for i, item := range list {
			list[i] = keep(item, paths)
		}
		return list
	}
	out := doc.Object{}
	for key, value := range doc.As(v) {
		var below [][]string
		for _, path := range paths {
			if path[0] == key || path[0] == "*" {
				below = append(below, path[1:])
			}
		}
		if below != nil {
			out[key] = keep(value, below)
		}
	}
	return out
}

package export

import (
	"path"
	"strings"

	"github.com/gkeup/gkeup/internal/gcpname"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// References knows which resources a manifest can call by their short names.
type References struct {
	Project string
	// Entries has a key for each kind whose references are shortened. Its value is
	// the path of the manifest's entry of that kind, or "" if there is none.
	Entries map[string]string
}

// Shorten rewrites, in place, each reference that its short name would resolve to.
func (r References) Shorten(f *schema.Field, v any) any {
	switch v := v.(type) {
	case tree.Tree:
		for key, value := range v {
			v[key] = r.Shorten(f.At(tree.Path{{Key: key}}), value)
		}
	case []any:
		for i, element := range v {
			v[i] = r.Shorten(f.Elem, element)
		}
	case string:
		entry, shortened := r.Entries[f.Refers]
		if !shortened {
			break
		}
		full := gcpname.Relative(v)
		if name := path.Base(full); full == entry || ProjectOf(full) == r.Project && name != path.Base(entry) {
			return name
		}
		return full
	}
	return v
}

// ProjectOf returns the project in a relative path, or "".
func ProjectOf(resourcePath string) string {
	if parts := strings.Split(resourcePath, "/"); len(parts) > 2 {
		return parts[1]
	}
	return ""
}

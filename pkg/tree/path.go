package tree

import (
	"fmt"
	"strconv"
	"strings"
)

// Step is one element of a Path.
type Step struct {
	// Key is a field's name, a map's key or the key of a list's entry.
	Key string
	// Bracket prints the key in brackets even if it is a plain word, as the key of a list's entry is.
	Bracket bool
}

// Path names a place in a tree, such as config.labels.tier or config.taints["team:NO_SCHEDULE"].
type Path []Step

// ParsePath reads the form that Path.String writes.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := text; rest != "" || path == nil; {
		if inner, ok := strings.CutPrefix(rest, "["); ok {
			quoted, err := strconv.QuotedPrefix(inner)
			if err != nil || quoted[0] != '"' || !strings.HasPrefix(inner[len(quoted):], "]") {
				return nil, fmt.Errorf(`path %q: a key in brackets needs double quotes, as in labels["a.b/c"]`, text)
			}
			key, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it.
			path, rest = append(path, Step{Key: key, Bracket: true}), inner[len(quoted)+1:]
			continue
		}
		dotted := true
		if path != nil {
			rest, dotted = strings.CutPrefix(rest, ".")
		}
		end := strings.IndexAny(rest+".", ".[")
		if !dotted || !plain(rest[:end]) {
			return nil, fmt.Errorf(`path %q: join plain words with dots and put any other key in brackets, as in config.labels["a.b/c"]`, text)
		}
		path, rest = append(path, Step{Key: rest[:end]}), rest[end:]
	}
	return path, nil
}

// Field returns a new path that goes on to a field or a map's key.
func (p Path) Field(key string) Path { return append(p[:len(p):len(p)], Step{Key: key}) }

// Entry returns a new path that goes on to the entry of a list with that key.
func (p Path) Entry(key string) Path {
	return append(p[:len(p):len(p)], Step{Key: key, Bracket: true})
}

// Keys returns the key of each step.
func (p Path) Keys() []string {
	keys := make([]string, len(p))
	for i, step := range p {
		keys[i] = step.Key
	}
	return keys
}

// String returns the dotted form.
func (p Path) String() string {
	if len(p) == 1 && !p[0].Bracket && plain(p[0].Key) {
		return p[0].Key
	}
	var b strings.Builder
	size := 0
	for _, step := range p {
		size += len(step.Key) + len(`[""]`)
	}
	b.Grow(size)
	for i, step := range p {
		if step.Bracket || !plain(step.Key) {
			b.WriteString("[" + strconv.Quote(step.Key) + "]")
			continue
		}
		if i > 0 {
			b.WriteByte('.')
		}
		b.WriteString(step.Key)
	}
	return b.String()
}

func plain(key string) bool {
	for _, r := range key {
		if (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-' {
			return false
		}
	}
	return key != ""
}

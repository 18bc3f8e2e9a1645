package rest

import (
	"regexp"
	"sync"

	"github.com/gkeup/gkeup/pkg/sandbox/internal/doc"
)

// Pattern returns a test of whether a whole string matches expr, compiled on first use.
func Pattern(expr string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expr + `)$`) })
	return func(s string) bool { return compiled().MatchString(s) }
}

var (
	isLabelKey   = Pattern(`[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}`)
	isLabelValue = Pattern(`[\p{Ll}\p{Lo}\p{N}_-]{0,63}`)
)

// CheckLabels refuses, as the given kind, resource labels that break Google Cloud's rules.
func CheckLabels(kind Kind, labels doc.Object) error {
	if len(labels) > 64 {
		return kind.Errorf("A resource can have at most 64 labels, got %d.", len(labels))
	}
	for _, key := range labels.Keys() {
		if value, _ := labels[key].(string); !isLabelKey(key) || !isLabelValue(value) {
			return kind.Errorf("Invalid resource label %q=%q: use at most 63 lowercase letters, digits, '_' or '-', and start the key with a letter.", key, value)
		}
	}
	return nil
}

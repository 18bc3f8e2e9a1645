package standin_test

import (
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/standin"
	"github.com/gkeup/gkeup/pkg/tree"
)

// A newer gkeup must find the stand-ins that an older one left, so these values are never refreshed.
func TestNamesNeverChange(t *testing.T) {
	for pool, want := range map[string]string{
		"web":                                    "web-tmp-4b5e57",
		strings.Repeat("a", 28) + "-long-name-1": strings.Repeat("a", 28) + "-tmp-c1c391",
		strings.Repeat("a", 40):                  strings.Repeat("a", 29) + "-tmp-e33cdf",
	} {
		live := tree.Tree{"name": want, "config": tree.Tree{"labels": tree.Tree{"gkeup-stand-in-for": pool}}}
		if got := standin.Name(pool); got != want || standin.For(live) != pool {
			t.Errorf("the stand-in of %s is %s, and %s stands in for %q", pool, got, want, standin.For(live))
		}
	}
}

func TestItTakesBothTheNameAndTheLabel(t *testing.T) {
	for _, live := range []tree.Tree{
		nil,
		{"name": standin.Name("web")},
		{"name": "a-copy", "config": tree.Tree{"labels": tree.Tree{standin.Label: "web"}}},
	} {
		if pool := standin.For(live); pool != "" {
			t.Errorf("%v is taken for the stand-in of %s", live, pool)
		}
	}
}

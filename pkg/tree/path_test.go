package tree_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gkeup/gkeup/pkg/tree"
)

// TestMain fixes the seed of the properties. Passing -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestParsePath(t *testing.T) {
	for text, keys := range map[string][]string{
		`config.labels.tier`:                      {"config", "labels", "tier"},
		`config.labels["a.b/c"]`:                  {"config", "labels", "a.b/c"},
		`config.taints["team:NO_SCHEDULE"].value`: {"config", "taints", "team:NO_SCHEDULE", "value"},
		`tags["web"]`:                             {"tags", "web"},
		`["a b"][""]`:                             {"a b", ""},
		`labels["say \"]\"\n"]`:                   {"labels", "say \"]\"\n"},
	} {
		path, err := tree.ParsePath(text)
		if err != nil || !slices.Equal(path.Keys(), keys) || path.String() != text {
			t.Errorf("ParsePath(%s) = %q, printed as %s, %v; want %q", text, path.Keys(), path, err, keys)
		}
	}
}

func TestParsePathRefuses(t *testing.T) {
	for _, text := range []string{``, `.`, `a.`, `.a`, `a..b`, `a[0]`, `a['b']`, "a[`b`]", `a["b"`, `a["b"]c`, `a.["b"]`, `a/b`, `a b`} {
		if path, err := tree.ParsePath(text); err == nil || !strings.Contains(err.Error(), "brackets") {
			t.Errorf("ParsePath(%s) = %v, %v; want an error that shows the notation", text, path, err)
		}
	}
}

func TestAnyPathSurvivesPrinting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var path tree.Path
		key := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z."\[\]\\]{0,4}`))
		for _, k := range rapid.SliceOfN(key, 1, 5).Draw(t, "keys") {
			path = append(path, tree.Step{Key: k, Bracket: rapid.Bool().Draw(t, "bracket")})
		}
		parsed, err := tree.ParsePath(path.String())
		if err != nil || !slices.Equal(parsed.Keys(), path.Keys()) || parsed.String() != path.String() {
			t.Fatalf("%s came back as %s, %v", path, parsed, err)
		}
	})
}

func TestExtendedPathsShareNothing(t *testing.T) {
	base := append(make(tree.Path, 0, 4), tree.Step{Key: "a"})
	field, entry, last := base.Field("b"), base.Entry("c"), base.Field("d")
	if got := field.String() + " " + entry.String() + " " + last.String(); got != `a.b a["c"] a.d` {
		t.Errorf("got %s", got)
	}
}

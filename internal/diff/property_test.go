package diff_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// TestMain fixes the seed of the properties. Passing -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// draw makes a value of a field from few enough choices that two draws often meet.
func draw(t *rapid.T, f *schema.Field) any {
	pick := func(values ...any) any { return rapid.SampledFrom(values).Draw(t, f.Name) }
	switch f.Type {
	case schema.Object:
		object := tree.Tree{}
		for _, name := range slices.Sorted(maps.Keys(f.Fields)) {
			if child := f.Fields[name]; !child.OutputOnly && rapid.Bool().Draw(t, name) {
				object[name] = draw(t, child)
			}
		}
		return object
	case schema.Map:
		object := tree.Tree{}
		for range rapid.IntRange(0, 2).Draw(t, "entries") {
			object[pick("a", "b.c/d", `"]`).(string)] = draw(t, f.Elem)
		}
		return object
	case schema.List:
		list := []any{}
		for range rapid.IntRange(0, 2).Draw(t, "elements") {
			element := draw(t, f.Elem)
			if !f.Shared || !slices.ContainsFunc(list, func(e any) bool { return f.Key(e) == f.Key(element) }) {
				list = append(list, element)
			}
		}
		return list
	case schema.Bool:
		return pick(false, true)
	case schema.Int, schema.Float:
		return pick(0.0, 1.0, 2.0)
	case schema.Int64:
		return pick("0", "1", "2")
	}
	if f.Enum != nil {
		return pick(tree.ListOf(f.Enum...)...)
	}
	return pick("", "1.33", "1.34")
}

// drawSettings removes one side of each contradiction until none is left.
func drawSettings(t *rapid.T, kind string) tree.Tree {
	settings := draw(t, kinds.Fields(kind)).(tree.Tree)
	for {
		out, err := diff.Declared(kinds.Fields(kind), settings)
		if err == nil {
			return out
		}
		path := strings.Split(err.(*diff.Contradiction).Path, ".") //nolint:errorlint // Declared does not wrap.
		if tree.Get(settings, path...) == nil {
			t.Fatalf("%v, but the first is not declared", err)
		}
		tree.Delete(settings, path...)
	}
}

func TestProperties(t *testing.T) {
	for _, kind := range kinds.Names() {
		t.Run(kind, rapid.MakeCheck(func(t *rapid.T) {
			live, want := diff.Live(kinds.Fields(kind), drawSettings(t, kind)), drawSettings(t, kind)
			liveCopy, wantCopy := tree.Clone(live), tree.Clone(want)
			if again, err := diff.Declared(kinds.Fields(kind), want); err != nil || !tree.Equal(again, want) {
				t.Fatalf("Declared is not idempotent: %v\n%s\n%s", err, toJSON(want), toJSON(again))
			}
			if !tree.Equal(diff.Live(kinds.Fields(kind), tree.Clone(live)), live) {
				t.Fatal("Live is not idempotent")
			}

			changes, kept := diff.Compare(kinds.Fields(kind), live, want, diff.Options{})
			applied := diff.Apply(kinds.Fields(kind), live, changes)
			if again, _ := diff.Compare(kinds.Fields(kind), applied, want, diff.Options{}); again != nil {
				t.Fatalf("after Apply there is still %s", describe(again))
			}
			for _, c := range changes {
				was, is := diff.Get(kinds.Fields(kind), live, c.Path), diff.Get(kinds.Fields(kind), applied, c.Path)
				if diff.Same(kinds.Fields(kind), c.Path, c.After, was) || !diff.Same(kinds.Fields(kind), c.Path, c.After, is) || !diff.Unchanged(kinds.Fields(kind), c.Path, c.Before, was) {
					t.Fatalf("%s went from %s to %s, which Same or Unchanged misjudges against %+v", c.Path, toJSON(was), toJSON(is), c)
				}
			}
			for _, entry := range kept {
				if is := diff.Get(kinds.Fields(kind), applied, entry.Path); !diff.Unchanged(kinds.Fields(kind), entry.Path, entry.Value, is) {
					t.Fatalf("the kept entry %s became %s", entry.Path, toJSON(is))
				}
			}
			if self := diff.Between(kinds.Fields(kind), live, liveCopy); self != nil {
				t.Fatalf("a reading differs from itself: %s", describe(self))
			}
			if !tree.Equal(live, liveCopy) || !tree.Equal(want, wantCopy) {
				t.Fatal("an argument was modified")
			}
		}))
	}
}

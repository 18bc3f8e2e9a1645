package tree_test

import (
	"slices"
	"testing"

	"github.com/gkeup/gkeup/pkg/tree"
)

func sample() tree.Tree {
	return tree.Tree{"config": tree.Tree{"spot": false, "tags": []any{"a", 1.0, tree.Tree{"key": "k"}}}}
}

func TestReadingTellsUnsetFromZero(t *testing.T) {
	pool := sample()
	if got := tree.Get(pool, "config", "spot"); got != false {
		t.Errorf("an explicit false reads as %v", got)
	}
	for _, keys := range [][]string{{"absent"}, {"absent", "below"}, {"config", "spot", "below"}} {
		if got := tree.Get(pool, keys...); got != nil {
			t.Errorf("Get(%q) = %v, want nil", keys, got)
		}
	}
	if got := tree.As[string](pool, "config", "spot"); got != "" {
		t.Errorf("a value of another type reads as %q", got)
	}
	if got := tree.List[string](pool, "config", "tags"); !slices.Equal(got, []string{"a"}) {
		t.Errorf("the strings of the list are %q", got)
	}
}

func TestSetAndDelete(t *testing.T) {
	got := tree.Tree{"a": "scalar"}
	tree.Set(got, 1.0, "a", "b", "c")
	tree.Set(got, 2.0, "a", "d")
	tree.Delete(got, "a", "b", "c")
	tree.Delete(got, "absent", "below")
	if want := (tree.Tree{"a": tree.Tree{"b": tree.Tree{}, "d": 2.0}}); !tree.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCloneSharesNothing(t *testing.T) {
	original := sample()
	copied := tree.Clone(original)
	if !tree.Equal(copied, original) {
		t.Fatalf("the copy is %v", copied)
	}
	tree.List[tree.Tree](copied, "config", "tags")[0]["key"] = "changed"
	tree.As[[]any](copied, "config", "tags")[0] = "changed"
	if !tree.Equal(original, sample()) || tree.Equal(copied, original) {
		t.Errorf("the original is now %v, and the copy %v", original, copied)
	}
}

// A nil tree means that a resource is absent, and an empty list that a collection is cleared.
func TestNilAndEmptyStayApart(t *testing.T) {
	if tree.Clone(tree.Tree(nil)) != nil || tree.Clone[any](nil) != nil {
		t.Error("the copy of nil is not nil")
	}
	if tree.ListOf[string]() == nil || tree.Clone([]any{}) == nil {
		t.Error("an empty list became nil, which JSON writes as null")
	}
}

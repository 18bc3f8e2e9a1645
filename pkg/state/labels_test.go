package state

import (
	"slices"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/versioned"
	"github.com/gkeup/gkeup/pkg/tree"
)

func TestDeclaredLabelsOutlastOtherWritesAndNeedNoNewFormat(t *testing.T) {
	onBothStores(t, func(t *testing.T, at site) {
		ctx := t.Context()
		wantDeclared := func(want ...string) {
			t.Helper()
			if got := must(at.open(t).(store).DeclaredLabels(ctx, Key{}))[prod]; !slices.Equal(got, want) {
				t.Errorf("the declared labels are %q, want %q", got, want)
			}
		}
		ok(t, at.open(t).(store).Edit(ctx, prod, func(r *Record, declared map[string]bool) error {
			r.Metadata.Labels = map[string]string{"a,b": "1", "example.com/env": "2", "other": "3"}
			declared["a,b"], declared["example.com/env"] = true, true
			return nil
		}))
		updater := NewUpdater(at.open(t))
		must(updater.UpdateSpec(ctx, prod, tree.Tree{"a": true}))
		wantDeclared("a,b", "example.com/env")

		text := at.read(prodName)
		ok(t, versioned.Decode([]byte(text), new(stored)))
		if !strings.Contains(text, `"formatVersion": 1`) {
			t.Errorf("a labelled record is written as:\n%s", text)
		}

		must(updater.UpdateLabels(ctx, prod, func(labels map[string]string) (map[string]string, error) {
			labels["a,b"] = "taken over"
			return labels, nil
		}))
		wantDeclared("example.com/env")
	})
}

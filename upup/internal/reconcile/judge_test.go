package reconcile

import (
	"errors"
	"testing"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/conflict"
)

func TestJudge(t *testing.T) {
	cluster := func(id, tier, team string) tree.Tree {
		return tree.Tree{"name": "prod", "id": id, "resourceLabels": tree.Tree{"tier": tier, "team": team}}
	}
	const tier = "resourceLabels.tier"
	change, drop := plan.Change{Path: tier, Before: "web", After: "api"}, plan.Change{Path: tier, Before: "web", Dropped: true}
	for _, tc := range []struct {
		name      string
		change    plan.Change
		policy    plan.OnConflict
		live      tree.Tree
		remaining int
		conflict  string
	}{
		{"still to do", change, plan.Merge, cluster("1", "web", "a"), 1, ""},
		{"done", change, plan.Merge, cluster("1", "api", "a"), 0, ""},
		{"changed by someone", change, plan.Merge, cluster("1", "db", "a"), 0, tier},
		{"overwritten", change, plan.Overwrite, cluster("1", "db", "a"), 1, ""},
		{"a removal never overwrites", drop, plan.Overwrite, cluster("1", "db", "a"), 0, ""},
		{"another field, merged", change, plan.Merge, cluster("1", "web", "b"), 1, ""},
		{"another field, refused", change, plan.Fail, cluster("1", "web", "b"), 1, "resourceLabels.team"},
		{"another id", change, plan.Overwrite, cluster("2", "web", "a"), 0, "id"},
		{"deleted", change, plan.Overwrite, nil, 0, "name"},
	} {
		recheck := Recheck{Subject: Subject{Kind: kinds.Cluster}, Observed: cluster("1", "web", "a"), Changes: []plan.Change{tc.change}, OnConflict: tc.policy}
		remaining, err := recheck.Judge(tc.live)
		var at string
		if found, ok := errors.AsType[*conflict.Error](err); ok {
			at = found.Conflicts[0].Path
		}
		if len(remaining) != tc.remaining || at != tc.conflict {
			t.Errorf("%s: got %v and %v, want %d changes and a conflict at %q", tc.name, remaining, err, tc.remaining, tc.conflict)
		}
	}
}

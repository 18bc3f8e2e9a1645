package claims

import (
	"encoding/json"
	"testing"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

const (
	poolID = "projects/demo-project/locations/us-central1/clusters/prod/nodePools/web"
	tier   = "config.labels.tier"
)

func labelled(value, group string) tree.Tree {
	pool := tree.Tree{"config": tree.Tree{"labels": tree.Tree{"tier": value}}}
	if group != "" {
		pool["instanceGroupUrls"] = []any{"projects/demo-project/zones/us-central1-a/instanceGroupManagers/" + group}
	}
	return pool
}

func TestAClaimFollowsItsWrite(t *testing.T) {
	planned := func() *plan.Resource { return &plan.Resource{Kind: kinds.NodePool, ID: poolID, Action: plan.Update} }
	change := Intent{Planned: planned(), Settings: labelled("api", "")}
	change.Planned.Changes = []plan.Change{{Path: tier, Before: "web", After: "api"}}
	change.Planned.Conflicts = []plan.Conflict{{Path: tier, Wanted: "api"}}
	drop := Intent{Planned: planned()}
	drop.Planned.Changes = []plan.Change{{Path: tier, Before: "web", Dropped: true}}
	drop.Planned.Released = []plan.Entry{{Path: tier, Value: "web"}}
	type edits = []func(*state.Status)
	for _, tc := range []struct {
		name  string
		edits edits
		want  string
	}{
		{"claimed beside the old value", edits{change.Claim}, `{"value":"web","pending":["api"]}`},
		{"claimed twice", edits{change.Claim, change.Claim}, `{"value":"web","pending":["api"]}`},
		{"confirmed", edits{change.Claim, change.Confirm}, `{"value":"api"}`},
		{"withdrawn", edits{change.Claim, change.Withdraw}, `{"value":"web"}`},
		{"removal claimed", edits{drop.Claim}, `{"value":"web","pending":[null]}`},
		{"removal confirmed", edits{drop.Claim, drop.Confirm}, `{}`},
		{"removal overtaken by another run", edits{drop.Claim, change.Confirm, drop.Confirm}, `{"value":"api"}`},
	} {
		held := &state.Resource{Kind: kinds.NodePool, Claims: map[string]state.Claim{tier: {Value: "web"}}}
		for _, edit := range tc.edits {
			edit(&state.Status{Resources: map[string]*state.Resource{poolID: held}})
		}
		if got, _ := json.Marshal(held.Claims[tier]); string(got) != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestAPoolIsUnconfirmedUntilItsOwnCreationSucceeds(t *testing.T) {
	var status state.Status
	intent := Intent{Planned: &plan.Resource{Kind: kinds.NodePool, ID: poolID, Action: plan.Create}}
	intent.Claim(&status)
	intent.Confirm(&status)
	held := status.Resources[poolID]
	if !held.Unconfirmed || held.Created || held.RequestPrefix == "" {
		t.Errorf("without an operation of its own: got %+v", held)
	}
	if intent.Created(&status, "1"); held.Unconfirmed || !held.Created || held.RequestPrefix != "" {
		t.Errorf("after its creation: got %+v", held)
	}
}

func TestRemade(t *testing.T) {
	applied := labelled("web", "a")
	deleting := func(held *state.Resource) {
		Intent{Planned: &plan.Resource{Kind: kinds.NodePool, ID: poolID, Observed: applied}}.Deleting(&state.Status{Resources: map[string]*state.Resource{poolID: held}})
	}
	for _, tc := range []struct {
		name string
		live tree.Tree
		edit func(*state.Resource)
		want bool
	}{
		{"same groups, other values", labelled("api", "a"), nil, false},
		{"other groups, our values", labelled("web", "b"), nil, false},
		{"other groups, other values", labelled("api", "b"), nil, true},
		{"other groups, no claim to go by", labelled("web", "b"), func(held *state.Resource) { held.Claims = nil }, true},
		{"other groups during our replacement", labelled("api", "b"), func(held *state.Resource) { held.Rebuild = &state.Rebuild{} }, false},
		{"other groups after our deletion", labelled("web", "b"), deleting, true},
		{"same groups after our deletion", applied, deleting, false},
	} {
		held := &state.Resource{Kind: kinds.NodePool, ServerID: cloudapi.Identity(kinds.NodePool, applied), Claims: map[string]state.Claim{tier: {Value: "web"}}}
		if tc.edit != nil {
			tc.edit(held)
		}
		if got := Remade(held, tc.live); got != tc.want {
			t.Errorf("%s: got %t, want %t", tc.name, got, tc.want)
		}
	}
}

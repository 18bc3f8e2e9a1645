package claims_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/projection"
)

func keyOf(manager string) state.Key {
	return state.Key{Project: "demo-project", Location: "us-central1", Cluster: "prod", Manager: manager}
}

// view stores what each manager holds in one resource, and returns the view of the manager "us".
func view(t *testing.T, id string, held map[string]*state.Resource) (*claims.Records, state.Store) {
	store := harness.Must(state.Open(t.Context(), t.TempDir(), state.Options{}))
	for manager, resource := range held {
		status := state.Status{Resources: map[string]*state.Resource{id: resource}}
		harness.Check(t, store.Put(t.Context(), &state.Record{Metadata: state.Metadata{Key: keyOf(manager)}, Status: status}))
	}
	noCluster := func(context.Context) (string, error) { return "", nil }
	return claims.NewSource(store, projection.New()).Cache(t.Context(), nil).For(t.Context(), keyOf("us"), noCluster), store
}

func TestADroppedEntryGoesOnlyIfItIsOursAlone(t *testing.T) {
	const id, tier = "projects/demo-project/locations/us-central1/clusters/prod/nodePools/web", "config.labels.tier"
	held := &state.Resource{Kind: kinds.NodePool, Name: "web", Claims: map[string]state.Claim{tier: {Value: "web", Pending: []any{"api"}}}}
	for _, tc := range []struct{ name, live, other, stays string }{
		{"confirmed value", "web", "us", ""},
		{"pending value", "api", "us", ""},
		{"someone else's value", "db", "us", "no longer the one that this manager set"},
		{"shared", "web", "them", "manager them claims it too"},
	} {
		records, _ := view(t, id, map[string]*state.Resource{"us": held, tc.other: held})
		got := harness.Must(records.Drop(kinds.NodePool, id, tree.Tree{}, tree.Tree{"config": tree.Tree{"labels": tree.Tree{"tier": tc.live}}}))
		if slices.Contains(got.Remove, tier) != (tc.stays == "") || !strings.Contains(got.Stays[tier], tc.stays) || len(got.Released) != 1 {
			t.Errorf("%s: got %+v", tc.name, got)
		}
	}
}

func TestPassOnGivesEachThingOneHeir(t *testing.T) {
	const id = "projects/demo-project/regions/us-central1/subnetworks/nodes"
	pods := tree.Path{{Key: "secondaryIpRanges"}}.Entry("pods").String()
	holding := func(adopted bool) *state.Resource {
		claim := state.Claim{Value: tree.Tree{"rangeName": "pods"}, Adopted: adopted}
		return &state.Resource{Kind: kinds.Subnetwork, Name: "nodes", Claims: map[string]state.Claim{pods: claim}}
	}
	for _, tc := range []struct {
		name             string
		created, adopted bool
		want             []string
	}{
		{"created and added", true, false, []string{"a: resource 7", "b: entry"}},
		{"only created", true, true, []string{"a: resource 7"}},
		{"only added", false, false, []string{"b: entry"}},
		{"found in place", false, true, nil},
	} {
		records, store := view(t, id, map[string]*state.Resource{"a": {Kind: kinds.Subnetwork, Name: "nodes"}, "b": holding(true), "c": holding(true)})
		ours := holding(tc.adopted)
		ours.Created, ours.ServerID = tc.created, "7"
		harness.Check(t, records.PassOn(t.Context(), id, ours))
		var got []string
		for _, record := range harness.Must(store.List(t.Context(), state.Key{})) {
			held := record.Status.Resources[id]
			if held.Created {
				got = append(got, record.Metadata.Manager+": resource "+held.ServerID)
			}
			if claim, ok := held.Claims[pods]; ok && !claim.Adopted {
				got = append(got, record.Metadata.Manager+": entry")
			}
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

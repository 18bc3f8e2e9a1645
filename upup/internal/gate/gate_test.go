package gate_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/gate"
	"github.com/gkeup/gkeup/upup/internal/projection"
)

const (
	clusterID = "projects/demo-project/locations/us-central1/clusters/prod"
	networkID = "projects/demo-project/global/networks/vpc"
)

// scene is a removal that may go ahead, until a test changes something.
type scene struct {
	cloud   *harness.Cloud
	gate    gate.Gate
	removal gate.Removal
	// held is what each manager's record holds of the resource.
	held map[string]*state.Resource
}

func newScene(t *testing.T, kind, id string) *scene {
	cloud := harness.NewCloud(t, sandbox.Options{})
	api := cloudapi.New(harness.Must(gcp.New(t.Context(), kinds.Collections(), gcp.Options{Endpoint: cloud.URL})))
	return &scene{cloud: cloud, gate: gate.Gate{API: api, ClusterID: clusterID}, removal: gate.Removal{Kind: kind, ID: id, RecordID: id}}
}

// check stores the records, and fails the test unless the gate's answer contains want.
func (s *scene) check(t *testing.T, want string) {
	t.Helper()
	store := harness.Must(state.Open(t.Context(), s.cloud.State, state.Options{}))
	key := func(manager string) state.Key {
		return state.Key{Project: "demo-project", Location: "us-central1", Cluster: "prod", Manager: manager}
	}
	for manager, held := range s.held {
		status := state.Status{Resources: map[string]*state.Resource{s.removal.ID: held}}
		harness.Check(t, store.Put(t.Context(), &state.Record{Metadata: state.Metadata{Key: key(manager)}, Status: status}))
	}
	s.gate.Records = func(ctx context.Context) *claims.Records {
		return claims.NewSource(store, projection.New()).Cache(ctx, nil).For(ctx, key("us"), s.gate.API.IDOfCluster(clusterID))
	}
	got := "go ahead"
	switch v, err := s.gate.Check(t.Context(), s.removal); {
	case err != nil:
		got = err.Error()
	case v.Gone:
		got = "nothing left"
	case v.Kept != "":
		got = "kept: " + v.Kept
	case v.Busy != "":
		got = "busy: " + path.Base(v.Busy)
	}
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCheckOfANetwork(t *testing.T) {
	reads := func(live tree.Tree, err error) func(*scene) {
		return func(s *scene) { s.removal.Read = func(context.Context) (tree.Tree, error) { return live, err } }
	}
	for _, tc := range []struct {
		name   string
		change func(*scene)
		want   string
	}{
		{"ours and unused", func(*scene) {}, "go ahead"},
		{"gone", reads(nil, nil), "nothing left"},
		{"unreadable", reads(nil, errors.New("no answer")), "no answer"},
		{"another id than the plan showed", reads(tree.Tree{"name": "vpc", "id": "1"}, nil), "conflict with someone else's change: id"},
		{"another id than we created", func(s *scene) { s.held["us"].ServerID = "1" }, "kept: the one that this manager created is gone"},
		{"adopted", func(s *scene) { s.held["us"].Created = false }, "kept: this manager's record does not show"},
		{"not in the record", func(s *scene) { delete(s.held, "us") }, "kept: this manager's record no longer holds it"},
		{"declared by another manager", func(s *scene) { s.held["them"] = s.held["us"] }, "kept: manager them declares it"},
		{"in use", func(s *scene) {
			s.cloud.Do("POST", "/compute/v1/projects/demo-project/global/firewalls",
				`{"name": "ssh", "network": "global/networks/vpc", "sourceRanges": ["10.0.0.0/8"], "allowed": [{"IPProtocol": "tcp"}]}`)
		}, "being used by projects/demo-project/global/firewalls/ssh"},
		{"its users cannot be listed", func(s *scene) {
			reads(s.removal.Shown, nil)(s)
			s.cloud.Intercept(func(w http.ResponseWriter, _ harness.Request, _ func(http.ResponseWriter)) {
				harness.Refuse(w, http.StatusForbidden, "PERMISSION_DENIED", "forbidden", "no")
			})
		}, "what still needs it cannot be read"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newScene(t, kinds.Network, networkID)
			s.cloud.Do("POST", "/compute/v1/"+path.Dir(networkID), `{"name": "vpc", "autoCreateSubnetworks": false}`)
			s.removal.Read = func(ctx context.Context) (tree.Tree, error) { return s.gate.API.Get(ctx, kinds.Network, networkID) }
			s.removal.Shown = harness.Must(s.removal.Read(t.Context()))
			s.held = map[string]*state.Resource{"us": {Kind: kinds.Network, Name: "vpc", Created: true, ServerID: tree.As[string](s.removal.Shown, "id")}}
			tc.change(s)
			s.check(t, tc.want)
		})
	}
}

func pool(name, status, group string) tree.Tree {
	return tree.Tree{"name": name, "status": status, "instanceGroupUrls": []any{"projects/demo-project/zones/us-central1-a/instanceGroupManagers/" + group}}
}

func TestCheckOfAPool(t *testing.T) {
	old, heirs := pool("old", "RUNNING", "a"), []string{"new"}
	for _, tc := range []struct {
		name     string
		pools    []any
		heirs    []string
		protects bool
		want     string
	}{
		{"healthy heir", []any{old, pool("new", "RUNNING", "b")}, heirs, true, "go ahead"},
		{"unhealthy heir", []any{old, pool("new", "RUNNING_WITH_ERROR", "b")}, heirs, false, `the pool "new" is not healthy`},
		{"missing heir", []any{old}, heirs, false, "missing or being deleted"},
		{"heir that is being deleted", []any{old, pool("new", "STOPPING", "b")}, heirs, false, "missing or being deleted"},
		{"heir that is being created", []any{old, pool("new", "PROVISIONING", "b")}, heirs, false, "busy: new"},
		{"heir that is being changed", []any{old, pool("new", "RECONCILING", "b")}, heirs, false, "busy: new"},
		{"being changed", []any{pool("old", "RECONCILING", "a")}, nil, false, "busy: old"},
		{"other instance groups", []any{pool("old", "RUNNING", "z")}, nil, false, "has other instance groups"},
		{"last pool", []any{old}, nil, false, "go ahead"},
		{"last pool of a protected cluster", []any{old}, nil, true, "keeps its last pool"},
		{"last healthy pool of a protected cluster", []any{old, pool("other", "ERROR", "b")}, nil, true, "keeps its last pool"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newScene(t, kinds.NodePool, kinds.PoolID(clusterID, "old"))
			s.cloud.Intercept(func(w http.ResponseWriter, _ harness.Request, _ func(http.ResponseWriter)) {
				_ = json.NewEncoder(w).Encode(tree.Tree{"name": "prod", "status": "RUNNING", "nodePools": tc.pools})
			})
			s.removal.Shown, s.removal.Heirs, s.gate.Protects = old, tc.heirs, tc.protects
			s.held = map[string]*state.Resource{"us": {Kind: kinds.NodePool, Name: "old", Created: true}}
			s.check(t, tc.want)
		})
	}
}

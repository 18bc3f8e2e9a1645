package planning_test

import (
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
	"github.com/gkeup/gkeup/upup/internal/planning"
	"github.com/gkeup/gkeup/upup/internal/plans"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
)

type world struct {
	*harness.Cloud
	client *gcp.Client
	store  state.Store
}

func newWorld(t *testing.T) world {
	cloud := harness.NewCloud(t, sandbox.Options{})
	client := harness.Must(gcp.New(t.Context(), kinds.Collections(), gcp.Options{Endpoint: cloud.URL}))
	return world{cloud, client, harness.Must(state.Open(t.Context(), cloud.State, state.Options{}))}
}

func (w world) plan(t *testing.T, m *gkemodel.Model) *plan.Cluster {
	request := planning.Request{Models: []*gkemodel.Model{m}, Client: w.client, Store: w.store, Policy: reconcile.Policy{Leftovers: reconcile.Prune}}
	return harness.Must(planning.Plan(t.Context(), request)).Clusters[0]
}

// model builds the cluster prod from the other keys of its spec, in YAML's flow style.
func model(t *testing.T, spec string) *gkemodel.Model {
	text := "{apiVersion: gkeup/v1alpha1, kind: Cluster, metadata: {name: prod}, spec: {project: demo-project, location: us-central1, " + spec + "}}"
	docs, err := manifest.Parse(t.Context(), "cluster.yaml", []byte(text))
	harness.Check(t, err)
	return harness.Must(gkemodel.Builder{}.Model(docs[0], nil))
}

const (
	global   = "projects/demo-project/global/"
	vpcID    = global + "networks/vpc"
	sshID    = global + "firewalls/ssh"
	firewall = `firewalls: [{name: ssh, network: vpc, sourceRanges: [10.0.0.0/8], allowed: [{IPProtocol: tcp}]}]`
)

// create makes a resource in the cloud, and returns what the record of its creator would hold.
func (w world) create(kind, id string) *state.Resource {
	w.Do("POST", "/compute/v1/"+path.Dir(id), map[string]string{
		vpcID: `{"name": "vpc", "autoCreateSubnetworks": false}`,
		sshID: `{"name": "ssh", "network": "global/networks/vpc", "sourceRanges": ["10.0.0.0/8"], "allowed": [{"IPProtocol": "tcp"}]}`,
	}[id])
	return &state.Resource{Kind: kind, Name: path.Base(id), Created: true, ServerID: tree.As[string](w.Get("/compute/v1/"+id), "id")}
}

// says fails the test unless a resource's error and warnings contain want, or are empty if that is.
func says(t *testing.T, r *plan.Resource, want string) {
	t.Helper()
	if got := r.Error + strings.Join(r.Warnings, "; "); (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", r.Name, got, want)
	}
}

func TestAReferenceMustLeadSomewhere(t *testing.T) {
	for _, tc := range []struct {
		name, spec         string
		exists, unreadable bool
		want               string
	}{
		{name: "dangling", want: `Network "vpc" is not in the manifest, and ` + vpcID + " does not exist"},
		{name: "misspelt", spec: "networks: [{name: vcp}], ", want: "name one that is declared (vcp)"},
		{name: "declared", spec: "networks: [{name: vpc}], "},
		{name: "in the cloud", exists: true},
		{name: "not ours to read", unreadable: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			if tc.exists {
				w.create(kinds.Network, vpcID)
			}
			w.Intercept(func(out http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
				if tc.unreadable && strings.HasSuffix(r.Path, vpcID) {
					harness.Refuse(out, http.StatusForbidden, "", "forbidden", "no")
					return
				}
				forward(out)
			})
			says(t, plans.IndexOf(w.plan(t, model(t, tc.spec+firewall)))[sshID], tc.want)
		})
	}
}

func TestADeletionIsBlockedByUsersThatStay(t *testing.T) {
	for _, tc := range []struct {
		name, spec string
		ours       bool
		want       string
	}{
		{name: "someone else's", want: "blocked while these use it, and gkeup will not delete them: " + sshID},
		{name: "pruned too", ours: true},
		{name: "still declared", ours: true, spec: firewall, want: "Firewall/ssh still refers to it"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w, m := newWorld(t), model(t, tc.spec)
			held := map[string]*state.Resource{vpcID: w.create(kinds.Network, vpcID)}
			if user := w.create(kinds.Firewall, sshID); tc.ours {
				held[sshID] = user
			}
			harness.Check(t, w.store.Put(t.Context(), &state.Record{Metadata: state.Metadata{Key: m.Key()}, Status: state.Status{Resources: held}}))
			network := plans.IndexOf(w.plan(t, m))[vpcID]
			if says(t, network, tc.want); network.Action != plan.Delete {
				t.Errorf("the action is %s, want a deletion", network.Action)
			}
			if writes := w.Writes(); len(writes) > 0 {
				t.Errorf("planning sent %s", writes)
			}
		})
	}
}

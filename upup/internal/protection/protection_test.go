package protection

import (
	"context"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
	"github.com/gkeup/gkeup/upup/internal/plans"
	"github.com/gkeup/gkeup/upup/internal/projection"
)

// model builds the cluster prod from the other keys of its spec, in YAML's flow style.
func model(t *testing.T, spec string) *gkemodel.Model {
	text := "{apiVersion: gkeup/v1alpha1, kind: Cluster, metadata: {name: prod}, spec: {project: demo-project, location: us-central1, " + spec + "}}"
	docs, err := manifest.Parse(t.Context(), "cluster.yaml", []byte(text))
	harness.Check(t, err)
	return harness.Must(gkemodel.Builder{}.Model(docs[0], nil))
}

// view returns a model's view of a store in which a manager, unless that is "", protects the cluster of that id. The live one has the id 1.
func view(t *testing.T, m *gkemodel.Model, manager, clusterID string) *claims.Records {
	store := harness.Must(state.Open(t.Context(), t.TempDir(), state.Options{}))
	if manager != "" {
		spec := tree.As[tree.Tree](model(t, "deletionProtection: true").Document.Tree, "spec")
		record := &state.Record{Metadata: state.Metadata{Key: m.Key()}, Spec: spec, Status: state.Status{ClusterID: clusterID}}
		record.Metadata.Manager = manager
		harness.Check(t, store.Put(t.Context(), record))
	}
	return claims.NewSource(store, projection.New()).Cache(t.Context(), nil).For(t.Context(), m.Key(), func(context.Context) (string, error) { return "1", nil })
}

func TestCheckTeardown(t *testing.T) {
	for _, tc := range []struct {
		name, spec, protector, clusterID string
		labelled                         bool
		refusal                          string
	}{
		{name: "unprotected"},
		{name: "by the manifest", spec: "deletionProtection: true", refusal: "spec.deletionProtection is true"},
		{name: "by the label", labelled: true, refusal: "has the label"},
		{name: "by a record", protector: "them", clusterID: "1", refusal: "the record of manager them"},
		{name: "by the record of an earlier cluster", protector: "them", clusterID: "0"},
		{name: "not ours", spec: "manager: us, cluster: {lifecycle: ExistsAndValidates}", refusal: "not this manager's to delete"},
	} {
		m := model(t, tc.spec)
		err := CheckTeardown(m, view(t, m, tc.protector, tc.clusterID), tree.Tree{kinds.DeletionProtection: tc.labelled})
		if (err == nil) != (tc.refusal == "") || err != nil && !strings.Contains(err.Error(), tc.refusal) {
			t.Errorf("%s: got %v, want %q", tc.name, err, tc.refusal)
		}
	}
}

func TestPlanEndsOnlyTheProtectionThatIsOursOrNamed(t *testing.T) {
	for _, tc := range []struct {
		name, spec       string
		stored, labelled bool
		changes, steps   int
	}{
		{name: "someone else's label", labelled: true},
		{name: "someone else's label, declared false", spec: "deletionProtection: false", labelled: true, changes: 1, steps: 1},
		{name: "our label", stored: true, labelled: true, changes: 1, steps: 1},
		{name: "our record alone", stored: true, changes: 1},
		{name: "a cluster that is not Sync", spec: "manager: us, cluster: {lifecycle: ExistsAndValidates}", stored: true, labelled: true, changes: 1},
	} {
		m, protector := model(t, tc.spec), ""
		if tc.stored {
			protector = m.Key().Manager
		}
		r := &plan.Resource{Kind: kinds.Cluster, ID: m.Cluster.ID, Action: plan.None, Observed: tree.Tree{kinds.DeletionProtection: tc.labelled}}
		harness.Check(t, Plan(m, view(t, m, protector, "1"), plans.Index{r.ID: r}))
		if len(r.Changes) != tc.changes || len(r.Steps) != tc.steps {
			t.Errorf("%s: got %+v in %+v, want %d changes in %d steps", tc.name, r.Changes, r.Steps, tc.changes, tc.steps)
		}
	}
}

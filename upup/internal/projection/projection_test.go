package projection

import (
	"slices"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
)

// model builds the cluster prod from the other keys of its spec, in YAML's flow style.
func model(t *testing.T, spec string) *gkemodel.Model {
	text := "{apiVersion: gkeup/v1alpha1, kind: Cluster, metadata: {name: prod}, spec: {project: demo-project, location: us-central1, " + spec + "}}"
	docs, err := manifest.Parse(t.Context(), "cluster.yaml", []byte(text))
	harness.Check(t, err)
	return harness.Must(gkemodel.Builder{}.Model(docs[0], nil))
}

const networks = "projects/demo-project/global/networks/"

// recordOf returns a record with a model's spec, whose status holds one network.
func recordOf(m *gkemodel.Model, network string) *state.Record {
	return &state.Record{
		Metadata: state.Metadata{Key: m.Key(), ResourceVersion: "1"}, Spec: tree.As[tree.Tree](m.Document.Tree, "spec"),
		Status: state.Status{Resources: map[string]*state.Resource{networks + network: {Kind: kinds.Network, Name: network}}},
	}
}

func TestARecordShowsWhatTheRunLeavesInIt(t *testing.T) {
	run, other := model(t, `networks: [{name: new}]`), model(t, `networks: [{name: other}]`)
	record := recordOf(other, "old")
	for _, tc := range []struct {
		name        string
		add         func(*Projection)
		want, later string
	}{
		{"not in the run", func(*Projection) {}, "old", ""},
		{"in the run", func(p *Projection) { p.Add(run) }, "new", ""},
		{"taken down", func(p *Projection) { p.AddEmpty(run.Key()) }, "", ""},
		{"with the spec that the run left", func(p *Projection) { p.Add(run); p.Stored(run.Key(), record.Spec) }, "new", ""},
		{"with a later spec", func(p *Projection) { p.Add(run); p.Stored(run.Key(), recordOf(run, "").Spec) }, "old", "other"},
	} {
		names := func(resources map[string]*state.Resource) (all string) {
			for _, held := range resources {
				if held.Kind == kinds.Network {
					all += held.Name
				}
			}
			return all
		}
		p := New()
		tc.add(p)
		got, later := names(p.Project([]*state.Record{record}, state.Key{})[0].Status.Resources), names(harness.Must(p.Later(record)))
		if got != tc.want || later != tc.later {
			t.Errorf("%s: holds %q and later %q, want %q and %q", tc.name, got, later, tc.want, tc.later)
		}
		if names(record.Status.Resources) != "old" {
			t.Fatalf("%s: the stored record was modified", tc.name)
		}
	}
}

func TestReliersDeclareWhatTheyDoNotClaim(t *testing.T) {
	m := model(t, `networks: [{name: claimed}, {name: unapplied}, {name: checked, lifecycle: ExistsAndValidates}, {name: ignored, lifecycle: Ignore}]`)
	for _, tc := range []struct {
		name, operation string
		inRun           bool
		want            []string
	}{
		{"stored", "Update", false, []string{"checked", "unapplied"}},
		{"being taken down", claims.DeleteOperation, false, []string{"checked"}},
		{"in the run", "Update", true, []string{"checked"}},
	} {
		p, record := New(), recordOf(m, "claimed")
		record.Status.LastOperation = &state.Operation{Type: tc.operation}
		if tc.inRun {
			p.Add(m)
		}
		var got []string
		for id := range harness.Must(p.Reliers([]*state.Record{record})) {
			if name, ok := strings.CutPrefix(id, networks); ok {
				got = append(got, name)
			}
		}
		if slices.Sort(got); !slices.Equal(got, tc.want) {
			t.Errorf("%s: relies on %q, want %q", tc.name, got, tc.want)
		}
	}
}

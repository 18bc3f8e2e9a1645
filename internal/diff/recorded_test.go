package diff_test

import (
	"testing"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/recorded"
	"github.com/gkeup/gkeup/pkg/tree"
)

// realDifferences lists where a recorded resource truly is not what was asked for.
var realDifferences = map[string]string{
	"Address labels.cnrm-test":              droppedLabels,
	"Address labels.managed-by-cnrm":        droppedLabels,
	"ForwardingRule labels.cnrm-test":       droppedLabels,
	"ForwardingRule labels.label-one":       droppedLabels,
	"ForwardingRule labels.managed-by-cnrm": droppedLabels,

	"Cluster addonsConfig.gcePersistentDiskCsiDriverConfig.enabled": "GKE ignores false at creation",
	"Cluster ipAllocationPolicy.clusterIpv4CidrBlock":               "the recorder replaced the /20 range with a /14",
}

const droppedLabels = "Compute drops labels on insert"

func TestRecordedRequestsMatchTheirReads(t *testing.T) {
	seen := map[string]bool{}
	check := func(name, kind string, sent, read tree.Tree) {
		delete(sent, "name")
		changes, _ := diff.Compare(kinds.Fields(kind), diff.Live(kinds.Fields(kind), read), declared(t, kind, sent), diff.Options{})
		for _, c := range changes {
			seen[kind+" "+c.Path] = true
			if realDifferences[kind+" "+c.Path] == "" {
				t.Errorf("%s: false difference in %s: sent %s, read %s", name, c.Path, toJSON(c.After), toJSON(c.Before))
			}
		}
	}
	for _, r := range recorded.Load(t) {
		if r.Read == nil {
			continue
		}
		if config := r.Create["nodeConfig"]; config != nil {
			check(r.Name, kinds.NodePool, tree.Tree{"config": config}, tree.List[tree.Tree](r.Read, "nodePools")[0])
		}
		check(r.Name, r.Kind, r.Create, r.Read)
	}
	for difference, reason := range realDifferences {
		if !seen[difference] {
			t.Errorf("the difference in %s is hidden, although %s", difference, reason)
		}
	}
}

// Whatever a recorded update changed, Between sees it, and Apply can repeat it.
func TestRecordedUpdatesReplay(t *testing.T) {
	replayed := 0
	for _, r := range recorded.Load(t) {
		reads := r.Reads()
		for i := 1; i < len(reads); i++ {
			before := diff.Live(kinds.Fields(r.Kind), reads[i-1])
			changes := diff.Between(kinds.Fields(r.Kind), before, reads[i])
			if left := diff.Between(kinds.Fields(r.Kind), diff.Apply(kinds.Fields(r.Kind), before, changes), reads[i]); left != nil {
				t.Errorf("%s, reading %d: Apply left %s", r.Name, i, describe(left))
			}
			replayed += len(changes)
		}
	}
	if replayed == 0 {
		t.Error("no recorded update shows a change")
	}
}

// BenchmarkUnchangedPool is the comparison work that a plan does for each pool.
func BenchmarkUnchangedPool(b *testing.B) {
	settings := parse(b, `autoscaling: {enabled: true, minNodeCount: 1, maxNodeCount: 5}, version: "1.34", management: {autoRepair: true},
		config: {machineType: e2-medium, diskSizeGb: 100, labels: {a: b, c: d}, tags: [web], taints: [{key: k, value: v, effect: NO_SCHEDULE}]}`)
	live := tree.Clone(settings)
	live["version"] = "1.34.9-gke.1131000"
	for b.Loop() {
		if changes, _ := diff.Compare(kinds.Fields(kinds.NodePool), diff.Live(kinds.Fields(kinds.NodePool), live), declared(b, kinds.NodePool, settings), diff.Options{}); changes != nil {
			b.Fatal(describe(changes))
		}
	}
}

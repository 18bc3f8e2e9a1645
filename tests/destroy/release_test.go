package destroy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

// The first release wrote the records in testdata. Never edit or regenerate them: they stand for users' files.
const (
	// recordMidReplacement is what a kill left while the pool web was being replaced by one with spot nodes.
	recordMidReplacement = "testdata/record-mid-replacement.json"
	recordProtected      = "testdata/record-protected.json"
)

// releaseStandIn is the name that the release gives the stand-in of the pool web.
const releaseStandIn = "web-tmp-4b5e57"

// restore creates the cluster that a record describes, and puts the record in the store with that cluster's id.
func (c cloud) restore(fixture string) {
	c.t.Helper()
	c.Do(http.MethodPost, clusters, `{"cluster": {"name": "prod", "ipAllocationPolicy": {"useIpAliases": true}, "nodePools": [{"name": "web", "initialNodeCount": 1}]}}`)
	data := harness.Must(os.ReadFile(fixture))
	oldID := tree.As[string](harness.Request{Body: data}.JSON(), "status", "clusterId")
	text := strings.ReplaceAll(string(data), oldID, tree.As[string](c.Get(prod), "id"))
	dir := filepath.Join(c.State, "emulator-records", "demo-project", "us-central1", "prod")
	harness.Check(c.t, os.MkdirAll(dir, 0o700))
	harness.Check(c.t, os.WriteFile(filepath.Join(dir, "default.json"), []byte(text), 0o600))
}

func (c cloud) addSpotPool(name string, labels tree.Tree) {
	config := tree.Tree{"spot": true, "labels": labels}
	c.Do(http.MethodPost, pools, tree.Tree{"nodePool": tree.Tree{"name": name, "initialNodeCount": 4, "config": config}})
}

func (c cloud) respectBudgets(name string) {
	c.Do(http.MethodPut, pools+"/"+name, `{"nodeDrainConfig": {"respectPdbDuringNodePoolDeletion": true}}`)
}

// releaseSteps are the writes by which the release replaces the pool web, in their order.
var releaseSteps = []struct {
	name string
	take func(cloud)
}{
	{"storing its claims", func(cloud) {}},
	{"creating the stand-in", func(c cloud) { c.addSpotPool(releaseStandIn, tree.Tree{"theirs": "yes", standInLabel: "web"}) }},
	{"sending the stand-in traffic", func(c cloud) { c.sendTraffic(releaseStandIn) }},
	{"preparing the old pool's drain", func(c cloud) { c.respectBudgets("web") }},
	{"deleting the old pool", func(c cloud) { c.Do(http.MethodDelete, pools+"/web", nil) }},
	{"creating the successor", func(c cloud) { c.addSpotPool("web", tree.Tree{"theirs": "yes"}) }},
	{"sending the successor traffic", func(c cloud) { c.sendTraffic("web") }},
	{"preparing the stand-in's drain", func(c cloud) { c.respectBudgets(releaseStandIn) }},
	{"deleting the stand-in", func(c cloud) { c.Do(http.MethodDelete, pools+"/"+releaseStandIn, nil) }},
}

func TestAReplacementThatTheReleaseBeganIsFinished(t *testing.T) {
	t.Parallel()
	for i, last := range releaseSteps {
		t.Run("after "+last.name, func(t *testing.T) {
			c := start(t)
			c.restore(recordMidReplacement)
			c.putToUse("web", 4)
			for _, step := range releaseSteps[:i+1] {
				step.take(c)
			}
			c.Intercept(c.watchDeletions(4))
			c.Apply(manifest(spotWeb), replace)
			c.wantOnlyPool("web", 4)
			same(t, "spot", tree.Get(c.pool("web"), "config", "spot"), true)

			// The pool is still this manager's.
			c.Intercept(nil)
			c.Apply(manifest("nodePools: [{name: other}]"), prune)
			c.wantPools("other")
		})
	}
}

func TestAClusterThatTheReleaseProtectedPlansEmptyAndGetsTheLabel(t *testing.T) {
	c := start(t)
	c.restore(recordProtected)
	ours := manifest(web, protected)
	c.wantEmptyPlan(ours)
	c.Run("delete", "cluster", "prod", yes).Want(1, "deletionProtection")
	c.wantNoWrites()

	c.Apply(ours)
	same(t, "the label", c.protectionLabel(), "true")
	c.deleteWithEmptyStore().Want(1, "deletionProtection")
}

func TestLiftingTheReleasesProtectionIsAPlannedChange(t *testing.T) {
	c := start(t)
	c.restore(recordProtected)
	ours := manifest(web, unprotected)
	c.Update(ours, "--detailed-exitcode").Want(2, "deletionProtection")
	c.Apply(ours)
	c.delete(ours)
	c.wantGone(prod)
}

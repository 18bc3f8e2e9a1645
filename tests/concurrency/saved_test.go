package concurrency

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func (c cloud) save(text string, args ...string) (file string) {
	c.t.Helper()
	file = filepath.Join(c.t.TempDir(), "saved.plan")
	c.Update(text, append(args, "--save-plan", file)...).Want(0)
	return file
}

func (c cloud) applySaved(file string, args ...string) harness.Result {
	c.t.Helper()
	c.Requests()
	return c.Run(append([]string{"update", "cluster", "--plan", file, "--yes"}, args...)...)
}

func TestASavedPlanWritesOnlyWhatItHolds(t *testing.T) {
	c := start(t, labelled("team", "k: old, same: x"))
	next := labelled("team", "k: new, same: x")
	file, etag := c.save(next), c.Get(poolPath)["etag"]
	c.relabel("same", "console")
	c.relabel("other", "console")
	c.applySaved(file).Want(0)
	same(t, "the first write's etag", c.Writes()[0].JSON()["etag"], etag)
	c.wantLabels("k=new same=console other=console")
	c.Apply(next)
}

func TestOneConflictRefusesASavedPlanBeforeItsFirstWrite(t *testing.T) {
	c := start(t, labelled("team", "k: old"))
	file := c.save(manifest("team", "cluster: {resourceLabels: {a: b}}", pool("config: {labels: {k: new}}"), "httpHealthChecks: [{name: web}]"))
	c.relabel("k", "console")
	before := files(t, c.State)
	c.applySaved(file).Want(3, `is there:  "console"`)
	c.wantNoWrites()
	same(t, "the store", files(t, c.State), before)
}

func TestASavedPlanIsRefusedOnceItsGroundHasMoved(t *testing.T) {
	next := labelled("team", "k: new")
	for name, test := range map[string]struct {
		move func(cloud)
		text string
	}{
		"the stored spec":  {func(c cloud) { c.Run("replace", "-f", harness.File(c.t, labelled("team", "k: later"))).Want(0) }, "the stored spec has changed"},
		"the record lost":  {func(c cloud) { harness.Check(c.t, os.Remove(c.recordFile("team"))) }, "the stored spec has changed"},
		"another's claim":  {func(c cloud) { c.Apply(labelled("other", "k: old")) }, "is claimed by manager"},
		"the pool deleted": {func(c cloud) { c.Do(http.MethodDelete, poolPath, nil) }, "conflict"},
		"another cluster": {func(c cloud) {
			c.Do(http.MethodDelete, clusterPath, nil)
			c.Do(http.MethodPost, clusters, `{"cluster": {"name": "prod", "nodePools": [{"name": "general", "config": {"labels": {"k": "old"}}}]}}`)
		}, "has been deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, labelled("team", "k: old"))
			file := c.save(next)
			test.move(c)
			c.applySaved(file).Want(3, test.text)
			c.wantNoWrites()
		})
	}
}

func TestAClaimOnAValueThatIsGoneDoesNotStopASavedPlan(t *testing.T) {
	c := start(t, labelled("team", "k: old"))
	next := labelled("team", "k: new, more: x")
	file := c.save(next)
	c.Apply(labelled("other", "k: old"))
	c.relabel("k", "new")
	c.applySaved(file).Want(0)
	c.clean(next)
}

func TestASavedPlanIsForOneEndpoint(t *testing.T) {
	c := start(t)
	file := c.save(labelled("team", ""))
	elsewhere := cloud{harness.NewCloud(t, sandbox.Options{}), t}
	elsewhere.applySaved(file).Want(1, "was made for "+c.URL)
	same(t, "requests", len(elsewhere.Requests()), 0)
	c.applySaved(file).Want(0)
	c.clean(labelled("team", ""))
}

func TestASavedPlanNeedsItsConsentWhenItIsApplied(t *testing.T) {
	c := start(t, pools(2, ""))
	next := pools(1, ", config: {machineType: e2-standard-4}")
	file := c.save(next, "--allow-disruption", "--prune")
	for given, missing := range map[string]string{"--prune": "--allow-disruption", "--allow-disruption": "--prune"} {
		c.applySaved(file, given).Want(1, "add "+missing)
		c.wantNoWrites()
	}
	c.applySaved(file, "--allow-disruption", "--prune").Want(0, "1 deleted")
	c.clean(next)
}

var withExtraPool = manifest("team", "nodePools: [{name: general, config: {labels: {k: x}}}, {name: extra}]")

func TestASavedPlanSparesWhatAnotherManagerHasTakenOver(t *testing.T) {
	c := start(t, withExtraPool)
	file := c.save(labelled("team", ""), "--prune")
	c.Apply(strings.Replace(withExtraPool, "team", "other", 1))
	c.applySaved(file, "--prune").Want(0, "manager other claims it too", "manager other declares it")
	c.wantNoWrites()
	c.clean(labelled("team", ""))
}

func TestASavedPlanThatIsAppliedAgainRemovesNothingAgain(t *testing.T) {
	c := start(t, withExtraPool)
	file := c.save(labelled("team", ""), "--prune")
	c.applySaved(file, "--prune").Want(0, "1 deleted")
	c.relabel("k", "x")
	c.Do(http.MethodPost, clusterPath+"/nodePools", `{"nodePool": {"name": "extra"}}`)
	c.applySaved(file, "--prune").Want(0)
	c.wantNoWrites()
	c.clean(labelled("team", ""))
}

// The fixtures were written by gkeup, and stand for the files that users have. Never edit or regenerate them.
// The test swaps their endpoint and cluster id for those of its own sandbox.
func TestAPlanAndARecordOfFormat1StillApply(t *testing.T) {
	c := start(t)
	c.Do(http.MethodPost, clusters, `{"cluster": {"name": "prod", "resourceLabels": {"env": "test"},
		"nodePools": [{"name": "general", "initialNodeCount": 1, "config": {"labels": {"k": "old", "dropped": "x", "theirs": "x"}}}]}}`)
	saved := read(t, "testdata/v1/saved.plan")
	source := tree.List[tree.Tree](harness.Request{Body: []byte(saved)}.JSON(), "clusters")[0]
	local := strings.NewReplacer(
		tree.As[string](source, "source", "clusterId"), tree.As[string](c.Get(clusterPath), "id"),
		tree.As[string](harness.Request{Body: []byte(saved)}.JSON(), "endpoint"), c.URL)
	harness.Check(t, os.MkdirAll(filepath.Dir(c.recordFile("team")), 0o700))
	harness.Check(t, os.WriteFile(c.recordFile("team"), []byte(local.Replace(read(t, "testdata/v1/record.json"))), 0o600))

	c.applySaved(harness.File(t, local.Replace(saved))).Want(0, "1 created", "2 updated")
	c.wantLabels("k=new theirs=x")
	c.Run("update", "cluster", "prod", "--detailed-exitcode").Want(0, "No changes")
}

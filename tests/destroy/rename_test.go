package destroy_test

import (
	"net/http"
	"testing"

	"github.com/gkeup/gkeup/tests/harness"
)

const autoscaled = "autoscaling: {enabled: true, minNodeCount: 1, maxNodeCount: 20}"

var (
	blue    = manifest("nodePools: [{name: blue, " + autoscaled + "}]")
	renamed = manifest("nodePools: [{name: green, renamedFrom: blue, " + autoscaled + "}]")
)

func TestARenamedPoolKeepsItsSizeEntriesAndTraffic(t *testing.T) {
	c := start(t)
	c.Apply(blue)
	c.putToUse("blue", 12)
	c.Requests()
	c.Update(renamed).Want(0, "36 nodes")
	c.Update(renamed, yes, prune).Want(1, replace)
	c.wantNoWrites()

	c.Intercept(c.watchDeletions(12))
	c.Apply(renamed, replace)
	c.wantOnlyPool("green", 12)
}

func TestARenameIsFinishedAfterAKillAtAnyWrite(t *testing.T) {
	atEveryWrite(t, func(c cloud, kill func(*harness.Process)) {
		c.Update(blue, yes).Want(0)
		c.putToUse("blue", 12)
		c.Intercept(c.watchDeletions(12))
		kill(c.updating(renamed, replace))
		c.Apply(renamed, replace)
		c.wantOnlyPool("green", 12)
	})
}

func TestTheOldPoolStaysUntilTheRenamedOneIsHealthy(t *testing.T) {
	c := start(t)
	c.Apply(blue)
	c.putToUse("blue", 12)
	c.Intercept(c.watchDeletions(12))
	c.Do(http.MethodPost, "/sandbox"+project+":stockout", "{}")
	c.Update(renamed, yes, replace, prune).Want(1, "GCE_STOCKOUT")
	same(t, "whether the old pool serves", c.serves(c.pool("blue"), 12), true)
	c.Apply(renamed, replace)
	c.wantOnlyPool("green", 12)
}

func TestAFinishedRenameLeavesANewPoolOfTheOldNameAlone(t *testing.T) {
	c := start(t)
	c.Apply(blue)
	c.Apply(renamed, replace)
	c.Do(http.MethodPost, pools, `{"nodePool": {"name": "blue", "initialNodeCount": 5}}`)
	c.Requests()
	c.Apply(renamed, replace, prune)
	c.wantNoWrites()
	c.wantPools("blue", "green")
}

func TestSomeoneElsesPoolCannotBeRenamed(t *testing.T) {
	c := start(t)
	c.Apply(manifest(web))
	c.Apply(around("other", "nodePools: [{name: blue}]"))
	c.Requests()
	c.Update(manifest("nodePools: [{name: web}, {name: green, renamedFrom: blue}]"), yes, replace, prune).Want(1, "blue").Without("unknown key")
	c.wantNoWrites()
	c.wantEmptyPlan(manifest(web), prune)
}

func TestOnlyAPoolThatIsSyncCanBeRenamed(t *testing.T) {
	c := start(t)
	c.Apply(blue)
	c.Requests()
	c.Update(manifest("nodePools: [{name: green, renamedFrom: blue, lifecycle: WarnIfInsufficientAccess}]"), yes, replace, prune).Want(1, "renamedFrom", "Sync")
	c.wantNoWrites()
	c.wantEmptyPlan(blue)
}

func TestARenameFromAPoolThatIsNotThereSaysSo(t *testing.T) {
	c := start(t)
	c.Apply(blue)
	c.Update(manifest("nodePools: [{name: green, renamedFrom: bleu}]")).Want(0, `there is no pool "bleu"`)
}

func TestARenameOntoASmallerPoolNeedsConsent(t *testing.T) {
	c := start(t)
	c.Apply(manifest("nodePools: [{name: blue, nodeCount: 12}, {name: green, nodeCount: 1}]"))
	c.Requests()
	smaller := manifest("nodePools: [{name: green, renamedFrom: blue, nodeCount: 1}]")
	c.Update(smaller, yes, replace).Want(1, "--allow-disruption")
	c.wantNoWrites()
	c.Apply(smaller, replace, "--allow-disruption")
	c.wantPools("green")
}

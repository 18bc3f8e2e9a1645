package gke_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/tests/harness"
)

// killAt applies a manifest and kills gkeup at the first fatal request, which takes effect but
// gets no answer. A run with no such request must succeed. The hook, which may be nil, stays in place.
func (c cloud) killAt(fatal func(harness.Request) bool, hook harness.Hook, manifest string, flags ...string) (killed bool) {
	c.t.Helper()
	c.Intercept(hook)
	return c.KillAt(c.Command(append([]string{"update", "cluster", "--yes", "-f", harness.File(c.t, manifest)}, flags...)...), true, fatal)
}

// everyRequest runs a trial once to count its requests, and then once with each of them as the fatal one.
func everyRequest(t *testing.T, trial func(t *testing.T, fatal func(harness.Request) bool)) {
	t.Helper()
	total := 0
	trial(t, func(harness.Request) bool { total++; return false })
	for n := range total {
		t.Run(fmt.Sprint("request ", n+1), func(t *testing.T) {
			t.Parallel()
			seen := 0
			trial(t, func(harness.Request) bool { seen++; return seen > n })
		})
	}
}

func TestAReplacementKilledAtAnyRequestIsFinishedByOneRunWithNoRecord(t *testing.T) {
	t.Parallel()
	twoZones := "cluster: {" + in("ab") + "}"
	next := manifest(twoZones, pools(autoscaled+", config: {spot: true, tags: [new]}"))
	everyRequest(t, func(t *testing.T, fatal func(harness.Request) bool) {
		c := newCloud(t, sandbox.Options{}, twoZones, pools(autoscaled))
		c.share()
		c.scale("web", 12, 7)
		old := c.pool("web")
		c.killAt(fatal, c.guard(12), next, replace)
		c.State = t.TempDir()
		c.Apply(next, replace)
		c.wantSuccessor(old, 12, "config.spot", `config.tags["new"]`)
	})
}

// Above, each operation is over by the time of the second run. Here it is still under way.
func TestARerunTakesUpAReplacementWhoseOperationIsStillRunning(t *testing.T) {
	t.Parallel()
	for _, write := range []string{
		"create " + standIn, "update web nodeDrainConfig", "delete web", "create web", "update " + standIn + " nodeDrainConfig", "delete " + standIn,
	} {
		for _, record := range []string{"kept", "lost"} {
			t.Run(write+", record "+record, func(t *testing.T) {
				t.Parallel()
				c := newCloud(t, sandbox.Options{OperationTime: 150 * time.Millisecond}, "cluster: {"+in("a")+"}", web)
				c.share()
				old := c.pool("web")
				if !c.killAt(func(r harness.Request) bool { return r.Write() && call(r) == write }, c.guard(1), spot, replace) {
					t.Fatal("the replacement makes no such call")
				}
				if record == "lost" {
					c.State = t.TempDir()
				}
				c.Apply(spot, replace)
				c.wantSuccessor(old, 1, "config.spot")
			})
		}
	}
}

func TestAnUpgradeAndAMoveKilledAtAnyRequestAreFinishedByOneRun(t *testing.T) {
	t.Parallel()
	next := manifest(floor("1.35"), "cluster: {"+in("bc")+"}", pools(poolAt("1.35")+", "+in("a")))
	everyRequest(t, func(t *testing.T, fatal func(harness.Request) bool) {
		c := newCloud(t, sandbox.Options{}, floor("1.33"), "cluster: {"+in("ab")+"}", pools("name: web, "+in("a")))
		c.killAt(fatal, nil, next, disrupt)
		c.State = t.TempDir()
		c.Apply(next, disrupt)
	})
}

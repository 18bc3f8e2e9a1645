package concurrency

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

var base = manifest("base", "cluster: {"+authorized("")+"}", pool())

// mostNetworks stays under the API's limit of 50.
const mostNetworks = 40

// crowd has n managers each add their own entries at once, and checks that the cluster then has them all.
func crowd(t *testing.T, n int, command func(args ...string) *harness.Process, live func() tree.Tree) {
	var processes []*harness.Process
	all := t.TempDir()
	for i := range n {
		cluster := fmt.Sprintf("resourceLabels: {c%d: v}", i)
		if i < mostNetworks {
			cluster += ", " + authorized(fmt.Sprintf("{cidrBlock: 192.0.2.%d/32}", i))
		}
		file := fmt.Sprintf("%s/%d.yaml", all, i)
		text := manifest(fmt.Sprintf("m%d", i), "cluster: {"+cluster+"}", pool(fmt.Sprintf("config: {labels: {n%d: v}}", i)))
		harness.Check(t, os.WriteFile(file, []byte(text), 0o600))
		processes = append(processes, command("update", "cluster", "--yes", "-f", file))
	}
	began := time.Now()
	for _, result := range together(t, processes...) {
		result.Want(0)
	}
	t.Logf("%d processes took %s", n, time.Since(began).Round(time.Second/10))

	cluster := live()
	same(t, "cluster labels", len(tree.As[tree.Tree](cluster, "resourceLabels")), n)
	same(t, "authorized networks", len(tree.As[[]any](cluster, cidrBlocks...)), min(n, mostNetworks))
	same(t, "node labels", len(tree.As[tree.Tree](tree.List[tree.Tree](cluster, "nodePools")[0], "config", "labels")), n)
	for i := range n {
		command("update", "cluster", "--detailed-exitcode", "-f", fmt.Sprintf("%s/%d.yaml", all, i)).Finish().Want(0, "No changes")
	}
}

func TestManyManagers(t *testing.T) {
	n, err := strconv.Atoi(cmp.Or(os.Getenv("GKEUP_PROCESSES"), "16"))
	if err != nil || n < 1 || n > 64 {
		t.Fatalf("GKEUP_PROCESSES must be from 1 to 64, the most labels that a cluster takes, not %q", os.Getenv("GKEUP_PROCESSES"))
	}
	c := startWith(t, sandbox.Options{OperationTime: 20 * time.Millisecond}, base)
	crowd(t, n, c.Command, func() tree.Tree { return c.Get(clusterPath) })
}

func TestManagersShareASandboxFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	command := func(args ...string) *harness.Process {
		return harness.Command(t, []string{"GKEUP_SANDBOX=" + dir}, args...)
	}
	command("update", "cluster", "--yes", "-f", harness.File(t, base)).Finish().Want(0)
	crowd(t, 6, command, func() tree.Tree { return harness.NewCloud(t, sandbox.Options{Dir: dir}).Get(clusterPath) })
}

// collide holds back the first writes of n runs until all have been sent, so that each planned without the others.
func (c cloud) collide(n int32) {
	var arrived atomic.Int32
	all := make(chan struct{})
	release := sync.OnceFunc(func() { close(all) })
	c.onRequest(harness.Request.Write, func(http.ResponseWriter, func(http.ResponseWriter)) bool {
		if arrived.Add(1) == n {
			release()
		}
		select {
		case <-all:
		case <-c.t.Context().Done():
		}
		return false
	})
}

func TestOneOfTwoManagersWinsAKey(t *testing.T) {
	c := start(t, base)
	c.collide(2)
	names := []string{"red", "blue"}
	results := together(t, c.apply(labelled("red", "k: red")), c.apply(labelled("blue", "k: blue")))
	won := 0
	if results[0].Code != 0 {
		won = 1
	}
	winner, loser := names[won], names[1-won]
	results[won].Want(0)
	results[1-won].Want(3, "we saw:", `is there:  "`+winner, `we wanted: "`+loser)
	c.wantLabels("k=" + winner)

	c.Requests()
	c.Apply(labelled(winner, "k: "+winner))
	c.Update(labelled(loser, "k: "+loser), "--yes").Want(3, "is claimed by manager", winner)
	c.wantNoWrites()

	// The loser claims nothing, so it does not hold up the winner's removal.
	c.Apply(labelled(winner, ""))
	c.wantLabels("")
}

func TestTwoRunsOfOneManagerBothLeaveTheirClaims(t *testing.T) {
	c := start(t, labelled("team", ""))
	c.collide(2)
	for _, result := range together(t, c.apply(labelled("team", "a: x")), c.apply(labelled("team", "b: x"))) {
		result.Want(0)
	}
	c.wantLabels("a=x b=x")
	same(t, "claims", c.claims("team"), map[string]state.Claim{"config.labels.a": {Value: "x"}, "config.labels.b": {Value: "x"}})
	same(t, "last operation", c.record("team").Status.LastOperation.State, state.Succeeded)
	c.Apply(labelled("team", ""))
	c.wantLabels("")
}

func TestTwoRunsCreateOneCluster(t *testing.T) {
	c := startWith(t, sandbox.Options{OperationTime: 200 * time.Millisecond})
	c.collide(2)
	for _, result := range together(t, c.apply(labelled("red", "a: x")), c.apply(labelled("blue", "b: x"))) {
		result.Want(0)
	}
	c.wantLabels("a=x b=x")
	c.clean(labelled("red", "a: x"))
}

func TestThePoolOfAClusterThatSomeoneElseCreatedFirstIsTheirs(t *testing.T) {
	c := start(t)
	c.BeforeWrite("/clusters", func() {
		c.Do(http.MethodPost, clusters, `{"cluster": {"name": "prod", "nodePools": [{"name": "general", "initialNodeCount": 1, "config": {"machineType": "e2-small"}}]}}`)
	})
	c.Update(manifest("team", pool("config: {machineType: e2-standard-4}")), "--yes").Want(3, `is there:  "e2-small"`)
	same(t, "machine type", tree.As[string](c.Get(poolPath), "config", "machineType"), "e2-small")
}

func TestARunOfTheStoredSpecDoesNotUndoAReplace(t *testing.T) {
	c := start(t, labelled("team", "a: old"))
	var replaced atomic.Bool
	c.onRequest(func(r harness.Request) bool { return r.Path == clusterPath }, func(http.ResponseWriter, func(http.ResponseWriter)) bool {
		if !replaced.Swap(true) {
			c.Run("replace", "-f", harness.File(t, labelled("team", "a: new"))).Want(0)
		}
		return false
	})
	c.Run("update", "cluster", "prod", "--yes").Want(0)
	c.Run("update", "cluster", "prod", "--yes").Want(0)
	c.wantLabels("a=new")
	c.clean(labelled("team", "a: new"))
}

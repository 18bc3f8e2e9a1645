package gke_test

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/standin"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

const (
	targetPoolsPath = "/compute/v1/" + projectID + "/regions/us-central1/targetPools"
	autoscaled      = "name: web, autoscaling: {enabled: true, minNodeCount: 1, maxNodeCount: 20}"
)

var (
	standIn = standin.Name("web")
	spot    = manifest(pools("name: web, config: {spot: true}"))
)

// share does to the pool web what other teams do: it labels it, taints it and sends it traffic.
func (c cloud) share() {
	c.Do(http.MethodPut, poolPath("web"), `{"labels": {"labels": {"theirs": "yes"}}}`)
	c.Do(http.MethodPut, poolPath("web"), `{"taints": {"taints": [{"key": "theirs", "effect": "NO_EXECUTE"}]}}`)
	c.Do(http.MethodPost, targetPoolsPath, `{"name": "theirs"}`)
	for _, group := range groupPaths(c.pool("web")) {
		c.Do(http.MethodPost, group+"/setTargetPools", tree.Tree{"targetPools": []any{c.Get(targetPoolsPath + "/theirs")["selfLink"]}, "fingerprint": c.Get(group)["fingerprint"]})
	}
}

// serving reports whether a pool is up, with what share gave it and at least so many nodes in each zone.
func (c cloud) serving(name string, size int) bool {
	pool := c.pool(name)
	if pool["status"] != "RUNNING" && pool["status"] != "RECONCILING" || at(pool, "config.labels.theirs") != "yes" || !slices.Contains(taints(pool), "theirs") {
		return false
	}
	return !slices.ContainsFunc(groupPaths(pool), func(path string) bool {
		group := c.Get(path)
		return int(tree.As[float64](group, "targetSize")) < size ||
			!slices.ContainsFunc(tree.List[string](group, "targetPools"), func(link string) bool { return strings.HasSuffix(link, "/theirs") })
	})
}

// guard returns a hook that fails the test if a deletion leaves no pool serving, or ignores disruption budgets.
func (c cloud) guard(size int) harness.Hook {
	return func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		for name, other := range map[string]string{"web": standIn, standIn: "web"} {
			if call(r) != "delete "+name {
				continue
			}
			if !c.serving(other, size) {
				c.t.Errorf("%s is deleted while %s is not serving: %v", name, other, c.pool(other))
			}
			if pool := c.pool(name); pool["status"] != "ERROR" && at(pool, "nodeDrainConfig.respectPdbDuringNodePoolDeletion") != true {
				c.t.Errorf("%s is deleted with no regard for disruption budgets", name)
			}
		}
		forward(w)
	}
}

// wantSuccessor checks that web is the only pool, serves, and differs from the old one in these paths alone.
func (c cloud) wantSuccessor(old tree.Tree, size int, paths ...string) {
	c.t.Helper()
	c.wantPools("web")
	if !c.serving("web", size) {
		c.t.Errorf("the successor is not serving: %v", c.pool("web"))
	}
	var got []string
	for _, change := range diff.Between(kinds.Fields(kinds.NodePool), old, c.pool("web")) {
		got = append(got, change.Path)
	}
	same(c.t, "differences from the old pool", got, paths)
}

// stall leaves a stand-in beside the old pool, by refusing the first write to the old one.
func (c cloud) stall(manifest string) {
	c.t.Helper()
	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if r.Write() && r.Path == poolPath("web") {
			harness.Refuse(w, http.StatusBadRequest, "INVALID_ARGUMENT", "", "not now")
			return
		}
		forward(w)
	})
	c.Update(manifest, "--yes", replace).Want(1, "not now")
	c.Intercept(nil)
}

// strand leaves a stand-in alone.
func (c cloud) strand(manifest string) {
	c.t.Helper()
	c.stall(manifest)
	c.Do(http.MethodDelete, poolPath("web"), nil)
}

func TestOnlyThePoolThatChangedIsReplacedAndOnlyWithConsent(t *testing.T) {
	c := start(t, pools("name: a", "name: web"))
	a := c.pool("a")
	next := manifest(pools("name: a", "name: web, config: {localSsdCount: 1}"))
	p := c.Plan(next)
	same(t, "actions", []plan.Action{resource(t, p, "a").Action, resource(t, p, "web").Action}, []plan.Action{plan.None, plan.Replace})
	c.refused(next, []string{disrupt, "--prune"}, "config.localSsdCount can be set only at creation", replace)
	c.Apply(next, replace)
	c.wantCalls("create "+standIn, "update web nodeDrainConfig", "delete web", "create web", "update "+standIn+" nodeDrainConfig", "delete "+standIn)
	same(t, "the other pool's etag", c.pool("a")["etag"], a["etag"])
}

func TestAReplacementKeepsCapacityTrafficAndOthersEntries(t *testing.T) {
	const account = "serviceAccounts: [{name: prod-nodes}]"
	c := start(t, account, pools(autoscaled))
	c.share()
	c.scale("web", 12, 9, 12)
	old := c.pool("web")
	next := manifest(account, pools(autoscaled+", config: {serviceAccount: prod-nodes}"))
	var planned []string
	for _, step := range resource(t, c.Plan(next), "web").Steps {
		planned = append(planned, step.Method[strings.Index(step.Method, ".")+1:])
	}
	c.Update(next).Want(0, standIn+" at a size of 12")

	c.Intercept(c.guard(12))
	c.Apply(next, replace)
	var made []string
	for _, r := range c.wantCalls("create "+standIn, "setTargetPools", "update web nodeDrainConfig", "delete web",
		"create web", "setTargetPools", "update "+standIn+" nodeDrainConfig", "delete "+standIn) {
		made = append(made, strings.Fields(call(r))[0])
	}
	same(t, "planned steps", planned, slices.Compact(made))
	c.wantSuccessor(old, 12, "config.serviceAccount")
}

func TestASuccessorHasTheSettingsThatTheManifestLeavesOut(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"defaults turned off": `management: {autoRepair: false, autoUpgrade: false}, upgradeSettings: {maxSurge: 0, maxUnavailable: 1},
			config: {shieldedInstanceConfig: {enableIntegrityMonitoring: false}, metadata: {disable-legacy-endpoints: "false"}}`,
		"a drain setting":   "nodeDrainConfig: {respectPdbDuringNodePoolDeletion: true}",
		"its own pod range": "networkConfig: {createPodRange: true, podIpv4CidrBlock: /20}, maxPodsConstraint: {maxPodsPerNode: 32}",
		"its own zones":     in("f") + ", config: {imageType: UBUNTU_CONTAINERD, diskSizeGb: 50, diskType: pd-ssd, linuxNodeConfig: {cgroupMode: CGROUP_MODE_V1}}",
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, floor("1.33"), "cluster: {releaseChannel: {channel: UNSPECIFIED}}", pools("name: web, "+settings))
			c.Do(http.MethodPut, clusterPath, `{"update": {"desiredMasterVersion": "1.34"}}`)
			c.share()
			old := c.pool("web")
			c.Apply(spot, replace)
			c.wantSuccessor(old, 1, "config.spot")
			c.unchanged(manifest(pools("name: web, " + settings)))
		})
	}
}

func TestASuccessorGetsGKEsEntriesForItsOwnMachine(t *testing.T) {
	c := start(t, pools("name: web, config: {machineType: n1-standard-4, accelerators: [{acceleratorType: nvidia-tesla-t4, acceleratorCount: 1}]}"))
	c.Apply(manifest(pools("name: web, config: {accelerators: []}")), replace)
	same(t, "taints", taints(c.pool("web")), nil)
}

func TestANewPodRangeIsCreatedOnce(t *testing.T) {
	c := start(t, web)
	c.Apply(manifest(pools("name: web, networkConfig: {createPodRange: true, podRange: more, podIpv4CidrBlock: 172.20.0.0/16}")), replace)
	c.wantPools("web")
}

func TestAReplacementThatGivesUpNodesNeedsThatConsentToo(t *testing.T) {
	c := start(t, pools("name: web, nodeCount: 5"))
	c.share()
	next := manifest(pools("name: web, nodeCount: 2, config: {spot: true, machineType: e2-standard-8}"))
	c.refused(next, []string{replace}, "nodeCount", disrupt)
	c.BeforeWrite("/web", func() { same(t, "the stand-in's sizes", c.sizes(standIn), []int{5, 5, 5}) })
	c.Apply(next, replace, disrupt)
	same(t, "sizes", c.sizes("web"), []int{2, 2, 2})

	// The new nodes are made with the new machine, so none is recreated.
	c.Apply(manifest(pools("name: web, nodeCount: 3, config: {spot: false, machineType: e2-standard-2}")), replace)
	same(t, "sizes", c.sizes("web"), []int{3, 3, 3})
}

func TestADeclaredTargetPoolKeepsItsMembersThroughAnInterruptedReplacement(t *testing.T) {
	const balancer = "targetPools: [{name: lb, nodePools: [web], exclusive: [nodePools]}]"
	c := start(t, balancer, web)
	next := manifest(balancer, pools("name: web, config: {spot: true}"))
	c.strand(next)
	c.BeforeWrite(standIn, func() {
		same(t, "instances of both pools", len(tree.As[[]any](c.Get(targetPoolsPath+"/lb"), "instances")), 6)
	})
	c.Apply(next, replace)
	c.wantPools("web")
	same(t, "instances", len(tree.As[[]any](c.Get(targetPoolsPath+"/lb"), "instances")), 3)
}

func TestAStockoutOfTheStandInLeavesTheOldPoolUntouched(t *testing.T) {
	c := start(t, web)
	c.share()
	old := c.pool("web")
	c.stockout(0)
	c.Update(spot, "--yes", replace).Want(1, "GCE_STOCKOUT", "the old pool is untouched")
	c.wantCalls("create " + standIn)
	same(t, "the old pool", c.pool("web"), old)

	c.Intercept(c.guard(1))
	c.Apply(spot, replace)
	c.wantSuccessor(old, 1, "config.spot")
}

func TestAReplacementIsCalledOffByRevertingTheManifest(t *testing.T) {
	c := start(t, web)
	c.stockout(0)
	c.Update(spot, "--yes", replace).Want(1)
	c.refused(manifest(web), nil, "only the stand-in goes", replace)
	c.Apply(manifest(web), replace)
	c.wantCalls("delete " + standIn)
}

func TestAfterAStockoutOfTheSuccessorTheStandInCarriesTheLoad(t *testing.T) {
	c := start(t, pools(autoscaled))
	c.share()
	c.scale("web", 4, 4, 4)
	old := c.pool("web")
	c.Intercept(c.guard(4))
	c.stockout(1)
	c.Update(spot, "--yes", replace).Want(1, "GCE_STOCKOUT", "carries the load")
	if !c.serving(standIn, 4) {
		t.Fatalf("the stand-in is not serving: %v", c.pool(standIn))
	}
	c.refused(spot, nil, "GCE_STOCKOUT", replace)
	c.Apply(spot, replace)
	c.wantSuccessor(old, 4, "config.spot")
}

func TestAPoolInErrorIsReplacedWithConsent(t *testing.T) {
	c := start(t, pools("name: web, initialNodeCount: 2"))
	c.share()
	old := c.pool("web")
	c.breakDown(clusterID+"/nodePools/web", "the nodes did not register")
	c.refused(manifest(web), nil, "the nodes did not register")
	c.Intercept(c.guard(2))
	c.Apply(manifest(web), replace)
	c.wantSuccessor(old, 2)
}

func TestAStandInThatFailsBeforeTheOldPoolGoesStopsTheReplacement(t *testing.T) {
	c := start(t, web)
	c.share()
	c.BeforeWrite("/setTargetPools", func() { c.breakDown(clusterID+"/nodePools/"+standIn, "the nodes went away") })
	c.Update(spot, "--yes", replace).Want(1, "the nodes went away", `"web" stays`)
	if !c.serving("web", 1) {
		t.Errorf("the old pool is not serving: %v", c.pool("web"))
	}
}

func TestASuccessorThatFailsBeforeTheStandInGoesKeepsTheStandIn(t *testing.T) {
	c := start(t, web)
	c.BeforeWrite(standIn, func() { c.breakDown(clusterID+"/nodePools/web", "the nodes went away") })
	c.Update(spot, "--yes", replace).Want(1, "the nodes went away", standIn+`" stays`)
	c.wantPools("web", standIn)
}

func TestABrokenPoolThatAnotherRunHasReplacedIsNotDeletedAgain(t *testing.T) {
	c := start(t, web)
	c.share()
	c.breakDown(clusterID+"/nodePools/web", "the nodes did not register")
	c.BeforeWrite("/setTargetPools", func() {
		c.Do(http.MethodDelete, poolPath("web"), nil)
		c.Do(http.MethodPost, clusterPath+"/nodePools", `{"nodePool": {"name": "web", "initialNodeCount": 1}}`)
	})
	c.Update(manifest(web), "--yes", replace).Want(1, "no longer in the state ERROR")
	c.wantCalls("create "+standIn, "setTargetPools")
	c.Apply(manifest(web), replace)
	c.wantPools("web")
}

func TestASavedPlanReplacesAPool(t *testing.T) {
	c := start(t, web)
	saved := filepath.Join(t.TempDir(), "plan.json")
	c.Update(spot, "--save-plan", saved).Want(0)
	c.share()
	old := c.pool("web")
	c.Run("update", "cluster", "--plan", saved, "--yes").Want(1, replace)
	c.wantCalls()
	c.Intercept(c.guard(1))
	c.Run("update", "cluster", "--plan", saved, "--yes", replace).Want(0)
	c.wantSuccessor(old, 1, "config.spot")
	c.unchanged(spot)
}

func TestManyPoolsAreReplacedInOneRunOnAFaultyCloud(t *testing.T) {
	t.Parallel()
	names := []string{"a", "b", "c", "d", "e", "f", "g"}
	all := func(settings string) string {
		return pools("name: " + strings.Join(names, settings+"}, {name: ") + settings)
	}
	c := newCloud(t, sandbox.Options{Faults: 0.1, Seed: 1, OperationTime: 10 * time.Millisecond}, all(""))
	c.Apply(manifest(all(", config: {spot: true}")), replace)
	c.imported().Want(0, "name: g").Without("-tmp-") // Unlike the test's own reads, it retries.
}

func TestAReplacementRidesOnAnUpgradeAndAMoveOfItsCluster(t *testing.T) {
	c := start(t, floor("1.33"), "cluster: {"+in("ab")+"}", pools("name: web, config: {labels: {dropped: x}}"))
	c.Apply(manifest(floor("1.34"), "cluster: {"+in("bc")+"}", pools(poolAt("1.34")+", config: {spot: true}")), replace, disrupt)
	c.wantPools("web")
	same(t, "zones", sorted(c.pool("web"), "locations"), zones("bc"))
	same(t, "labels", at(c.pool("web"), "config.labels"), nil)
	for _, r := range c.Writes() {
		if call(r) == "update web nodeVersion" {
			t.Error("the nodes are upgraded as well as replaced")
		}
	}
}

func TestAReplacementsOwnStepsAreNoConflictButAnothersChangeIs(t *testing.T) {
	c := start(t, web)
	c.share()
	c.Apply(spot, replace, "--on-conflict=fail")

	c.BeforeWrite("/nodePools", func() { c.Do(http.MethodPut, poolPath("web"), `{"machineType": "e2-small"}`) })
	c.Update(manifest(pools("name: web, config: {spot: false, machineType: e2-standard-8}")), "--yes", replace).Want(3, "config.machineType", "e2-small")
	same(t, "the old pool's machine", at(c.pool("web"), "config.machineType"), any("e2-small"))
}

func TestAnOldStandInCatchesUpBeforeTheOldPoolGoes(t *testing.T) {
	c := start(t, web)
	c.stall(spot)
	c.share()
	c.scale("web", 6, 6, 6)
	old := c.pool("web")
	c.Intercept(c.guard(6))
	c.Apply(spot, replace)
	c.wantSuccessor(old, 6, "config.spot")
}

func TestAnOldStandInGetsTheZonesAndLimitsThatThePoolHasGained(t *testing.T) {
	c := start(t, pools(autoscaled+", "+in("a")))
	c.stall(spot)
	c.Do(http.MethodPut, poolPath("web"), tree.Tree{"locations": zones("ab")})
	c.Do(http.MethodPost, poolPath("web")+":setAutoscaling", `{"autoscaling": {"enabled": true, "maxNodeCount": 50}}`)
	c.BeforeWrite("/web", func() {
		same(t, "the stand-in's zones", sorted(c.pool(standIn), "locations"), zones("ab"))
		same(t, "the stand-in's maximum", at(c.pool(standIn), "autoscaling.maxNodeCount"), any(50.0))
	})
	c.Apply(spot, replace)
}

func TestWhatOthersChangeWhileTheStandInComesUpSurvives(t *testing.T) {
	c := start(t, pools("name: web, config: {labels: {tier: web}}"))
	c.BeforeWrite("/nodePools", func() {
		c.Do(http.MethodPut, poolPath("web"), `{"labels": {"labels": {"tier": "hotfix", "late": "yes"}}}`)
	})
	c.Update(manifest(pools("name: web, config: {spot: true, labels: {tier: web}}")), "--yes", replace).Want(0)
	same(t, "labels", at(c.pool("web"), "config.labels"), any(tree.Tree{"tier": "hotfix", "late": "yes"}))
}

func TestSomeoneElsesPoolIsNeverTakenForTheStandIn(t *testing.T) {
	c := start(t, web)
	theirs := func() {
		c.Do(http.MethodPost, clusterPath+"/nodePools", tree.Tree{"nodePool": tree.Tree{"name": standIn}})
	}
	c.BeforeWrite("/nodePools", theirs)
	c.Update(spot, "--yes", replace).Want(1, "without the node label")
	c.wantCalls("create " + standIn)
	c.refused(spot, []string{replace}, standIn, "without the node label")
	c.unchanged(manifest(web))
}

func TestAnImportLeavesOutAStandInAndFinishesItsReplacement(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(cloud, string){"beside the pool": cloud.stall, "alone": cloud.strand} {
		t.Run(name, func(t *testing.T) {
			c := start(t, pools("name: web, nodeCount: 2"))
			interrupt(c, spot)
			result := c.imported().Want(0, "is unfinished", "name: web", "nodeCount: 2")
			if strings.Contains(result.Stdout, standIn) || strings.Contains(result.Stdout, standin.Label) {
				t.Errorf("the stand-in is exported:\n%s", result)
			}
			c.State = t.TempDir()
			c.Apply(result.Stdout, replace)
			c.wantPools("web")
		})
	}
}

func TestAStandInStaysOrGoesWithAPoolThatLeftTheManifest(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(cloud, string){"beside the pool": cloud.stall, "alone": cloud.strand} {
		t.Run(name, func(t *testing.T) {
			c := start(t, pools("name: a", "name: web"))
			interrupt(c, manifest(pools("name: a", "name: web, config: {spot: true}")))
			rest := manifest(pools("name: a"))
			c.Requests()
			c.Update(rest, "--yes", replace).Want(0, standIn, "--prune")

			// With no record, nothing is this manager's to delete, but the stand-in is still pointed out.
			c.Update(rest, "--yes", "--prune", "--state", t.TempDir()).Want(0, standIn)
			c.wantCalls()

			c.Apply(rest, "--prune")
			c.wantPools("a")
		})
	}
}

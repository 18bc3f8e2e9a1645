package gke_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/pkg/tree"
)

const authorized = "controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig"

var web = pools("name: web")

func TestTheOrderOfComponentsIsNoDifference(t *testing.T) {
	monitoring := func(components string) string {
		return "cluster: {monitoringConfig: {componentConfig: {enableComponents: [" + components + "]}}}"
	}
	c := start(t, monitoring("SYSTEM_COMPONENTS, HPA, POD"), web)
	c.unchanged(manifest(monitoring("POD, SYSTEM_COMPONENTS, HPA"), web))
	c.Apply(manifest(monitoring("POD, SYSTEM_COMPONENTS, HPA, STORAGE"), web)).Want(0, "STORAGE")
	c.wantCalls("update prod desiredMonitoringConfig")
}

func TestACreateOnlyFieldOfAClusterIsRefusedWhateverTheConsent(t *testing.T) {
	c := start(t, web)
	next := manifest("cluster: {description: new, enableKubernetesAlpha: true, resourceLabels: {a: b}}", web)
	c.Update(next).Want(1, "description can be set only at creation", "enableKubernetesAlpha can be set only at creation", "leave it out")
	c.refused(next, []string{replace, disrupt, "--prune"}, "description", "never replaces a cluster")
}

func TestAClusterIsCreatedWithItsOwnPoolsAndNoDefaultOne(t *testing.T) {
	c := start(t)
	spec := manifest("serviceAccounts: [{name: prod-nodes}]", pools("name: web, config: {serviceAccount: prod-nodes}"))
	c.Apply(spec)
	var created tree.Tree
	for _, r := range c.Writes() {
		if call(r) == "create prod" {
			created = tree.As[tree.Tree](r.JSON(), "cluster")
		} else if strings.Contains(r.Path, "/clusters/") {
			t.Errorf("one more write: %s", r)
		}
	}
	// Either field would make a pool that runs as the default Compute account, which may be disabled.
	if created["nodeConfig"] != nil || created["initialNodeCount"] != nil {
		t.Errorf("the request asks for a default pool: %v", created)
	}
	c.wantPools("web")
	same(t, "account", at(c.pool("web"), "config.serviceAccount"), any("prod-nodes@demo-project.iam.gserviceaccount.com"))

	if c.Get(clusterPath)["nodeConfig"] == nil {
		t.Fatal("the live cluster does not mirror its first pool")
	}
	c.unchanged(c.imported().Without("nodeConfig:").Stdout)
	c.refused(manifest("cluster: {nodeConfig: {machineType: e2-small}}"), nil, "nodeConfig", "spec.nodePools")
}

func TestWhatCreationIgnoresIsSetInTheSameRun(t *testing.T) {
	c := start(t)
	c.Apply(manifest("cluster: {addonsConfig: {gcePersistentDiskCsiDriverConfig: {enabled: false}}}", web))
	c.wantCalls("create prod", "update prod desiredAddonsConfig")
	same(t, "the driver", at(c.Get(clusterPath), "addonsConfig.gcePersistentDiskCsiDriverConfig.enabled"), nil)
}

func TestOldAndNewSpellingsAreOneSetting(t *testing.T) {
	const components = "loggingConfig: {componentConfig: {enableComponents: [SYSTEM_COMPONENTS]}}"
	spec := "cluster: {clusterIpv4Cidr: 10.96.0.0/14, ipAllocationPolicy: {clusterIpv4CidrBlock: 10.96.0.0/14}, loggingService: logging.googleapis.com/kubernetes, " + components + "}"
	c := start(t, spec, web)
	c.unchanged(manifest(spec, web))
	c.unchanged(manifest("cluster: {clusterIpv4Cidr: 10.96.0.0/14, loggingService: logging.googleapis.com/kubernetes}", web))
	c.unchanged(c.imported().Want(0, "clusterIpv4CidrBlock:", "loggingConfig:").Without("clusterIpv4Cidr:", "loggingService").Stdout)

	c.refused(manifest("cluster: {clusterIpv4Cidr: 10.0.0.0/14, ipAllocationPolicy: {clusterIpv4CidrBlock: 10.96.0.0/14}}"), nil,
		"clusterIpv4Cidr", "contradicts ipAllocationPolicy.clusterIpv4CidrBlock")
	c.refused(manifest("cluster: {loggingService: none, "+components+"}"), nil, "loggingService", "contradicts loggingConfig")
}

func TestAServiceSwitchNeverTravelsWithAConfig(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"logging off":    "loggingService: none, monitoringConfig: {managedPrometheusConfig: {enabled: false}}",
		"monitoring off": "monitoringService: none, loggingConfig: {componentConfig: {enableComponents: [SYSTEM_COMPONENTS]}}",
		"monitoring on":  "monitoringService: monitoring.googleapis.com/kubernetes, monitoringConfig: {managedPrometheusConfig: {enabled: false}}",
	} {
		spec := manifest("cluster: {"+settings+"}", web)
		t.Run(name+" at creation", func(t *testing.T) {
			c := start(t)
			c.Apply(spec)
			c.wantCalls("create prod")
		})
		t.Run(name+" by update", func(t *testing.T) { start(t, web).Apply(spec) })
	}
}

func networks(more string) string {
	return "cluster: {masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 192.0.2.0/24}]" + more + "}}"
}

func TestANewClusterEnforcesItsAuthorizedNetworks(t *testing.T) {
	c := start(t, networks(""), web)
	same(t, "enabled", at(c.Get(clusterPath), authorized+".enabled"), any(true))
	c.unchanged(manifest(networks(""), web)).Without("not enforced")
	c.Apply(strings.Replace(manifest(networks(""), web), "192.0.2.0", "198.51.100.0", 1))
	same(t, "enabled", at(c.Get(clusterPath), authorized+".enabled"), any(true))
}

func TestAnOpenClusterIsNotLockedUnaskedAndEveryPlanSaysSo(t *testing.T) {
	c := start(t, web)
	c.Apply(manifest(networks(""), web)).Want(0, "not enforced", "enabled: true")
	same(t, "enabled", at(c.Get(clusterPath), authorized+".enabled"), nil)
	c.unchanged(manifest(networks(""), web)).Want(0, "not enforced")
	c.unchanged(manifest(networks(", enabled: false"), web)).Without("not enforced")
	c.unchanged(c.imported().Want(0, "192.0.2.0/24").Stdout).Without("not enforced")

	c.Apply(manifest(networks(", enabled: true"), web)).Without("not enforced")
	same(t, "enabled", at(c.Get(clusterPath), authorized+".enabled"), any(true))
}

const (
	policyOn  = "networkPolicy: {enabled: true}, addonsConfig: {networkPolicyConfig: {disabled: false}}"
	policyOff = "networkPolicy: {enabled: false}, addonsConfig: {networkPolicyConfig: {disabled: true}}"
)

func TestNetworkPolicyComesAfterItsAddonAndGoesBeforeIt(t *testing.T) {
	c := start(t, web)
	c.refused(manifest("cluster: {networkPolicy: {enabled: true}}", web), []string{disrupt}, "addonsConfig.networkPolicyConfig.disabled: false")
	c.refused(manifest("cluster: {"+policyOn+"}", web), nil, "networkPolicy.enabled", "recreates the nodes of every pool", disrupt)
	c.Apply(manifest("cluster: {"+policyOn+"}", web), disrupt)
	c.wantCalls("update prod desiredAddonsConfig", "setNetworkPolicy prod networkPolicy")

	c.refused(manifest("cluster: {addonsConfig: {networkPolicyConfig: {disabled: true}}}", web), []string{disrupt}, "networkPolicy.enabled: false")
	c.Apply(manifest("cluster: {"+policyOff+"}", web), disrupt)
	c.wantCalls("setNetworkPolicy prod networkPolicy", "update prod desiredAddonsConfig")
}

func TestThePolicyAddonWaitsForNodesThatAMaintenanceWindowHoldsBack(t *testing.T) {
	c := start(t, `cluster: {maintenancePolicy: {window: {dailyMaintenanceWindow: {startTime: "03:00"}}}, `+policyOn+"}", web)
	off := manifest("cluster: {"+policyOff+"}", web)
	c.Update(off, "--yes", disrupt).Want(1, "requires recreation")
	c.Do(http.MethodPut, poolPath("web"), `{"nodeVersion": "-"}`)
	c.Apply(off)
}

func TestAutopilotsPoolsAreLeftAlone(t *testing.T) {
	c := start(t, "cluster: {autopilot: {enabled: true}}")
	c.Apply(manifest("cluster: {autopilot: {enabled: true}, resourceLabels: {a: b}}"), "--prune").Without("default-pool")
	c.wantCalls("setResourceLabels prod resourceLabels")
	c.unchanged(c.imported().Without("nodePools").Stdout)
	c.refused(manifest(web), nil, "an Autopilot cluster makes its own node pools")
	c.refused(manifest(pools("name: default-pool, config: {tags: [a]}")), nil, "GKE provisions this pool itself")
	c.refused(manifest("cluster: {autopilot: {enabled: false}}"), []string{replace}, "autopilot.enabled can be set only at creation")
}

func TestAClusterInErrorFailsTheRunAndIsNeverReplaced(t *testing.T) {
	c := start(t)
	c.stockout(0)
	c.Update(manifest(web), "--yes").Want(1, "GCE_STOCKOUT")
	c.Update(manifest(web)).Want(1, "GCE_STOCKOUT").Without("No changes")
	id := c.Get(clusterPath)["id"]
	c.Update(manifest(web), "--yes", replace, "--prune").Want(1, "GCE_STOCKOUT", "delete cluster")
	same(t, "the cluster's id", c.Get(clusterPath)["id"], id)
}

func zones(letters string) (names []string) {
	for _, letter := range letters {
		names = append(names, "us-central1-"+string(letter))
	}
	return names
}

func in(letters string) string { return "locations: [" + strings.Join(zones(letters), ", ") + "]" }

func TestAClustersLocationsMoveEveryPoolAndDeclaredOnesAreRestored(t *testing.T) {
	declared := pools("name: web, nodeCount: 2", "name: pinned, "+in("a"))
	c := start(t, "cluster: {"+in("ab")+"}", declared)
	c.Do(http.MethodPost, clusterPath+"/nodePools", `{"nodePool": {"name": "theirs", "locations": ["us-central1-b"]}}`)
	next := manifest("cluster: {"+in("bc")+"}", declared)
	c.Update(next).Want(0, "moves every pool", "given its declared zones afterwards", `"theirs" has zones of its own`).Without("outside gkeup")
	c.refused(next, nil, "locations", "removes the nodes in us-central1-a", disrupt)

	c.Apply(next, disrupt)
	c.wantCalls("update prod desiredLocations", "update pinned locations")
	for name, want := range map[string]string{"web": "bc", "pinned": "a", "theirs": "bc"} {
		same(t, name, sorted(c.pool(name), "locations"), zones(want))
	}
	same(t, "sizes", c.sizes("web"), []int{2, 2})
}

func TestZonesAreAddedFreelyAndTakenWithConsent(t *testing.T) {
	c := start(t, "cluster: {"+in("a")+"}", web)
	c.Apply(manifest("cluster: {"+in("ab")+"}", web))
	c.Apply(manifest(pools("name: web, " + in("abc"))))
	c.refused(manifest(pools("name: web, "+in("a"))), nil, "removes the nodes in us-central1-b, us-central1-c", disrupt)
	// The cluster only gains a zone, but the pool is not given back the one that it has on its own.
	c.refused(manifest("cluster: {"+in("abf")+"}", web), nil, "removes the nodes in us-central1-c", disrupt)
}

func TestAnObjectOfNullsLeavesGKEsDefault(t *testing.T) {
	c := start(t, "cluster: {shieldedNodes: {enabled: null}, loggingConfig: {componentConfig: {enableComponents: }}}", web)
	same(t, "shielded nodes", at(c.Get(clusterPath), "shieldedNodes.enabled"), any(true))
	same(t, "logging", at(c.Get(clusterPath), "loggingService"), any("logging.googleapis.com/kubernetes"))
}

func TestAutopilotInAZoneIsRefusedBeforeAnyWrite(t *testing.T) {
	zonal := strings.Replace(manifest("cluster: {autopilot: {enabled: true}}", "networks: [{name: n}]"), "us-central1", "us-central1-a", 1)
	start(t).refused(zonal, nil, "autopilot.enabled: an Autopilot cluster is regional: set spec.location to us-central1")
}

func TestOnlyAnUpdatableFieldThatLeftTheManifestComesWithAdvice(t *testing.T) {
	c := start(t, "cluster: {ipAllocationPolicy: {useIpAliases: true}, verticalPodAutoscaling: {enabled: true}}", web)
	c.unchanged(manifest(web)).Want(0,
		"ipAllocationPolicy.useIpAliases left the manifest and stays as it is in the cloud\n",
		"verticalPodAutoscaling.enabled left the manifest and stays true in the cloud; set it to false")
}

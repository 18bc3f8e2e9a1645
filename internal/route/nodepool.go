package route

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

var (
	updatePool = &call{method: "nodePools.update", guard: "etag"}
	// nodePools.setAutoscaling has no guard, so the limits travel with the cluster's etag.
	updatePoolByCluster = &call{method: "clusters.update", envelope: "update", guard: "etag", onCluster: true}
	setManagement       = &call{method: "nodePools.setManagement"}
	setSize             = &call{method: "nodePools.setSize"}
)

var errNoCluster = errors.New("the pool's cluster has not been read")

// regularPoolRows is the regular rule: foo and config.foo are updated by the
// field foo of nodePools.update. Until more is known, that recreates the nodes.
func regularPoolRows() []row {
	var rows []row
	for _, prefix := range []string{"", "config."} {
		for _, name := range children(schema.NodePool, prefix) {
			if slices.Contains(poolUpdateFields, name) {
				rows = append(rows, row{path: prefix + name, call: updatePool, field: name, effect: plan.RecreatesNodes, stage: late})
			}
		}
	}
	return rows
}

func poolRows() []row {
	u := updatePool
	rolling := func(r row) row {
		r.call, r.effect, r.stage = u, plan.RecreatesNodes, late
		return r
	}
	return slices.Concat(regularPoolRows(), []row{
		// These govern how the later steps replace and drain nodes.
		{path: "upgradeSettings", call: u, field: "upgradeSettings", stage: first},
		{path: "nodeDrainConfig", call: u, field: "nodeDrainConfig", stage: first},
		{path: "management", call: setManagement, field: "management", stage: first},
		{path: "autoscaling", call: updatePoolByCluster, field: "desiredNodePoolAutoscaling", stage: early, steps: autoscalingSteps},
		{path: "config.labels", call: u, field: "labels.labels"},
		{path: "config.tags", call: u, field: "tags.tags"},
		{path: "config.taints", call: u, field: "taints.taints"},
		{path: "config.taintConfig", call: u, field: "taintConfig"},
		{path: "config.resourceManagerTags", call: u, field: "resourceManagerTags"},
		// In a request with locations, other changes would reach only the new nodes.
		{path: "locations", call: u, field: "locations", effect: plan.RemovesNodes, steps: poolLocationSteps, note: "Adding zones is in place."},
		{path: "nodeCount", call: setSize, field: "nodeCount", effect: plan.RemovesNodes, steps: sizeSteps,
			note: "Per zone, for a pool that is not autoscaled. Growing is in place."},
		{path: "maintenancePolicy", call: u, field: "maintenancePolicy", stage: last},

		rolling(row{path: poolVersion, field: "nodeVersion", steps: nodeVersionSteps, note: "A floor. Nodes never pass the control plane, and never move down."}),
		rolling(row{path: "config.resourceLabels", field: "resourceLabels.labels"}),
		rolling(row{path: "networkConfig", field: "nodeNetworkConfig"}),
		rolling(row{path: "config.nodeImageConfig", field: "image", steps: imageSteps, oneWay: staysSet, note: notCleared}),
		rolling(row{path: "config.consolidationDelay", field: "consolidationDelay", oneWay: staysSet, note: notCleared}),
		rolling(row{path: "config.maxRunDuration", field: "maxRunDuration", oneWay: staysSet, note: notCleared}),
		rolling(row{path: "config.accelerators", field: "accelerators", oneWay: staysSet, note: notCleared}),
		// The only mixes that are known to work in one request, and so to recreate the nodes once.
		rolling(row{path: "config.machineType", field: "machineType", group: "machine", steps: machineSteps}),
		rolling(row{path: "config.diskType", field: "diskType", group: "machine", steps: machineSteps}),
		rolling(row{path: "config.diskSizeGb", field: "diskSizeGb", group: "machine", steps: machineSteps}),
		rolling(row{path: "config.bootDisk", field: "bootDisk", group: "machine", steps: machineSteps}),
		rolling(row{path: "config.storagePools", field: "storagePools", group: "machine", steps: machineSteps, oneWay: staysSet, note: notCleared}),
		rolling(row{path: "config.kubeletConfig", field: "kubeletConfig", group: "system"}),
		rolling(row{path: "config.linuxNodeConfig", field: "linuxNodeConfig", group: "system"}),
	},
		[]row{{path: schema.RenamedFrom, note: "With --allow-replace, this pool starts as a copy of the one named, which then goes."}},
		fixed("", "name initialNodeCount maxPodsConstraint placementPolicy bestEffortProvisioning autopilotConfig"),
		fixed("networkConfig.", `createPodRange podRange podIpv4CidrBlock network subnetwork acceleratorNetworkProfile
			additionalNodeNetworkConfigs additionalPodNetworkConfigs podCidrOverprovisionConfig`),
		fixed("config.", `advancedMachineFeatures bootDiskKmsKey enableConfidentialStorage ephemeralStorageLocalSsdConfig gpuDirectConfig
			localNvmeSsdBlockConfig localSsdCount localSsdEncryptionMode metadata minCpuPlatform nodeGroup oauthScopes preemptible
			reservationAffinity sandboxConfig secondaryBootDiskUpdateStrategy secondaryBootDisks serviceAccount shieldedInstanceConfig
			soleTenantConfig spot`),
	)
}

const notCleared = "Can be changed, but not cleared."

func autoscalingSteps(b *batch) ([]Request, error) {
	if b.Cluster == nil {
		return nil, errNoCluster
	}
	if err := checkLimits(b.after); err != nil {
		return nil, err
	}
	r := b.whole()
	b.put(r, "desiredNodePoolId", path.Base(b.id))
	return []Request{r}, nil
}

// checkLimits refuses a minimum above its maximum. A manifest may declare only one of them, so its own check cannot tell.
func checkLimits(pool tree.Tree) error {
	limits := tree.As[tree.Tree](pool, "autoscaling")
	for _, pair := range [][2]string{{"minNodeCount", "maxNodeCount"}, {"totalMinNodeCount", "totalMaxNodeCount"}} {
		if least, most := tree.As[float64](limits, pair[0]), tree.As[float64](limits, pair[1]); limits["enabled"] == true && least > most {
			return refuse("autoscaling."+pair[0], "%v would be above %s, at %v; declare both limits", least, pair[1], most)
		}
	}
	return nil
}

func poolLocationSteps(b *batch) ([]Request, error) {
	want := tree.List[string](b.after, "locations")
	if len(want) == 0 {
		return nil, refuse("locations", noZones)
	}
	return []Request{zoneRequest(b, tree.List[string](b.live, "locations"), want)}, nil
}

func sizeSteps(b *batch) ([]Request, error) {
	if tree.As[bool](b.after, "autoscaling", "enabled") {
		return nil, refuse("nodeCount", "an autoscaled pool is never resized; leave the field out, or declare autoscaling.enabled: false")
	}
	have, known := b.live["nodeCount"].(float64)
	if !known {
		have, _ = b.changes[0].Before.(float64)
	}
	want, _ := b.changes[0].After.(float64)
	r := b.sending(want, b.changes)
	r.Detail = fmt.Sprintf("goes from %v to %v nodes a zone", have, want)
	if want < have {
		r.Effect = plan.RemovesNodes
	}
	return []Request{r}, nil
}

// Resize returns the request that gives each zone of a pool a size, autoscaled or not.
func Resize(id string, size int) Request {
	return Request{
		Step:   plan.Step{Method: setSize.method, Guard: plan.Unguarded, Effect: plan.InPlace, Detail: fmt.Sprintf("goes to %d nodes a zone", size)},
		Call:   gcp.Call{Method: setSize.method, Name: id, Body: tree.Tree{"nodeCount": float64(size)}},
		Reread: true,
	}
}

// imageSteps sends a custom image with its project, which the request has side by side.
func imageSteps(b *batch) ([]Request, error) {
	r := b.request(updatePool, b.changes)
	for _, name := range []string{"image", "imageProject"} {
		b.put(r, name, b.value(b.after, "config.nodeImageConfig."+name))
	}
	return []Request{r}, nil
}

// machineSteps sends the disk's type and size in one spelling each, as Google's own clients do.
func machineSteps(b *batch) ([]Request, error) {
	r := b.whole()
	body := r.Call.Body
	if size, ok := body["diskSizeGb"].(float64); ok {
		body["diskSizeGb"] = strconv.FormatFloat(size, 'f', 0, 64) // A number in the pool, but an int64 here.
		tree.Delete(body, "bootDisk", "sizeGb")
	}
	if body["diskType"] != nil {
		tree.Delete(body, "bootDisk", "diskType")
	}
	return []Request{r}, nil
}

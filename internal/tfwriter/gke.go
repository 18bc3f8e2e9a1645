package tfwriter

import (
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

func (r *resource) prepareCluster(values tree.Tree) {
	delete(values, schema.DeletionProtection) // The provider has an argument of its own, which is always written.
	floor, initial := tree.As[string](values, "kubernetesVersion"), tree.As[string](values, "initialClusterVersion")
	if r.exists || floor != "" && initial != "latest" && !diff.Satisfies(initial, floor) {
		delete(values, "initialClusterVersion")
	}
	// The provider wants a zonal cluster's own zone left out.
	if zones, ok := values["locations"].([]any); ok {
		values["locations"] = slices.DeleteFunc(zones, func(zone any) bool { return zone == segment(r.ID, "locations") })
	}
	if !r.exists {
		// As when gkeup creates the cluster, a list of networks is meant to be enforced.
		networks := tree.As[tree.Tree](values, "controlPlaneEndpointsConfig", "ipEndpointsConfig", "authorizedNetworksConfig")
		if networks["enabled"] == nil && len(tree.As[[]any](networks, "cidrBlocks")) > 0 {
			networks["enabled"] = true
		}
		return
	}
	if r.Settings["network"] == nil && values["network"] == "projects/"+segment(r.ID, "projects")+"/global/networks/default" {
		delete(values, "network")
	}
	// Unlike other empty objects, the provider reads these as no block.
	for _, key := range []string{"maintenancePolicy", "userManagedKeysConfig", "binaryAuthorization"} {
		if len(tree.As[tree.Tree](values, key)) == 0 {
			delete(values, key)
		}
	}
}

func (r *resource) finishCluster() {
	b := r.body
	b.set("deletion_protection", r.DeletionProtection)
	for _, row := range exclusions {
		if first := b.get(row[0]); first.value != nil && !first.idle {
			for _, excluded := range row[1:] {
				r.refuse("beside "+row[0], b.remove(excluded)...)
			}
		}
	}
	for _, policy := range b.children["maintenance_policy"] {
		r.finishMaintenancePolicy(policy)
	}
	if b.get("networking_mode").value == "ROUTES" {
		r.refuse("in a cluster with routes", b.remove("ip_allocation_policy")...)
	} else if b.children["ip_allocation_policy"] != nil {
		r.refuse("beside ipAllocationPolicy", b.remove("cluster_ipv4_cidr")...)
	}
	if b.get("enable_autopilot").value == true {
		return
	}
	// The provider takes even false for a conflict with what a Standard cluster needs.
	b.remove("enable_autopilot")

	// Were these ever to change on an existing cluster, the provider would
	// replace it, or delete whichever pool is named default-pool by then.
	const reason = "they only serve the cluster's creation"
	r.ignored["initial_node_count"], r.ignored["node_config"] = reason, reason
	if r.exists {
		return
	}
	r.ignored["remove_default_node_pool"] = reason
	b.set("initial_node_count", 1.0)
	b.set("remove_default_node_pool", true)
	// The throwaway pool must start even where the default Compute account is disabled.
	for _, pool := range r.layout.resources {
		account := tree.As[string](pool.Settings, "config", "serviceAccount")
		if pool.Kind == schema.NodePool && strings.HasPrefix(pool.ID, r.ID+"/") && account != "" {
			b.set("node_config.service_account", r.reference(schema.ServiceAccount, account, b.spec))
			break
		}
	}
}

func (r *resource) finishMaintenancePolicy(policy *block) {
	if policy.children["daily_maintenance_window"] == nil && policy.children["recurring_window"] == nil {
		r.refuse("without a daily or recurring window", r.body.remove("maintenance_policy")...)
		r.leaveAlone(policy.spec)
	}
	for _, exclusion := range policy.children["maintenance_exclusion"] {
		// GKE works out the end of such an exclusion, and the provider does not read it.
		if r.exists && exclusion.get("exclusion_options.end_time_behavior").value != nil {
			exclusion.remove("end_time")
		}
	}
}

func (r *resource) prepareNodePool(values tree.Tree) {
	// The provider takes only one of the two counts, and would resize an autoscaled pool to its node_count.
	delete(values, "initialNodeCount")
	delete(values, schema.RenamedFrom)
	if tree.As[bool](values, "autoscaling", "enabled") {
		delete(values, "nodeCount")
	}
	if r.exists && tree.As[bool](values, "networkConfig", "createPodRange") {
		r.ignored["network_config[0].create_pod_range"] = neverReturned
	}
}

func (r *resource) finishNodePool() {
	b := r.body
	if creation, err := route.Create(r.Kind, r.ID, r.Settings, nil); err == nil && !r.exists && b.get("node_count").value == nil {
		b.set("initial_node_count", tree.Get(creation.Call.Body, "nodePool", "initialNodeCount"))
		r.ignored["initial_node_count"] = "a resize changes it, which would replace the pool"
	}
	if b.get("version").value != nil && !r.changes("version") {
		r.ignored["version"] = "it is a floor, and GKE upgrades the pool"
	}
	if config, _ := b.find("node_config.taint"); r.exists && config.children["taint"] != nil && !r.changes("config.taints") {
		r.ignored["node_config[0].taint"] = "the provider imports no taints, and would write them again without GKE's own"
	}
	// GKE adds this key, and any difference in metadata replaces the pool.
	if metadata, ok := b.get("node_config.metadata").value.(tree.Tree); ok && !r.exists && metadata["disable-legacy-endpoints"] == nil {
		metadata["disable-legacy-endpoints"] = "true"
	}
	// With this block the provider always sends the flag, so the cluster's default would not apply.
	if !r.exists && b.children["network_config"] != nil && b.get("network_config.enable_private_nodes").value == nil {
		cluster := r.cluster(path.Dir(path.Dir(r.ID)))
		b.set("network_config.enable_private_nodes", expression("anytrue("+cluster+".private_cluster_config[*].enable_private_nodes)"))
	}
}

// cluster returns the address under which a cluster's attributes are found: its resource, or else a data source.
func (r *resource) cluster(id string) string {
	other := r.layout.byKey[id]
	if other == nil {
		return "data." + r.layout.lookUp(id).address()
	}
	r.referred = append(r.referred, other)
	return other.address()
}

package export

import (
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

func drop(t tree.Tree, dotted string) { tree.Delete(t, strings.Split(dotted, ".")...) }

func text(t tree.Tree, dotted string) string {
	return tree.As[string](t, strings.Split(dotted, ".")...)
}

// isMadeByGKE reports whether GKE named a range or a subnetwork, for one cluster alone.
func isMadeByGKE(reference string) bool {
	name := path.Base(reference)
	return schema.Of(schema.Subnetwork).Fields["secondaryIpRanges"].Injected(name) ||
		strings.HasPrefix(name, "gke-") && strings.HasSuffix(name, "-pe-subnet")
}

func clusterSettings(live tree.Tree) tree.Tree {
	c := diff.Settings(schema.Cluster, live)
	if tree.As[bool](c, "autopilot", "enabled") {
		for _, field := range autopilotFields {
			drop(c, field)
		}
	}
	// A cluster on no channel has to say so, or its like would join one.
	if c["releaseChannel"] == nil {
		c["releaseChannel"] = tree.Tree{}
	}
	diff.DropServices(c)
	// A range is given by name if it was there before the cluster, and by its addresses if GKE is to make it.
	policy := tree.As[tree.Tree](c, "ipAllocationPolicy")
	for _, use := range []string{"cluster", "services"} {
		if name := text(policy, use+"SecondaryRangeName"); name == "" || isMadeByGKE(name) {
			delete(policy, use+"SecondaryRangeName")
		} else {
			delete(policy, use+"Ipv4CidrBlock")
		}
	}
	if block := policy["clusterIpv4CidrBlock"]; block != nil && policy["useRoutes"] == true {
		c["clusterIpv4Cidr"] = block
		delete(policy, "clusterIpv4CidrBlock")
	}
	if isMadeByGKE(text(c, ipEndpoints+"privateEndpointSubnetwork")) {
		drop(c, ipEndpoints+"privateEndpointSubnetwork")
	}
	sortLocations(c)
	defaults := clusterDefaults()
	// Networks that are listed but not enforced have to say so, or the cluster's like would enforce them.
	if diff.Get(schema.Cluster, c, ipEndpoints+"authorizedNetworksConfig.cidrBlocks") != nil {
		defaults[ipEndpoints+"authorizedNetworksConfig"] = sometimes(tree.Tree{"enabled": true, "gcpPublicCidrsAccessEnabled": true})
	}
	defaults["locations"] = usually(tree.ListOf(text(live, "location")))
	if tree.As[bool](c, "autoscaling", "enableNodeAutoprovisioning") {
		delete(defaults, provisioning+"oauthScopes") // With provisioning on, GKE has been seen to choose wider ones.
	}
	return shorten(schema.Cluster, c, defaults)
}

// poolSettings also leaves out what the pool has from its cluster, if that is given.
func poolSettings(live, cluster tree.Tree) tree.Tree {
	p := diff.Settings(schema.NodePool, live)
	// GKE reports its own image for the pool's version, which must not be pinned.
	if project := text(p, "config.nodeImageConfig.imageProject"); strings.HasPrefix(project, "gke-") || strings.HasSuffix(project, "-gke-cloud") {
		drop(p, "config.nodeImageConfig")
	}
	if version := minor(text(p, "version")); version != minor(text(cluster, "kubernetesVersion")) {
		p["version"] = version
	} else {
		delete(p, "version")
	}
	network := tree.As[tree.Tree](p, "networkConfig")
	podRange := text(network, "podRange")
	inherited := podRange == text(cluster, "ipAllocationPolicy.clusterSecondaryRangeName")
	if inherited || isMadeByGKE(podRange) {
		delete(network, "podRange")
	}
	ownRange := !inherited && isMadeByGKE(podRange) && cluster != nil
	if !ownRange {
		delete(network, "podIpv4CidrBlock")
	}
	sortLocations(p)

	defaults := poolDefaults()
	for field, source := range map[string]string{
		"locations":                        "locations",
		"maxPodsConstraint.maxPodsPerNode": "defaultMaxPodsConstraint.maxPodsPerNode",
		"networkConfig.enablePrivateNodes": "networkConfig.defaultEnablePrivateNodes",
		"networkConfig.network":            "network",
		"networkConfig.subnetwork":         "subnetwork",

		"config.kubeletConfig.insecureKubeletReadonlyPortEnabled": "nodePoolDefaults.nodeConfigDefaults.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled",
	} {
		if v := diff.Get(schema.Cluster, cluster, source); v != nil {
			defaults[field] = usually(v)
		}
	}
	out := shorten(schema.NodePool, p, defaults)
	if ownRange {
		tree.Set(out, true, "networkConfig", "createPodRange")
	}
	// Without it a new pool has no nodes, even if it is autoscaled and has a minimum.
	if count := tree.As[float64](live, "initialNodeCount"); count > 0 {
		out["initialNodeCount"] = count
	}
	return out
}

func sortLocations(t tree.Tree) {
	if zones := tree.List[string](t, "locations"); zones != nil {
		slices.Sort(zones)
		t["locations"] = tree.ListOf(zones...)
	}
}

// minor returns the floor that lets GKE go on patching a version: 1.34 for 1.34.9-gke.1131000.
func minor(version string) string {
	parts := strings.SplitN(version, ".", 3)
	return strings.Join(parts[:min(2, len(parts))], ".")
}

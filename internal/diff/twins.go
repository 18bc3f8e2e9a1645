package diff

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// twin is one setting that the API holds in two places.
type twin struct {
	// canonical is the spelling of plans and claims, and the one that has an update call.
	canonical, second []string
	// convert turns either spelling's value into the other's. It is nil if they are equal.
	convert func(any) any
	// reported marks an output-only second spelling that is more exact than the canonical one.
	reported bool
}

func dotted(path string) []string { return strings.Split(path, ".") }

const ipEndpoints = "controlPlaneEndpointsConfig.ipEndpointsConfig."

var twins = map[string][]twin{
	schema.Cluster: {
		{canonical: dotted("kubernetesVersion"), second: dotted("currentMasterVersion"), reported: true},
		{canonical: dotted("network"), second: dotted("networkConfig.network"), reported: true},
		{canonical: dotted("subnetwork"), second: dotted("networkConfig.subnetwork"), reported: true},
		{canonical: dotted(ipEndpoints + "authorizedNetworksConfig"), second: dotted("masterAuthorizedNetworksConfig")},
		{canonical: dotted(ipEndpoints + "enablePublicEndpoint"), second: dotted("privateClusterConfig.enablePrivateEndpoint"), convert: negate},
		{canonical: dotted(ipEndpoints + "globalAccess"), second: dotted("privateClusterConfig.masterGlobalAccessConfig.enabled")},
		{canonical: dotted(ipEndpoints + "privateEndpointSubnetwork"), second: dotted("privateClusterConfig.privateEndpointSubnetwork")},
		{canonical: dotted("networkConfig.defaultEnablePrivateNodes"), second: dotted("privateClusterConfig.enablePrivateNodes")},
		{canonical: podRange, second: dotted("ipAllocationPolicy.clusterIpv4Cidr")},
		{canonical: podRange, second: routedPodRange},
		{canonical: dotted("ipAllocationPolicy.servicesIpv4CidrBlock"), second: dotted("ipAllocationPolicy.servicesIpv4Cidr")},
		{canonical: dotted("ipAllocationPolicy.nodeIpv4CidrBlock"), second: dotted("ipAllocationPolicy.nodeIpv4Cidr")},
	},
	schema.NodePool: {
		{canonical: dotted("config.diskType"), second: dotted("config.bootDisk.diskType")},
		{canonical: dotted("config.diskSizeGb"), second: dotted("config.bootDisk.sizeGb"), convert: swapNumberAndString},
	},
	schema.Subnetwork: {
		{canonical: dotted("logConfig.enable"), second: dotted("enableFlowLogs")},
	},
}

// The pods' range has a spelling for alias IPs, and the only one that a routes-based cluster takes.
var (
	podRange       = dotted("ipAllocationPolicy.clusterIpv4CidrBlock")
	routedPodRange = dotted("clusterIpv4Cidr")
)

func (t twin) other(v any) any {
	if t.convert == nil {
		return tree.Clone(v)
	}
	return t.convert(v)
}

func negate(v any) any { return v != true }

func swapNumberAndString(v any) any {
	if text, ok := v.(string); ok {
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			return n
		}
		return v
	}
	return decimal(v)
}

// Canonical returns a path in the spelling that Declared gives it.
func Canonical(kind, path string) string {
	steps, err := tree.ParsePath(path)
	if err != nil {
		return path
	}
	f := root(kind)
	for i := range steps {
		steps[i].Bracket = f.Type == schema.List || f == unknown && steps[i].Bracket
		f = child(f, steps[i].Key)
	}
	keys := steps.Keys()
	for _, t := range twins[kind] {
		if !t.reported && hasPrefix(keys, t.second) {
			return append(pathOf(t.canonical), steps[len(t.second):]...).String()
		}
	}
	return steps.String()
}

func hasPrefix(keys, prefix []string) bool {
	return len(keys) >= len(prefix) && slices.Equal(keys[:len(prefix)], prefix)
}

func pathOf(keys []string) tree.Path {
	path := make(tree.Path, len(keys))
	for i, key := range keys {
		path[i].Key = key
	}
	return path
}

// telemetry is a cluster's old switch for logging or monitoring, and the list
// of components that has replaced it. The switch says less, so neither converts to the other.
type telemetry struct {
	service    string
	on         string
	components []string
}

var telemetries = []telemetry{
	{"loggingService", "logging.googleapis.com/kubernetes", dotted("loggingConfig.componentConfig.enableComponents")},
	{"monitoringService", "monitoring.googleapis.com/kubernetes", dotted("monitoringConfig.componentConfig.enableComponents")},
}

// serviceFor returns the value that the switch has for a cluster's components.
func (t telemetry) serviceFor(cluster tree.Tree) string {
	if slices.Contains(tree.List[string](cluster, t.components...), "SYSTEM_COMPONENTS") {
		return t.on
	}
	return "none"
}

// DropServices takes the old switches, IN PLACE, out of a cluster that also has
// loggingConfig or monitoringConfig, since a creation takes no mix of the two.
// A switch that is off becomes an empty list of components. On is the default.
func DropServices(cluster tree.Tree) {
	if !slices.ContainsFunc(telemetries, func(t telemetry) bool { return cluster[t.components[0]] != nil }) {
		return
	}
	for _, t := range telemetries {
		if config := t.components[:2]; cluster[t.service] == "none" && tree.Get(cluster, config...) == nil {
			tree.Set(cluster, tree.Tree{}, config...)
		}
		delete(cluster, t.service)
	}
}

// switched is a field whose off value makes the server drop or refuse some of its siblings.
type switched struct {
	parent []string
	field  string
	off    any
	drops  []string
}

var switches = map[string][]switched{
	schema.Cluster: {{dotted("databaseEncryption"), "state", "DECRYPTED", []string{"keyName"}}},
	schema.NodePool: {{dotted("autoscaling"), "enabled", false,
		[]string{"minNodeCount", "maxNodeCount", "totalMinNodeCount", "totalMaxNodeCount", "locationPolicy"}}},
	// Compute takes the options of a log only while it is on.
	schema.Firewall: {{dotted("logConfig"), "enable", false, []string{"metadata"}}},
	schema.Subnetwork: {{dotted("logConfig"), "enable", false,
		[]string{"aggregationInterval", "filterExpr", "flowSampling", "metadata", "metadataFields"}}},
}

func (s switched) drop(t tree.Tree) {
	if object := tree.As[tree.Tree](t, s.parent...); object[s.field] == s.off {
		for _, name := range s.drops {
			delete(object, name)
		}
	}
}

var protectionLabel = []string{"resourceLabels", schema.ProtectionLabel}

// MarkProtection gives a cluster, IN PLACE, the label of its protection, or takes it away.
func MarkProtection(cluster tree.Tree, protected bool) {
	if protected {
		tree.Set(cluster, "true", protectionLabel...)
	} else {
		tree.Delete(cluster, protectionLabel...)
	}
}

// Live completes a resource IN PLACE with the canonical spelling of what the
// server reports in another, and returns it. It is idempotent, and nil stays nil.
func Live(kind string, resource tree.Tree) tree.Tree {
	for _, t := range twins[kind] {
		if v := tree.Get(resource, t.second...); v != nil && (t.reported || tree.Get(resource, t.canonical...) == nil) {
			tree.Set(resource, t.other(v), t.canonical...)
		}
	}
	if kind != schema.Cluster {
		return resource
	}
	if tree.Get(resource, protectionLabel...) != nil {
		resource[schema.DeletionProtection] = true
	}
	// Pods that have a range and no alias IPs are routed, whether or not the server says so.
	if tree.Get(resource, routedPodRange...) != nil && !tree.As[bool](resource, "ipAllocationPolicy", "useIpAliases") {
		tree.Set(resource, true, "ipAllocationPolicy", "useRoutes")
	}
	return resource
}

// keepInStep makes the other spellings of a changed field agree with it, or drops them.
func keepInStep(kind string, t tree.Tree, changed []string) {
	for _, pair := range twins[kind] {
		if !hasPrefix(changed, pair.canonical) || tree.Get(t, pair.second...) == nil {
			continue
		}
		if v := tree.Get(t, pair.canonical...); v == nil {
			tree.Delete(t, pair.second...)
		} else {
			tree.Set(t, pair.other(v), pair.second...)
		}
	}
	for _, s := range switches[kind] {
		if hasPrefix(changed, s.parent) && changed[len(changed)-1] == s.field {
			s.drop(t)
		}
	}
	if kind != schema.Cluster {
		return
	}
	if changed[0] == schema.DeletionProtection {
		MarkProtection(t, t[schema.DeletionProtection] == true)
	}
	for _, pair := range telemetries {
		switch {
		case t[pair.service] == nil || t[pair.service] == pair.serviceFor(t):
		case slices.Equal(changed, pair.components):
			t[pair.service] = pair.serviceFor(t)
		case changed[0] == pair.service:
			tree.Delete(t, pair.components[:2]...)
		}
	}
}

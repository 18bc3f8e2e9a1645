package route

import (
	"maps"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Addons, locations, logging, monitoring and the version have calls of their
// own too, but those have no guard.
var (
	updateCluster        = &call{method: "clusters.update", envelope: "update", guard: "etag"}
	setResourceLabels    = &call{method: "clusters.setResourceLabels", guard: "labelFingerprint"}
	setMaintenancePolicy = &call{method: "clusters.setMaintenancePolicy", guard: "maintenancePolicy.resourceVersion"}
	setLegacyAbac        = &call{method: "clusters.setLegacyAbac"}
	setMasterAuth        = &call{method: "clusters.setMasterAuth"}
	setNetworkPolicy     = &call{method: "clusters.setNetworkPolicy"}
)

const (
	ipEndpoints        = "controlPlaneEndpointsConfig.ipEndpointsConfig."
	authorizedNetworks = ipEndpoints + "authorizedNetworksConfig"
	publicEndpoint     = ipEndpoints + "enablePublicEndpoint"
	policyAddon        = "addonsConfig.networkPolicyConfig"
	podRanges          = "ipAllocationPolicy.additionalPodRangesConfig"
	nodeDefaults       = "nodePoolDefaults.nodeConfigDefaults."
)

func desired(name string) string { return "desired" + strings.ToUpper(name[:1]) + name[1:] }

// children returns the names of the fields of the object at a prefix, which is empty or ends in a dot.
func children(kind, prefix string) []string {
	object := schema.Of(kind)
	for name := range strings.FieldsFuncSeq(prefix, func(r rune) bool { return r == '.' }) {
		object = object.Fields[name]
	}
	return slices.Sorted(maps.Keys(object.Fields))
}

// regularClusterRows is the regular rule: foo is updated by the field desiredFoo of clusters.update.
func regularClusterRows() []row {
	var rows []row
	for _, prefix := range []string{"", "networkConfig.", "ipAllocationPolicy."} {
		for _, name := range children(schema.Cluster, prefix) {
			// The request fields of these three reach only a part of their objects.
			partly := name == "privateClusterConfig" || name == "enterpriseConfig" || name == "addonsConfig"
			if slices.Contains(clusterUpdateFields, desired(name)) && !partly {
				rows = append(rows, row{path: prefix + name, call: updateCluster, field: desired(name)})
			}
		}
	}
	// The service patches addons one by one, so only those that change are sent.
	addon := row{path: "addonsConfig.", call: updateCluster, field: "desiredAddonsConfig.", group: "addons", stage: early, steps: addonSteps}
	return append(rows, each(addon, strings.Join(children(schema.Cluster, addon.path), " "))...)
}

func clusterRows() []row {
	const recreates = plan.RecreatesNodes
	u := updateCluster
	return slices.Concat(regularClusterRows(), []row{
		{path: "releaseChannel", call: u, field: "desiredReleaseChannel", stage: first},
		{path: clusterVersion, call: u, field: "desiredMasterVersion", effect: plan.ControlPlane, stage: early, group: "upgrade", steps: controlPlaneSteps,
			note: "A floor. The control plane moves one minor version a step, and never down."},
		{path: "rollbackSafeUpgrade", call: u, field: "desiredRollbackSafeUpgrade", stage: early, group: "upgrade", steps: controlPlaneSteps},
		{path: "currentEmulatedVersion", call: u, field: "desiredEmulatedVersion", effect: plan.ControlPlane, afterCreation: true, steps: emulatedVersionSteps},
		// Node service accounts and the addons that call Google's APIs depend on it.
		{path: "workloadIdentityConfig", call: u, field: "desiredWorkloadIdentityConfig", stage: first},
		{path: "locations", call: u, field: "desiredLocations", effect: plan.RemovesNodes, stage: late, steps: clusterLocationSteps,
			note: "Moves every pool. Adding zones is in place."},
		{path: "loggingService", call: u, field: "desiredLoggingService", stage: early, group: "services", steps: serviceSteps},
		{path: "monitoringService", call: u, field: "desiredMonitoringService", stage: early, group: "services", steps: serviceSteps},
		{path: "loggingConfig", call: u, field: "desiredLoggingConfig", group: "observability", steps: observabilitySteps},
		{path: "monitoringConfig", call: u, field: "desiredMonitoringConfig", group: "observability", steps: observabilitySteps},
		{path: "controlPlaneEndpointsConfig", call: u, field: "desiredControlPlaneEndpointsConfig", steps: endpointSteps},
		{path: "databaseEncryption", call: u, field: "desiredDatabaseEncryption", steps: encryptionSteps},
		{path: "enableK8sBetaApis", call: u, field: "desiredK8sBetaApis", steps: betaAPISteps, oneWay: betaAPIsStay,
			note: "An API cannot be turned off again."},
		{path: "enterpriseConfig.desiredTier", call: u, field: "desiredEnterpriseConfig.desiredTier"},
		{path: "autoscaling", call: u, field: "desiredClusterAutoscaling"},
		{path: "gkeAutoUpgradeConfig", call: u, field: "gkeAutoUpgradeConfig"},
		{path: "shieldedNodes", call: u, field: "desiredShieldedNodes", effect: recreates, stage: late},
		{path: "addonsConfig.dnsCacheConfig", call: u, field: "desiredAddonsConfig.dnsCacheConfig", effect: recreates, stage: early, group: "addons", steps: addonSteps},

		{path: "networkConfig.datapathProvider", call: u, field: "desiredDatapathProvider", effect: recreates, stage: late},
		{path: "networkConfig.networkPerformanceConfig", call: u, field: "desiredNetworkPerformanceConfig", effect: recreates, stage: late},
		{path: "networkConfig.inTransitEncryptionConfig", call: u, field: "desiredInTransitEncryptionConfig", effect: recreates, stage: late},
		{path: "networkConfig.enableIntraNodeVisibility", call: u, field: "desiredIntraNodeVisibilityConfig.enabled", effect: recreates, stage: late},
		{path: "networkConfig.enableL4ilbSubsetting", call: u, field: "desiredL4ilbSubsettingConfig.enabled", oneWay: staysOn, note: onlyOn},
		{path: "networkConfig.enableFqdnNetworkPolicy", call: u, field: "desiredEnableFqdnNetworkPolicy", oneWay: staysOn, note: onlyOn},
		// Nodes become private by default before their control plane gives up its public address.
		{path: "networkConfig.defaultEnablePrivateNodes", call: u, field: "desiredDefaultEnablePrivateNodes", stage: early,
			note: "Existing pools stay as they are."},

		{path: "ipAllocationPolicy.additionalIpRangesConfigs", call: u, field: "desiredAdditionalIpRangesConfig.additionalIpRangesConfigs", afterCreation: true},
		{path: podRanges, call: u, field: "additionalPodRangesConfig", afterCreation: true, steps: podRangeSteps,
			note: "Removed by update.removedAdditionalPodRangesConfig."},

		{path: "autopilot.workloadPolicyConfig", call: u, field: "desiredAutopilotWorkloadPolicyConfig"},
		{path: "autopilot.clusterPolicyConfig", call: u, field: "desiredAutopilotClusterPolicyConfig"},
		{path: "autopilot.privilegedAdmissionConfig", call: u, field: "desiredPrivilegedAdmissionConfig"},
		{path: nodeDefaults + "containerdConfig", call: u, field: "desiredContainerdConfig", effect: recreates, stage: late},
		{path: nodeDefaults + "gcfsConfig", call: u, field: "desiredGcfsConfig", effect: recreates, stage: late},
		{path: nodeDefaults + "loggingConfig", call: u, field: "desiredNodePoolLoggingConfig"},
		{path: nodeDefaults + "nodeKubeletConfig", call: u, field: "desiredNodeKubeletConfig"},
		{path: "nodePoolAutoConfig.networkTags", call: u, field: "desiredNodePoolAutoConfigNetworkTags"},
		{path: "nodePoolAutoConfig.resourceManagerTags", call: u, field: "desiredNodePoolAutoConfigResourceManagerTags"},
		{path: "nodePoolAutoConfig.nodeKubeletConfig", call: u, field: "desiredNodePoolAutoConfigKubeletConfig", effect: recreates, stage: late},
		{path: "nodePoolAutoConfig.linuxNodeConfig", call: u, field: "desiredNodePoolAutoConfigLinuxNodeConfig", effect: recreates, stage: late},

		{path: "resourceLabels", call: setResourceLabels, field: "resourceLabels"},
		{path: schema.DeletionProtection, call: setResourceLabels, field: "resourceLabels", stage: first, steps: protectionSteps,
			note: "Shows as the resource label " + schema.ProtectionLabel + "."},
		{path: "masterAuth.username", call: setMasterAuth, field: "update.username", steps: usernameSteps},
		{path: "legacyAbac.enabled", call: setLegacyAbac, field: "enabled"},
		{path: "networkPolicy", call: setNetworkPolicy, field: "networkPolicy", effect: recreates, stage: late, steps: networkPolicySteps,
			note: "Needs " + policyAddon + ".disabled: false."},
		// A new exclusion or window must not hold back an upgrade of the same plan.
		{path: "maintenancePolicy", call: setMaintenancePolicy, field: "maintenancePolicy", stage: last, steps: maintenanceSteps,
			note: `A window is removed by declaring its startTime, if it is daily, or its recurrence as "".`},
	},
		fixed("", `name description network subnetwork clusterIpv4Cidr initialClusterVersion confidentialNodes defaultMaxPodsConstraint
			enableKubernetesAlpha alphaClusterFeatureGates enableTpu scheduleUpgradeConfig autopilot.enabled
			masterAuth.clientCertificateConfig networkConfig.dataplaneV2Config privateClusterConfig.masterIpv4CidrBlock`),
		fixed(ipEndpoints, "privateEndpointSubnetwork"),
		fixed("ipAllocationPolicy.", `clusterIpv4CidrBlock clusterSecondaryRangeName createSubnetwork ipv6AccessType nodeIpv4CidrBlock
			podCidrOverprovisionConfig servicesIpv4CidrBlock servicesSecondaryRangeName subnetworkName tpuIpv4CidrBlock useIpAliases useRoutes`),
		fixed("userManagedKeysConfig.", "aggregationCa clusterCa etcdApiCa etcdPeerCa"),
	)
}

const onlyOn = "Can be turned on, but not off."

func policyAddonOn(cluster tree.Tree) bool {
	addon := tree.As[tree.Tree](cluster, keys(policyAddon)...)
	return addon != nil && addon["disabled"] != true
}

func addonSteps(b *batch) ([]Request, error) {
	if b.touches(policyAddon) && !policyAddonOn(b.after) && tree.As[bool](b.after, "networkPolicy", "enabled") {
		return nil, refuse(policyAddon+".disabled", "the addon cannot be turned off while network policy is enforced; also declare networkPolicy.enabled: false")
	}
	return []Request{b.whole()}, nil
}

func networkPolicySteps(b *batch) ([]Request, error) {
	if policy := tree.As[tree.Tree](b.after, "networkPolicy"); policy["enabled"] == true {
		if !policyAddonOn(b.after) {
			return nil, refuse("networkPolicy.enabled", "enforcing network policy needs its addon; also declare %s.disabled: false", policyAddon)
		}
		if policy["provider"] == nil {
			policy["provider"] = "CALICO" // There is no other.
		}
	}
	return []Request{b.whole()}, nil
}

// endpointSteps points out networks that are listed in vain. Enforcing them unasked could lock everyone else out.
func endpointSteps(b *batch) ([]Request, error) {
	if b.touches(publicEndpoint) || b.touches(authorizedNetworks+".enabled") {
		if err := checkPrivateEndpoint(b.after); err != nil {
			return nil, err
		}
	}
	r := b.whole()
	networks := tree.As[tree.Tree](b.after, keys(authorizedNetworks)...)
	if b.touches(authorizedNetworks+".cidrBlocks") && networks["enabled"] != true && len(tree.As[[]any](networks, "cidrBlocks")) > 0 {
		r.Detail = "the networks have no effect until authorizedNetworksConfig.enabled is true"
	}
	return []Request{r}, nil
}

// checkPrivateEndpoint refuses a control plane that has only its private address and admits every network.
func checkPrivateEndpoint(cluster tree.Tree) error {
	at := func(path string) any { return tree.Get(cluster, keys(path)...) }
	if at(publicEndpoint) == false && at(ipEndpoints+"enabled") != false && at(authorizedNetworks+".enabled") != true {
		return refuse(publicEndpoint, "GKE turns the public address off only while authorized networks are enforced; also declare authorizedNetworksConfig.enabled: true")
	}
	return nil
}

// observabilitySteps sends the relay's switch in the one spelling that changes, since the live other would contradict it.
func observabilitySteps(b *batch) ([]Request, error) {
	const relay = "monitoringConfig.advancedDatapathObservabilityConfig."
	for changed, other := range map[string]string{"enableRelay": "relayMode", "relayMode": "enableRelay"} {
		if b.touches(relay+changed) && !b.touches(relay+other) {
			tree.Delete(b.after, keys(relay+other)...)
		}
	}
	return []Request{b.whole()}, nil
}

func encryptionSteps(b *batch) ([]Request, error) {
	if tree.As[string](b.after, "databaseEncryption", "keyName") != "" && b.value(b.after, "databaseEncryption.state") == "DECRYPTED" {
		return nil, refuse("databaseEncryption.keyName", "GKE keeps no key for a cluster that is not encrypted; also declare databaseEncryption.state: ENCRYPTED")
	}
	return []Request{b.whole()}, nil
}

// maintenanceSteps removes a window whose schedule is emptied, since a manifest has no other way to say "none".
func maintenanceSteps(b *batch) ([]Request, error) {
	windows := tree.As[tree.Tree](b.after, "maintenancePolicy", "window")
	for name, schedule := range map[string]string{"dailyMaintenanceWindow": "startTime", "recurringWindow": "recurrence", "recurringMaintenanceWindow": "recurrence"} {
		if tree.Get(windows, name, schedule) == "" {
			delete(windows, name)
		}
	}
	return []Request{b.whole()}, nil
}

// serviceSteps sends both services, since the API refuses one without the other.
func serviceSteps(b *batch) ([]Request, error) {
	r := b.whole()
	for _, name := range []string{"loggingService", "monitoringService"} {
		b.put(r, desired(name), b.value(b.after, name))
	}
	return []Request{r}, nil
}

func usernameSteps(b *batch) ([]Request, error) {
	r := b.whole()
	b.put(r, "action", "SET_USERNAME")
	return []Request{r}, nil
}

// podRangeSteps sends the ranges that come and those that go, as the API has no field for the whole list.
func podRangeSteps(b *batch) ([]Request, error) {
	at := keys(podRanges + ".podRangeNames")
	have, want := tree.List[string](b.live, at...), tree.List[string](b.after, at...)
	r := b.request(updateCluster, b.changes)
	for field, names := range map[string][]string{"additionalPodRangesConfig": without(want, have), "removedAdditionalPodRangesConfig": without(have, want)} {
		if len(names) > 0 {
			b.put(r, field+".podRangeNames", tree.ListOf(names...))
		}
	}
	return []Request{r}, nil
}

// betaAPISteps sends only the APIs that are not on yet.
func betaAPISteps(b *batch) ([]Request, error) {
	added := without(betaAPIs(b.after), betaAPIs(b.live))
	return []Request{b.sending(tree.Tree{"enabledApis": tree.ListOf(added...)}, b.changes)}, nil
}

func betaAPIs(cluster tree.Tree) []string {
	return tree.List[string](cluster, "enableK8sBetaApis", "enabledApis")
}

func betaAPIsStay(live tree.Tree, change plan.Change) string {
	wanted := betaAPIs(tree.Tree{"enableK8sBetaApis": tree.Tree{"enabledApis": change.After}})
	if gone := without(betaAPIs(live), wanted); len(gone) > 0 {
		return "a beta API cannot be turned off (" + strings.Join(gone, ", ") + ")"
	}
	return ""
}

// clusterLocationSteps adds zones and then removes others, since one call may not do both.
func clusterLocationSteps(b *batch) ([]Request, error) {
	have, want := tree.List[string](b.live, "locations"), tree.List[string](b.after, "locations")
	if len(want) == 0 {
		return nil, refuse("locations", noZones)
	}
	// Each call gives every pool the cluster's zones, so a pool with zones of its own may lose some.
	used := slices.Clone(have)
	for _, pool := range tree.List[tree.Tree](b.live, "nodePools") {
		used = append(used, without(tree.List[string](pool, "locations"), used)...)
	}
	move := func(from, to []string) Request {
		r := zoneRequest(b, from, to)
		r.Detail = "moves every pool: " + r.Detail
		return r
	}
	added := without(want, have)
	if len(added) == 0 || len(without(have, want)) == 0 {
		return []Request{move(used, want)}, nil
	}
	both := slices.Concat(have, added)
	grow := move(used, both)
	grow.Partial = true
	return []Request{grow, move(both, want)}, nil
}

const noZones = "needs at least one zone; list the zones, or leave the field out to keep them"

// zoneRequest moves nodes from one set of zones to another.
func zoneRequest(b *batch, from, to []string) Request {
	r := b.sending(tree.ListOf(to...), b.changes)
	from = slices.Sorted(slices.Values(from)) // The server lists zones in any order.
	var does []string
	if added := without(to, from); len(added) > 0 {
		does = append(does, "adds nodes in "+strings.Join(added, ", "))
	}
	if removed := without(from, to); len(removed) > 0 {
		r.Effect, does = plan.RemovesNodes, append(does, "removes the nodes in "+strings.Join(removed, ", "))
	}
	if does == nil {
		does = append(does, "uses "+strings.Join(to, ", "))
	}
	r.Detail = strings.Join(does, " and ")
	return r
}

// protectionSteps changes the one label, and leaves the others to a step of their own.
func protectionSteps(b *batch) ([]Request, error) {
	r := b.sending(b.value(b.with(b.changes), "resourceLabels"), b.changes)
	r.Detail = "removes the label " + schema.ProtectionLabel
	if b.changes[0].After == true {
		r.Detail = "sets the label " + schema.ProtectionLabel
	}
	return []Request{r}, nil
}

package schema

import (
	"slices"

	"github.com/gkeup/gkeup/pkg/tree"
)

const (
	// DeletionProtection is a cluster's field for spec.deletionProtection. In the cloud it is the resource label ProtectionLabel.
	DeletionProtection = "deletionProtection"
	ProtectionLabel    = "gkeup-deletion-protection"
	// RenamedFrom is the field of a pool that holds its earlier name.
	RenamedFrom = "renamedFrom"
)

// extensions returns the fields that gkeup adds to a kind.
func extensions(kind string) []property {
	switch kind {
	case Cluster:
		return []property{{name: "kubernetesVersion", form: Floor}, {name: DeletionProtection, shape: Bool}}
	case NodePool:
		return []property{{name: "nodeCount", shape: Int}, {name: RenamedFrom}}
	case TargetPool:
		return []property{{name: "nodePools", in: List}}
	case ServiceAccount:
		return []property{{name: "roles", in: List}}
	}
	return nil
}

// irregular returns what the discovery documents do not say about a kind's fields.
func irregular(kind string) []row {
	switch kind {
	case Cluster:
		return slices.Concat(clusterRows(), nodeRows())
	case NodePool:
		return slices.Concat(nodePoolRows(), nodeRows())
	case ServiceAccount:
		return []row{{"etag", outputOnly}, {"roles", sharedSet}}
	case ProjectIAMMember:
		return []row{{"roles", sharedSet}}
	case TargetPoolMembers:
		return []row{{"nodePools", all(sharedSet, refers(NodePool))}}
	case PoolHealthCheck:
		return []row{{"healthCheck", refers(HTTPHealthCheck)}}
	}
	return computeRows(kind)
}

func clusterRows() []row {
	return []row{
		{"etag", outputOnly},
		{"labelFingerprint", outputOnly},
		{"conditions", outputOnly},
		{"maintenancePolicy.resourceVersion", outputOnly},
		// Pools are resources of their own, and nodeConfig only mirrors the first of them.
		{"nodePools", outputOnly},
		{"nodeConfig", outputOnly},
		{"initialNodeCount", outputOnly},
		// Marked output-only, yet clusters.update sets them.
		{"currentEmulatedVersion", all(writable, form(Floor))},
		{"ipAllocationPolicy.additionalIpRangesConfigs", writable},
		{"ipAllocationPolicy.additionalPodRangesConfig", writable},
		{"nodePoolAutoConfig.linuxNodeConfig", writable},

		{"masterAuth.password", secret},
		{"masterAuth.clientKey", secret},
		{"masterAuth.clientCertificate", secret},

		{"initialClusterVersion", all(atCreation, zeroIsUnset)},
		{"ipAllocationPolicy.createSubnetwork", atCreation},
		{"ipAllocationPolicy.subnetworkName", atCreation},
		{"ipAllocationPolicy.nodeIpv4Cidr", atCreation},
		{"ipAllocationPolicy.nodeIpv4CidrBlock", atCreation},

		{"network", all(refers(Network), zeroIsUnset)},
		{"subnetwork", all(refers(Subnetwork), zeroIsUnset)},
		{"*.privateEndpointSubnetwork", all(refers(Subnetwork), zeroIsUnset)},
		{"ipAllocationPolicy.additionalIpRangesConfigs.subnetwork", refers(Subnetwork)},
		{"fleet.project", form(Project)},
		{"notificationConfig.pubsub.topic", form(Link)},

		{"resourceLabels", injected("goog-gke*", ProtectionLabel)},
		{"*.cidrBlocks", sharedBy("cidrBlock")},
		{"nodePoolAutoConfig.networkTags.tags", sharedSet},

		{"locations", zeroIsUnset},
		{"defaultMaxPodsConstraint.maxPodsPerNode", zeroIsUnset},
		{"loggingService", zeroIsUnset},
		{"monitoringService", zeroIsUnset},
		{"clusterIpv4Cidr", all(form(CIDR), zeroIsUnset)},
		{"ipAllocationPolicy.clusterIpv4Cidr", all(form(CIDR), zeroIsUnset)},
		{"ipAllocationPolicy.clusterIpv4CidrBlock", all(form(CIDR), zeroIsUnset)},
		{"ipAllocationPolicy.servicesIpv4Cidr", all(form(CIDR), zeroIsUnset)},
		{"ipAllocationPolicy.servicesIpv4CidrBlock", all(form(CIDR), zeroIsUnset)},
		{"ipAllocationPolicy.tpuIpv4CidrBlock", all(form(CIDR), zeroIsUnset)},
		{"ipAllocationPolicy.clusterSecondaryRangeName", zeroIsUnset},
		{"ipAllocationPolicy.servicesSecondaryRangeName", zeroIsUnset},
		{"ipAllocationPolicy.useIpAliases", zeroIsUnset},
		{"ipAllocationPolicy.useRoutes", zeroIsUnset},
		{"ipAllocationPolicy.stackType", all(zeroIsUnset, omitted("IPV4"))},
		{"privateClusterConfig.masterIpv4CidrBlock", zeroIsUnset},
		{"networkConfig.datapathProvider", all(zeroIsUnset, omitted("LEGACY_DATAPATH"))},
		{"databaseEncryption.state", all(zeroIsUnset, omitted("DECRYPTED"), becomes("ENCRYPTED", "ALL_OBJECTS_ENCRYPTION_ENABLED"))},
		{"autoscaling.autoscalingProfile", all(zeroIsUnset, omitted("BALANCED"))},
		{"autoscaling.autoprovisioningNodePoolDefaults.oauthScopes", appended("https://www.googleapis.com/auth/monitoring")},
		{"ipAllocationPolicy.networkTierConfig.networkTier", zeroIsUnset},
		{"anonymousAuthenticationConfig.mode", zeroIsUnset},
		{"controlPlaneEgress.mode", zeroIsUnset},
		{"nodeCreationConfig.nodeCreationMode", zeroIsUnset},
		{"podAutoscaling.hpaProfile", zeroIsUnset},
		{"securityPostureConfig.mode", zeroIsUnset},
		{"addonsConfig.cloudRunConfig.loadBalancerType", zeroIsUnset},
		// These addons are off when they are absent, and on when they are empty.
		{"addonsConfig.cloudRunConfig", omitted(tree.Tree{"disabled": true})},
		{"addonsConfig.kubernetesDashboard", omitted(tree.Tree{"disabled": true})},
		{"addonsConfig.networkPolicyConfig", omitted(tree.Tree{"disabled": true})},
		{"*.gcpPublicCidrsAccessEnabled", tracked},
		{"maintenancePolicy.window.dailyMaintenanceWindow.startTime", form(Clock)},
		{"maintenancePolicy.window.dailyMaintenanceWindow", excludes("recurringWindow", "recurringMaintenanceWindow")},
		{"maintenancePolicy.window.recurringWindow", excludes("dailyMaintenanceWindow", "recurringMaintenanceWindow")},
		{"maintenancePolicy.window.recurringMaintenanceWindow", excludes("dailyMaintenanceWindow", "recurringWindow")},
	}
}

func nodePoolRows() []row {
	return []row{
		{"initialNodeCount", atCreation},
		{RenamedFrom, atCreation},
		{"networkConfig.createPodRange", atCreation},

		{"networkConfig.network", all(refers(Network), zeroIsUnset)},
		{"networkConfig.subnetwork", all(refers(Subnetwork), zeroIsUnset)},
		{"networkConfig.additionalNodeNetworkConfigs.network", refers(Network)},
		{"networkConfig.additionalNodeNetworkConfigs.subnetwork", refers(Subnetwork)},
		{"networkConfig.additionalPodNetworkConfigs.subnetwork", refers(Subnetwork)},
		{"config.storagePools", form(Link)},

		{"config.tags", sharedSet},
		{"config.labels", injected("sandbox.gke.io/*")},
		{"config.resourceLabels", injected("goog-gke*")},
		{"config.metadata", injected("disable-legacy-endpoints")},
		{"config.taints", all(sharedBy("key", "effect"), injected(
			"nvidia.com/gpu:NO_SCHEDULE", "google.com/tpu:NO_SCHEDULE", "sandbox.gke.io/*",
			"kubernetes.io/arch:NO_SCHEDULE", "node.kubernetes.io/os:NO_SCHEDULE", "cloud.google.com/gke-queued:NO_SCHEDULE"))},

		{"version", all(form(Floor), zeroIsUnset)},
		{"locations", zeroIsUnset},
		{"maxPodsConstraint.maxPodsPerNode", zeroIsUnset},
		{"config.machineType", zeroIsUnset},
		{"config.bootDisk.sizeGb", zeroIsUnset},
		{"config.workloadMetadataConfig.mode", zeroIsUnset},
		{"networkConfig.podRange", zeroIsUnset},
		{"networkConfig.podIpv4CidrBlock", all(form(CIDR), zeroIsUnset)},
		// The position of an additional network is the number of the node's interface.
		{"networkConfig.additionalNodeNetworkConfigs", ordered},
		{"autoscaling.locationPolicy", zeroIsUnset},
		{"autoscaling.minNodeCount", excludes("totalMinNodeCount", "totalMaxNodeCount")},
		{"autoscaling.maxNodeCount", excludes("totalMinNodeCount", "totalMaxNodeCount")},
		{"autoscaling.totalMinNodeCount", excludes("minNodeCount", "maxNodeCount")},
		{"autoscaling.totalMaxNodeCount", excludes("minNodeCount", "maxNodeCount")},
	}
}

// nodeRows covers the messages about nodes that both a pool and a cluster's defaults for pools use.
func nodeRows() []row {
	return []row{
		{"*.management.upgradeOptions", outputOnly},
		{"*.serviceAccount", all(refers(ServiceAccount), zeroIsUnset, omitted("default"))},
		{"*.oauthScopes", all(form(Scope), zeroIsUnset)},
		{"*.imageType", all(form(Folded), zeroIsUnset)},
		{"*.diskType", zeroIsUnset},
		{"*.diskSizeGb", zeroIsUnset},
		{"*.minCpuPlatform", all(form(Folded), omitted("automatic"))},
		{"*.maxParallelImagePulls", zeroIsUnset},
		{"*.upgradeSettings.strategy", all(zeroIsUnset, omitted("SURGE"))},
		{"*.variantConfig.variant", all(zeroIsUnset, omitted("DEFAULT"))},
		{"*.insecureKubeletReadonlyPortEnabled", tracked},
		{"*.cpuCfsQuota", omitted(true)},
		{"*.cpuCfsQuotaPeriod", form(Span)},
		{"*.imageMinimumGcAge", form(Span)},
		{"*.imageMaximumGcAge", form(Span)},
		{"*.maxContainerRestartPeriod", form(Span)},
		{"*.initScript.args", ordered},
		{"*.registryHosts.hosts", ordered},
		{"*.additionalEtcResolvConf.value", ordered},
		{"*.additionalEtcSystemdResolvedConf.value", ordered},
		{"*.batchNodeCount", excludes("batchPercentage")},
		{"*.batchPercentage", excludes("batchNodeCount")},
		{"*.standardRolloutPolicy", excludes("autoscaledRolloutPolicy")},
		{"*.autoscaledRolloutPolicy", excludes("standardRolloutPolicy")},
		{"*.swapSizeGib", excludes("swapSizePercent")},
		{"*.swapSizePercent", excludes("swapSizeGib")},
		{"*.bootDiskProfile", excludes("dedicatedLocalSsdProfile", "ephemeralLocalSsdProfile")},
		{"*.dedicatedLocalSsdProfile", excludes("bootDiskProfile", "ephemeralLocalSsdProfile")},
		{"*.ephemeralLocalSsdProfile", excludes("bootDiskProfile", "dedicatedLocalSsdProfile")},
	}
}

func computeRows(kind string) []row {
	switch kind {
	case Network:
		return []row{
			{"params", atCreation},
			{"networkProfile", form(Link)},
			{"internalIpv6Range", all(form(CIDR), zeroIsUnset)},
			{"mtu", all(zeroIsUnset, omitted(1460.0))},
			{"routingConfig.routingMode", omitted("REGIONAL")},
		}
	case Subnetwork:
		return []row{
			{"fingerprint", outputOnly},
			{"region", outputOnly},
			{"params", atCreation},
			{"network", refers(Network)},
			{"secondaryIpRanges", all(sharedBy("rangeName"), injected("gke-*-pods-*", "gke-*-services-*"))},
			{"*.ipCidrRange", form(CIDR)},
			{"*.reservedInternalRange", form(Link)},
			{"*.ipCollection", form(Link)},
			{"purpose", all(omitted("PRIVATE"), becomes("PRIVATE_RFC_1918", "PRIVATE"))},
			{"stackType", omitted("IPV4_ONLY")},
			{"privateIpv6GoogleAccess", omitted("DISABLE_GOOGLE_ACCESS")},
		}
	case Router:
		return []row{
			{"params", atCreation},
			{"md5AuthenticationKeys.key", secret},
			{"network", refers(Network)},
			{"*.subnetwork", refers(Subnetwork)},
			{"nccGateway", form(Link)},
			{"interfaces.linkedInterconnectAttachment", form(Link)},
			{"interfaces.linkedVpnTunnel", form(Link)},
			{"bgpPeers.routerApplianceInstance", form(Link)},
			{"bgpPeers.importPolicies", ordered},
			{"bgpPeers.exportPolicies", ordered},
			{"nats", sharedBy("name")},
			{"nats.natIps", refers(Address)},
			{"nats.drainNatIps", refers(Address)},
			{"nats.subnetworks.name", refers(Subnetwork)},
			{"nats.nat64Subnetworks.name", refers(Subnetwork)},
			{"nats.rules.action.sourceNatActiveIps", refers(Address)},
			{"nats.rules.action.sourceNatDrainIps", refers(Address)},
			{"nats.rules.action.sourceNatActiveRanges", refers(Subnetwork)},
			{"nats.rules.action.sourceNatDrainRanges", refers(Subnetwork)},
			{"nats.endpointTypes", zeroIsUnset},
			{"nats.type", omitted("PUBLIC")},
		}
	case Firewall:
		return []row{
			{"params", atCreation},
			{"network", refers(Network)},
			{"sourceServiceAccounts", refers(ServiceAccount)},
			{"targetServiceAccounts", refers(ServiceAccount)},
			{"allowed", excludes("denied")},
			{"denied", excludes("allowed")},
			{"*.IPProtocol", form(Protocol)},
			// A rule without ports opens all of them, so leaving them out is a choice.
			{"*.ports", all(form(Ports), whole)},
			{"sourceRanges", form(CIDR)},
			{"destinationRanges", form(CIDR)},
			{"direction", omitted("INGRESS")},
		}
	case Address:
		return []row{
			{"labelFingerprint", outputOnly},
			{"network", refers(Network)},
			{"subnetwork", refers(Subnetwork)},
			{"ipCollection", form(Link)},
			{"networkAttachment", form(Link)},
			{"address", all(form(CIDR), zeroIsUnset)},
			{"addressType", omitted("EXTERNAL")},
			{"ipVersion", omitted("IPV4")},
		}
	case HTTPHealthCheck:
		return []row{{"requestPath", zeroIsUnset}}
	case TargetPool:
		return []row{
			{"healthChecks", refers(HTTPHealthCheck)},
			{"backupPool", refers(TargetPool)},
			{"nodePools", all(sharedSet, refers(NodePool))},
			// A pool's instance groups add and remove their own nodes.
			{"instances", all(sharedInstances, injected("*/gke-*"))},
			{"sessionAffinity", omitted("NONE")},
		}
	case ForwardingRule:
		return []row{
			{"fingerprint", outputOnly},
			{"labelFingerprint", outputOnly},
			{"IPAddress", all(refers(Address), zeroIsUnset)},
			{"target", refers(TargetPool)},
			{"network", refers(Network)},
			{"subnetwork", refers(Subnetwork)},
			{"backendService", form(Link)},
			{"ipCollection", form(Link)},
			{"IPProtocol", all(form(Protocol), omitted("TCP"))},
			{"portRange", all(form(Ports), zeroIsUnset)},
			{"ports", form(Ports)},
			{"sourceIpRanges", form(CIDR)},
			{"ipVersion", omitted("IPV4")},
		}
	}
	return nil
}

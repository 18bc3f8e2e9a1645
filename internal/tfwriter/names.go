package tfwriter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/schema"
)

// resourceTypes names the Terraform resource of each kind that has just one.
var resourceTypes = map[string]string{
	schema.Cluster:         "google_container_cluster",
	schema.NodePool:        "google_container_node_pool",
	schema.Network:         "google_compute_network",
	schema.Subnetwork:      "google_compute_subnetwork",
	schema.Router:          "google_compute_router",
	schema.Firewall:        "google_compute_firewall",
	schema.Address:         "google_compute_address",
	schema.HTTPHealthCheck: "google_compute_http_health_check",
	schema.TargetPool:      "google_compute_target_pool",
	schema.ForwardingRule:  "google_compute_forwarding_rule",
	schema.ServiceAccount:  "google_service_account",
}

// lifted is the name of a level that the provider leaves out: its content goes to its parent's place.
const lifted = ""

// names holds the irregular names. A key is the end of a field's path, which
// starts with the kind and steps through lists and maps without naming an entry.
// A name that starts with a slash counts from the resource, any other from the parent.
var names = map[string]string{
	"Cluster.kubernetesVersion":     "min_master_version",
	"Cluster.initialClusterVersion": "min_master_version",
	"locations":                     "node_locations",

	"Cluster.autopilot":                        lifted,
	"autopilot.enabled":                        "enable_autopilot",
	"autopilot.workloadPolicyConfig":           lifted,
	"autopilot.clusterPolicyConfig":            "autopilot_cluster_policy_config",
	"autopilot.privilegedAdmissionConfig":      lifted,
	"privilegedAdmissionConfig.allowlistPaths": "autopilot_privileged_admission",
	"legacyAbac.enabled":                       "/enable_legacy_abac",
	"shieldedNodes.enabled":                    "/enable_shielded_nodes",
	"defaultMaxPodsConstraint.maxPodsPerNode":  "/default_max_pods_per_node",
	"addonsConfig.cloudRunConfig":              "cloudrun_config",

	"Cluster.networkConfig":                        lifted,
	"networkConfig.enableIntraNodeVisibility":      "enable_intranode_visibility",
	"networkConfig.enableL4ilbSubsetting":          "enable_l4_ilb_subsetting",
	"networkConfig.defaultEnablePrivateNodes":      "/private_cluster_config.enable_private_nodes",
	"ipEndpointsConfig.enablePublicEndpoint":       "/private_cluster_config.enable_private_endpoint",
	"ipEndpointsConfig.globalAccess":               "/private_cluster_config.master_global_access_config.enabled",
	"ipEndpointsConfig.privateEndpointSubnetwork":  "/private_cluster_config.private_endpoint_subnetwork",
	"ipEndpointsConfig.authorizedNetworksConfig":   "/master_authorized_networks_config",
	"ipAllocationPolicy.useIpAliases":              "/networking_mode",
	"ipAllocationPolicy.useRoutes":                 "/networking_mode",
	"ipAllocationPolicy.additionalIpRangesConfigs": "additional_ip_ranges_config",
	"podCidrOverprovisionConfig.disable":           "disabled",

	"Cluster.autoscaling":                          "cluster_autoscaling",
	"autoscaling.enableNodeAutoprovisioning":       "enabled",
	"autoscaling.autoprovisioningLocations":        "auto_provisioning_locations",
	"autoscaling.autoprovisioningNodePoolDefaults": "auto_provisioning_defaults",
	"autoprovisioningNodePoolDefaults.diskSizeGb":  "disk_size",
	"autoscaling.defaultComputeClassConfig":        lifted,
	"defaultComputeClassConfig.enabled":            "default_compute_class_enabled",

	"componentConfig":                   lifted,
	"managedPrometheusConfig":           "managed_prometheus",
	"window":                            lifted,
	"maintenanceExclusions":             "maintenance_exclusion",
	"maintenanceExclusionOptions":       "exclusion_options",
	"consumptionMeteringConfig":         lifted,
	"consumptionMeteringConfig.enabled": "enable_resource_consumption_metering",

	"nodeConfigDefaults.nodeKubeletConfig": lifted,
	"nodeConfigDefaults.loggingConfig":     lifted,
	"config.loggingConfig":                 lifted,
	"variantConfig":                        lifted,
	"variantConfig.variant":                "logging_variant",
	"resourceManagerTags.tags":             lifted,

	"NodePool.config":                 "node_config",
	"NodePool.maxPodsConstraint":      lifted,
	"maxPodsPerNode.maxPodsPerNode":   lifted,
	"config.taints":                   "taint",
	"config.accelerators":             "guest_accelerator",
	"accelerators.acceleratorType":    "type",
	"accelerators.acceleratorCount":   "count",
	"linuxNodeConfig.hugepages":       "hugepages_config",
	"hugepages.hugepageSize1g":        "hugepage_size_1g",
	"hugepages.hugepageSize2m":        "hugepage_size_2m",
	"soleTenantConfig.nodeAffinities": "node_affinity",
	"windowsNodeConfig.osVersion":     "osversion",

	"Network.routingConfig":        lifted,
	"Subnetwork.secondaryIpRanges": "secondary_ip_range",
	"nats.subnetworks":             "subnetwork",
	"nats.nat64Subnetworks":        "nat64_subnetwork",
	"Firewall.allowed":             "allow",
	"Firewall.denied":              "deny",
	"allowed.IPProtocol":           "protocol",
	"denied.IPProtocol":            "protocol",
	"ForwardingRule.IPAddress":     "ip_address",
	"ForwardingRule.IPProtocol":    "ip_protocol",
}

// entryKeys names the attribute that holds the key of each map whose entries become blocks.
var entryKeys = map[string]string{"maintenanceExclusions": "exclusion_name"}

// flags gives the provider's spelling of false and true where it is another, keyed like names. Nil is left out.
var flags = map[string]map[bool]any{
	"enablePublicEndpoint":               {false: true, true: false},
	"insecureKubeletReadonlyPortEnabled": {false: "FALSE", true: "TRUE"},
	"useIpAliases":                       {true: "VPC_NATIVE"},
	"useRoutes":                          {true: "ROUTES"},
}

var capital = regexp.MustCompile(`[A-Z]`)

// place returns where a field goes, given its dotted path and the place of its parent.
func place(field string, parent []string) []string {
	name, irregular := bySuffix(names, field)
	if !irregular {
		name = strings.ToLower(capital.ReplaceAllString(field[strings.LastIndex(field, ".")+1:], "_$0"))
	}
	if name == lifted {
		return parent
	}
	if fromTop, ok := strings.CutPrefix(name, "/"); ok {
		return strings.Split(fromTop, ".")
	}
	return slices.Concat(parent, strings.Split(name, "."))
}

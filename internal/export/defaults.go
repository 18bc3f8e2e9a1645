package export

import (
	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// usual is what the server chooses for a field that is not sent. An object is
// listed whole where the server fills it only if all of it is missing.
type usual struct {
	values []any
	// varies marks a default that depends on the version, so that the field is always written.
	varies bool
}

func usually(values ...any) usual { return usual{values: values} }
func sometimes(value any) usual   { return usual{values: []any{value}, varies: true} }

func defaultsOf(kind string) map[string]usual {
	switch kind {
	case schema.Cluster:
		return clusterDefaults()
	case schema.NodePool:
		return poolDefaults()
	case schema.Network:
		return map[string]usual{
			"autoCreateSubnetworks":                  sometimes(true),
			"networkFirewallPolicyEnforcementOrder":  usually("AFTER_CLASSIC_FIREWALL"),
			"routingConfig.bgpBestPathSelectionMode": usually("LEGACY"),
		}
	case schema.Firewall:
		return map[string]usual{"priority": usually(1000.0)}
	case schema.Address, schema.ForwardingRule:
		return map[string]usual{"networkTier": usually("PREMIUM"), "loadBalancingScheme": usually("EXTERNAL")}
	case schema.HTTPHealthCheck:
		return map[string]usual{
			"port": usually(80.0), "requestPath": usually("/"),
			"checkIntervalSec": usually(5.0), "timeoutSec": usually(5.0),
			"healthyThreshold": usually(2.0), "unhealthyThreshold": usually(2.0),
		}
	}
	return nil
}

const (
	ipEndpoints  = "controlPlaneEndpointsConfig.ipEndpointsConfig."
	provisioning = "autoscaling.autoprovisioningNodePoolDefaults."
)

func clusterDefaults() map[string]usual {
	enabled := tree.Tree{"enabled": true}
	defaults := map[string]usual{
		"addonsConfig.dnsCacheConfig":                   sometimes(enabled),
		"addonsConfig.gcePersistentDiskCsiDriverConfig": usually(enabled),
		"controlPlaneEgress.mode":                       usually("VIA_CONTROL_PLANE"),
		"defaultMaxPodsConstraint.maxPodsPerNode":       usually("110"),
		"nodeCreationConfig.nodeCreationMode":           usually("VIA_KUBELET"),
		"releaseChannel":                                sometimes(tree.Tree{"channel": "REGULAR"}),
		"securityPostureConfig.mode":                    usually("BASIC"),
		"shieldedNodes":                                 usually(enabled),
		"rbacBindingConfig": usually(tree.Tree{
			"enableInsecureBindingSystemAuthenticated": true, "enableInsecureBindingSystemUnauthenticated": true}),

		"ipAllocationPolicy.networkTierConfig.networkTier": usually("NETWORK_TIER_DEFAULT"),
		"ipAllocationPolicy.servicesIpv4CidrBlock":         usually("34.118.224.0/20"),

		"loggingService":                           usually("logging.googleapis.com/kubernetes"),
		"loggingConfig.componentConfig":            usually(tree.Tree{"enableComponents": tree.ListOf("SYSTEM_COMPONENTS", "WORKLOADS")}),
		"monitoringService":                        usually("monitoring.googleapis.com/kubernetes"),
		"monitoringConfig.componentConfig":         sometimes(tree.Tree{"enableComponents": tree.ListOf("SYSTEM_COMPONENTS")}),
		"monitoringConfig.managedPrometheusConfig": usually(enabled),

		ipEndpoints + "enabled":                  usually(true),
		ipEndpoints + "enablePublicEndpoint":     usually(true),
		ipEndpoints + "authorizedNetworksConfig": usually(tree.Tree{"gcpPublicCidrsAccessEnabled": true}),

		"nodePoolAutoConfig.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled":                  usually(false),
		"nodePoolDefaults.nodeConfigDefaults.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled": usually(false),
	}
	addNodeDefaults(defaults, provisioning, provisioning)
	defaults[provisioning+"diskSizeGb"] = usually(100.0)
	defaults[provisioning+"upgradeSettings"] = usually(tree.Tree{"maxSurge": 1.0}, tree.Tree{})
	return defaults
}

func poolDefaults() map[string]usual {
	defaults := map[string]usual{
		"autoscaling.locationPolicy":       usually("BALANCED"),
		"maxPodsConstraint.maxPodsPerNode": usually("110"),

		"config.kubeletConfig.insecureKubeletReadonlyPortEnabled": usually(false),
		"config.kubeletConfig.maxParallelImagePulls":              usually(2.0, 3.0), // By the type of disk.
	}
	addNodeDefaults(defaults, "", "config.")
	return defaults
}

// addNodeDefaults adds what is the same for a pool and for the pools that a cluster provisions.
func addNodeDefaults(defaults map[string]usual, pool, config string) {
	defaults[pool+"management"] = usually(tree.Tree{"autoRepair": true, "autoUpgrade": true})
	defaults[pool+"upgradeSettings"] = usually(tree.Tree{"maxSurge": 1.0})
	defaults[config+"imageType"] = usually("COS_CONTAINERD")
	defaults[config+"oauthScopes"] = usually(tree.ListOf(diff.DefaultScopes()...))
	defaults[config+"shieldedInstanceConfig"] = usually(tree.Tree{"enableIntegrityMonitoring": true})
}

// autopilotFields lists what Autopilot decides, so that a request to create a cluster must not.
var autopilotFields = []string{
	"addonsConfig.dnsCacheConfig",
	"addonsConfig.gcePersistentDiskCsiDriverConfig",
	"addonsConfig.gcpFilestoreCsiDriverConfig",
	"addonsConfig.gcsFuseCsiDriverConfig",
	"addonsConfig.parallelstoreCsiDriverConfig",
	"addonsConfig.statefulHaConfig",
	"autoscaling.autoscalingProfile",
	"autoscaling.enableNodeAutoprovisioning",
	"autoscaling.resourceLimits",
	provisioning + "imageType",
	provisioning + "management",
	provisioning + "shieldedInstanceConfig",
	provisioning + "upgradeSettings",
	"defaultMaxPodsConstraint",
	"networkConfig.datapathProvider",
	"networkConfig.dnsConfig.clusterDns",
	"networkConfig.dnsConfig.clusterDnsDomain",
	"networkConfig.dnsConfig.clusterDnsScope",
	"networkConfig.enableIntraNodeVisibility",
	"networkPolicy",
	"nodePoolDefaults.nodeConfigDefaults.gcfsConfig",
	"shieldedNodes",
	"verticalPodAutoscaling",
	"workloadIdentityConfig",
}

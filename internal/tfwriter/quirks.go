package tfwriter

// quirk is how the provider treats an argument, beyond what its schema tells.
type quirk struct {
	// kept marks a block that Terraform leaves as it is when it is not written.
	kept bool
	// switchedBy names a flag of the API that the provider expresses by the presence of this block.
	switchedBy string
	// preset is the provider's default, where that is not a zero.
	preset any
	// fallback is written when the block is there and this attribute is not:
	// what the API assumes, where the provider assumes otherwise or demands a value.
	fallback any
	// imposed marks an attribute for which the provider cannot say "none", though a live resource may have none.
	imposed bool
	// rejects lists values of the API that the provider does not accept.
	rejects []string
}

var kept = quirk{kept: true}

// quirks is keyed by the end of an argument's path.
var quirks = map[string]quirk{
	"addons_config":                          kept,
	"anonymous_authentication_config":        kept,
	"authenticator_groups_config":            {kept: true, switchedBy: "enabled"},
	"autopilot_cluster_policy_config":        kept,
	"cluster_autoscaling":                    kept,
	"auto_provisioning_defaults":             kept,
	"confidential_nodes":                     kept,
	"control_plane_endpoints_config":         kept,
	"dns_endpoint_config":                    kept,
	"ip_endpoints_config":                    kept,
	"cost_management_config":                 kept,
	"database_encryption":                    kept,
	"default_snat_status":                    kept,
	"enterprise_config":                      kept,
	"gateway_api_config":                     kept,
	"gke_auto_upgrade_config":                kept,
	"identity_service_config":                kept,
	"ip_allocation_policy":                   kept,
	"auto_ipam_config":                       kept,
	"network_tier_config":                    kept,
	"pod_cidr_overprovision_config":          kept,
	"logging_config":                         kept,
	"master_auth":                            kept,
	"master_authorized_networks_config":      {kept: true, switchedBy: "enabled"},
	"master_global_access_config":            kept,
	"mesh_certificates":                      kept,
	"monitoring_config":                      kept,
	"advanced_datapath_observability_config": kept,
	"managed_prometheus":                     kept,
	"node_pool_auto_config":                  kept,
	"node_pool_defaults":                     kept,
	"notification_config":                    kept,
	"pod_autoscaling":                        kept,
	"private_cluster_config":                 kept,
	"rbac_binding_config":                    kept,
	"release_channel":                        kept,
	"security_posture_config":                kept,
	"service_external_ips_config":            kept,
	"vertical_pod_autoscaling":               kept,
	"workload_identity_config":               kept,
	"gce_persistent_disk_csi_driver_config":  kept,
	"network_policy_config":                  kept,
	"dns_cache_config":                       kept,

	"google_container_node_pool.autoscaling": {switchedBy: "enabled"},
	"management":                             kept,
	"network_config":                         kept,
	"node_config":                            kept,
	"node_drain_config":                      kept,
	"upgrade_settings":                       kept,
	"boot_disk":                              kept,
	"kubelet_config":                         kept,
	"node_config.shielded_instance_config":   kept,
	"windows_node_config":                    kept,
	"workload_metadata_config":               kept,

	"enable_shielded_nodes":                {preset: true},
	"enable_integrity_monitoring":          {preset: true},
	"ip_endpoints_config.enabled":          {preset: true},
	"management.auto_repair":               {preset: true},
	"management.auto_upgrade":              {preset: true},
	"enable_resource_consumption_metering": {fallback: false},
	"auto_provisioning_defaults.disk_type": {imposed: true},
	"auto_provisioning_defaults.disk_size": {imposed: true},
	"exclusion_options.scope":              {fallback: "NO_UPGRADES"},
	"database_encryption.state":            {fallback: "DECRYPTED", rejects: []string{"UNKNOWN"}},
	"placement_policy.type":                {fallback: ""},
	"taint.value":                          {fallback: ""},

	"auto_create_subnetworks":                       {fallback: false},
	"secondary_ip_range":                            kept,
	"google_compute_subnetwork.log_config":          {switchedBy: "enable"},
	"google_compute_subnetwork.log_config.metadata": {fallback: "EXCLUDE_ALL_METADATA", imposed: true},
	"log_config.aggregation_interval":               {imposed: true},
	"log_config.filter_expr":                        {imposed: true},
	"log_config.flow_sampling":                      {preset: 0.5, imposed: true},
	"google_compute_firewall.log_config":            {switchedBy: "enable"},
	"google_compute_firewall.log_config.metadata":   {fallback: "INCLUDE_ALL_METADATA", imposed: true},
	"google_compute_firewall.priority":              {preset: 1000.0},
	"google_compute_router_nat.log_config.filter":   {fallback: "ALL", imposed: true},

	"cloudrun_config.load_balancer_type": {rejects: []string{"LOAD_BALANCER_TYPE_EXTERNAL"}},
	"consume_reservation_type":           {rejects: []string{"ANY_RESERVATION_THEN_FAIL"}},
	"datapath_provider":                  {rejects: []string{"MIGRATE_TO_ADVANCED_DATAPATH", "MIGRATE_TO_LEGACY_DATAPATH"}},
	"gpu_driver_version":                 {rejects: []string{"SPECIFIC"}},
	"load_balancing_scheme":              {rejects: []string{"EXTERNAL_PASSTHROUGH", "INTERNAL_SELF_MANAGED", "INVALID"}},
	"logging_config.enable_components":   {rejects: []string{"KCP_VPA"}},
	"network_tier":                       {rejects: []string{"FIXED_STANDARD", "STANDARD_OVERRIDES_FIXED_STANDARD"}},
	"sandbox_config.type":                {rejects: []string{"MICROVM", "UNSPECIFIED"}},
	"upgrade_settings.strategy":          {rejects: []string{"SHORT_LIVED"}},
}

// exclusions lists arguments of a cluster that the provider refuses when the first of the row is set.
var exclusions = [][]string{
	{
		"enable_autopilot",
		"addons_config.dns_cache_config", "addons_config.gcp_filestore_csi_driver_config",
		"addons_config.network_policy_config", "addons_config.stateful_ha_config",
		"binary_authorization.enabled", "cluster_autoscaling.enabled", "cluster_autoscaling.resource_limits",
		"default_max_pods_per_node", "enable_intranode_visibility", "enable_shielded_nodes",
		"network_policy", "workload_identity_config",
	},
	{"binary_authorization.evaluation_mode", "binary_authorization.enabled"},
	{
		"ip_allocation_policy.cluster_secondary_range_name",
		"ip_allocation_policy.cluster_ipv4_cidr_block", "ip_allocation_policy.services_ipv4_cidr_block",
	},
	{
		"ip_allocation_policy.services_secondary_range_name",
		"ip_allocation_policy.cluster_ipv4_cidr_block", "ip_allocation_policy.services_ipv4_cidr_block",
	},
}

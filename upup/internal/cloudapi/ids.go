package cloudapi

import (
	"path"
	"strings"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/tree"
)

// collections gives, for each kind that the APIs know, the word that stands
// before a resource's name in its ID. It is also the prefix of its methods.
var collections = map[string]string{
	kinds.Cluster:         "clusters",
	kinds.NodePool:        "nodePools",
	kinds.Network:         "networks",
	kinds.Subnetwork:      "subnetworks",
	kinds.Router:          "routers",
	kinds.Firewall:        "firewalls",
	kinds.Address:         "addresses",
	kinds.HTTPHealthCheck: "httpHealthChecks",
	kinds.TargetPool:      "targetPools",
	kinds.ForwardingRule:  "forwardingRules",
	kinds.ServiceAccount:  "serviceAccounts",
}

// Known reports whether a kind is a resource of one of the APIs.
func Known(kind string) bool { return collections[kind] != "" }

// ID returns the ID of a resource in a scope such as projects/P/global.
func ID(scope, kind, name string) string { return scope + "/" + collections[kind] + "/" + name }

// ClusterID returns the ID of a cluster.
func ClusterID(project, location, name string) string {
	return ID("projects/"+project+"/locations/"+location, kinds.Cluster, name)
}

// Prefix returns the first n segments of an ID.
func Prefix(id string, n int) string {
	segments := strings.Split(id, "/")
	return strings.Join(segments[:min(n, len(segments))], "/")
}

// Project returns the project in an ID.
func Project(id string) string { return path.Base(Prefix(id, 2)) }

// Location returns the region or zone in the ID of a resource that is not global.
func Location(id string) string { return path.Base(Prefix(id, 4)) }

// ClusterOf returns the ID of the cluster that a cluster's or a pool's ID names.
func ClusterOf(id string) string { return Prefix(id, 6) }

// InCluster reports whether resources of a kind live and die with a cluster.
func InCluster(kind string) bool { return kind == kinds.Cluster || kind == kinds.NodePool }

// Recreated reports whether a kind is replaced by deleting it and creating it again.
func Recreated(kind string) bool {
	return Known(kind) && !InCluster(kind) && kind != kinds.ServiceAccount
}

// Attachment reports whether a kind is a part of another resource. It has no
// existence of its own: creating and deleting it are updates of its owner.
func Attachment(kind string) bool {
	return kind == kinds.PoolHealthCheck || kind == kinds.TargetPoolMembers || kind == kinds.ProjectIAMMember
}

// HealthCheckID returns the ID of the attachment that holds a target pool's health check.
func HealthCheckID(targetPool string) string { return targetPool + "/healthCheck" }

// Owner returns the ID of the resource that an attachment belongs to.
func Owner(kind, id string) string {
	if kind == kinds.ProjectIAMMember {
		return ID(Prefix(id, 2), kinds.ServiceAccount, strings.TrimPrefix(path.Base(id), "serviceAccount:"))
	}
	return Prefix(id, 6)
}

// ComputeScope returns the scope of a kind's resources in a project and a region, which may be "global".
func ComputeScope(kind, project, region string) string {
	if region == "global" || kind == kinds.Network || kind == kinds.Firewall || kind == kinds.HTTPHealthCheck {
		return "projects/" + project + "/global"
	}
	return "projects/" + project + "/regions/" + region
}

// ServerID returns what tells a resource from an earlier one of its name. Node pools have nothing of the kind.
func ServerID(live tree.Tree) string {
	return tree.As[string](live, "id") + tree.As[string](live, "uniqueId")
}

// MembersID returns the ID of the members that a cluster has in a target pool.
func MembersID(targetPool, clusterID string) string {
	return targetPool + "/clusters/" + Location(clusterID) + "/" + path.Base(clusterID)
}

// MembersCluster returns the ID of the cluster in the ID of a target pool's members.
func MembersCluster(id string) string {
	return ClusterID(Project(id), path.Base(path.Dir(id)), path.Base(id))
}

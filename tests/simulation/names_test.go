package simulation

import (
	"path"
	"strings"
)

const (
	storeHost = "127.0.0.1:1"

	project       = "demo-project"
	zone          = "us-central1-a"
	secondZone    = "us-central1-b"
	projectPath   = "projects/" + project
	globalPath    = projectPath + "/global"
	regionPath    = projectPath + "/regions/us-central1"
	zonePath      = projectPath + "/locations/" + zone
	accountDomain = "@" + project + ".iam.gserviceaccount.com"

	networkID    = globalPath + "/networks/net"
	subnetworkID = regionPath + "/subnetworks/sub"

	standInLabel = "gkeup-stand-in-for"
)

// The kinds, named as in a resource's path. All but the first two are keys of a spec too.
const (
	clusters        = "clusters"
	instanceGroups  = "instanceGroupManagers"
	nodePools       = "nodePools"
	networks        = "networks"
	subnetworks     = "subnetworks"
	routers         = "routers"
	firewalls       = "firewalls"
	addresses       = "addresses"
	healthChecks    = "httpHealthChecks"
	targetPools     = "targetPools"
	forwardingRules = "forwardingRules"
	serviceAccounts = "serviceAccounts"
	topics          = "topics"
)

// idOf returns the path of a resource of any kind but a node pool.
func idOf(kind, name string) string {
	switch kind {
	case clusters:
		return zonePath + "/clusters/" + name
	case networks, firewalls, healthChecks:
		return globalPath + "/" + kind + "/" + name
	case topics:
		return projectPath + "/topics/" + name
	case serviceAccounts:
		return projectPath + "/serviceAccounts/" + strings.TrimSuffix(name, accountDomain) + accountDomain
	}
	return regionPath + "/" + kind + "/" + name
}

func poolID(cluster, name string) string { return cluster + "/nodePools/" + name }

// parentOf returns the cluster of a pool.
func parentOf(id string) string {
	cluster, _, _ := strings.Cut(id, "/nodePools/")
	return cluster
}

func kindOf(id string) string {
	return path.Base(id[:max(strings.LastIndexByte(id, '/'), 0)])
}

func inCluster(id string) bool { return strings.HasPrefix(id, zonePath+"/clusters/") }

// relative turns a link into a path.
func relative(link string) string {
	return link[max(strings.Index(link, "projects/"), 0):]
}

// urlOf returns where the sandbox serves a path.
func urlOf(id string) string {
	for _, scope := range []string{"/global/", "/regions/", "/zones/"} {
		if strings.Contains(id, scope) {
			return "/compute/v1/" + id
		}
	}
	return "/v1/" + id
}

// subjectOf returns the resource that a plan's ID names or, for an attachment, belongs to.
func subjectOf(id string) string {
	if _, email, isRoles := strings.Cut(id, "serviceAccount:"); isRoles {
		return idOf(serviceAccounts, email)
	}
	if rest, found := strings.CutPrefix(id, regionPath+"/targetPools/"); found {
		name, _, _ := strings.Cut(rest, "/")
		return idOf(targetPools, name)
	}
	return id
}

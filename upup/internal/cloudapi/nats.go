package cloudapi

import (
	"cmp"
	"path"
	"slices"

	"github.com/gkeup/gkeup/internal/gcpname"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Stranded returns the IDs of the pools whose private nodes a router serves as it is, and no router
// would once it is as after, which is nil for its deletion. A cluster stands for pools that it does not list.
func (u *Usage) Stranded(router, after tree.Tree) []string {
	network := gcpname.Relative(tree.As[string](router, "network"))
	remaining := tree.List[tree.Tree](after, "nats")
	for _, other := range u.lists[kinds.Router] {
		if other.id != u.used.ID && Mentions(other.live["network"], network) {
			remaining = append(remaining, tree.List[tree.Tree](other.live, "nats")...)
		}
	}
	var ids []string
	for _, cluster := range u.lists[kinds.Cluster] {
		if gcpname.Region(Location(cluster.id)) != Location(u.used.ID) || !Mentions(cluster.live["networkConfig"], network) {
			continue
		}
		for id, subnetwork := range privateNodes(cluster) {
			if loses(subnetwork, tree.List[tree.Tree](router, "nats"), remaining) {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// Expect counts a router that is yet to be written to those that may take over.
func (u *Usage) Expect(id string, router tree.Tree) {
	if path.Dir(id) == path.Dir(u.used.ID) {
		u.lists[kinds.Router] = append(u.lists[kinds.Router], listed{id, router})
	}
}

// privateNodes maps each pool without public addresses to the name of its subnetwork.
func privateNodes(cluster listed) map[string]string {
	subnetworks := map[string]string{}
	usual := tree.As[string](cluster.live, "networkConfig", "subnetwork")
	private := tree.As[bool](cluster.live, "networkConfig", "defaultEnablePrivateNodes") ||
		tree.As[bool](cluster.live, "privateClusterConfig", "enablePrivateNodes")
	if private && tree.As[bool](cluster.live, "autopilot", "enabled") {
		return map[string]string{cluster.id: path.Base(usual)}
	}
	for _, pool := range tree.List[tree.Tree](cluster.live, "nodePools") {
		own, says := tree.Get(pool, "networkConfig", "enablePrivateNodes").(bool)
		if own || private && !says {
			id := ID(cluster.id, kinds.NodePool, tree.As[string](pool, "name"))
			subnetworks[id] = path.Base(cmp.Or(tree.As[string](pool, "networkConfig", "subnetwork"), usual))
		}
	}
	return subnetworks
}

// loses reports whether a subnetwork is left without a type of NAT that it has now.
func loses(subnetwork string, now, remaining []tree.Tree) bool {
	for _, nat := range now {
		replaces := func(other tree.Tree) bool { return serves(other, subnetwork) && natType(other) == natType(nat) }
		if serves(nat, subnetwork) && !slices.ContainsFunc(remaining, replaces) {
			return true
		}
	}
	return false
}

func natType(nat tree.Tree) string { return cmp.Or(tree.As[string](nat, "type"), "PUBLIC") }

// serves takes a subnetwork's name, which is unique in the NAT's network and region.
func serves(nat tree.Tree, subnetwork string) bool {
	if nat["sourceSubnetworkIpRangesToNat"] != "LIST_OF_SUBNETWORKS" {
		return true
	}
	return slices.ContainsFunc(tree.List[tree.Tree](nat, "subnetworks"), func(entry tree.Tree) bool {
		return path.Base(tree.As[string](entry, "name")) == subnetwork
	})
}

package kinds

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/gcpname"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// reducesNAT reports whether a change to a router may take a NAT away, whole or from a subnetwork.
func reducesNAT(change plan.Change) bool {
	before, _ := change.Before.(tree.Tree)
	after, _ := change.After.(tree.Tree)
	if before == nil || !strings.HasPrefix(change.Path, "nats[") {
		return false
	}
	listed := after["subnetworks"]
	return after == nil || listed != nil && !diff.Same(Fields(Router), change.Path, tree.Tree{"subnetworks": listed}, before)
}

// withoutNAT returns the IDs of the pools whose private nodes a router serves as it is, and no router
// would once it is as after, which is nil for its deletion. A cluster stands for pools that it does not list.
func withoutNAT(router Listed, after tree.Tree, around Listing) []string {
	network := gcpname.Relative(tree.As[string](router.Live, "network"))
	remaining := tree.List[tree.Tree](after, "nats")
	for _, other := range around[Router] {
		if other.ID != router.ID && gcpname.Mentions(other.Live["network"], network) {
			remaining = append(remaining, tree.List[tree.Tree](other.Live, "nats")...)
		}
	}
	var ids []string
	for _, cluster := range around[Cluster] {
		if gcpname.Region(gcpname.Location(cluster.ID)) != gcpname.Location(router.ID) || !gcpname.Mentions(cluster.Live["networkConfig"], network) {
			continue
		}
		for id, subnetwork := range privateNodes(cluster) {
			if loses(subnetwork, tree.List[tree.Tree](router.Live, "nats"), remaining) {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// privateNodes maps each pool without public addresses to the name of its subnetwork.
func privateNodes(cluster Listed) map[string]string {
	subnetworks := map[string]string{}
	usual := tree.As[string](cluster.Live, "networkConfig", "subnetwork")
	private := tree.As[bool](cluster.Live, "networkConfig", "defaultEnablePrivateNodes") ||
		tree.As[bool](cluster.Live, "privateClusterConfig", "enablePrivateNodes")
	if private && tree.As[bool](cluster.Live, "autopilot", "enabled") {
		return map[string]string{cluster.ID: path.Base(usual)}
	}
	for _, pool := range tree.List[tree.Tree](cluster.Live, "nodePools") {
		own, says := tree.Get(pool, "networkConfig", "enablePrivateNodes").(bool)
		if own || private && !says {
			id := PoolID(cluster.ID, tree.As[string](pool, "name"))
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

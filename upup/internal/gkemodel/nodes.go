package gkemodel

import (
	"cmp"
	"path"
	"slices"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/gcpname"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gketasks"
)

// This file holds what the cluster and its pools need, though no field of theirs names it.

// order adds the dependencies that no reference shows: nodes come up only if
// their account has its roles and, without public addresses, if there is a NAT.
// And a cluster that names no subnetwork gets the one that is named like its network.
func (m *Model) order() {
	cluster := m.Cluster.Settings
	implied := m.byID[kinds.Of(kinds.Subnetwork).ID(m.placeOf(m.entries[m.Cluster.ID]), path.Base(m.network()))]
	if implied != nil && cluster["subnetwork"] == nil {
		dependOn(m.Cluster, implied)
	}
	var rolesAndRouters []delta.Declared
	for _, task := range m.Tasks {
		switch task.(type) {
		case *gketasks.ProjectIAMMember, *gketasks.Router:
			rolesAndRouters = append(rolesAndRouters, task)
		}
	}
	for _, task := range m.Tasks {
		base := task.Base()
		if !cloudapi.InCluster(base.Kind) {
			continue
		}
		private := tree.As[bool](cluster, "networkConfig", "defaultEnablePrivateNodes") || tree.As[bool](base.Settings, "networkConfig", "enablePrivateNodes")
		for _, other := range rolesAndRouters {
			switch other := other.(type) {
			case *gketasks.ProjectIAMMember:
				if !Idle(other) && slices.Contains(base.After, other.After[0]) {
					dependOn(task, other)
				}
			case *gketasks.Router:
				if private && m.servesCluster(other) {
					dependOn(task, other)
				}
			}
		}
	}
}

func (m *Model) network() string {
	return cmp.Or(tree.As[string](m.Cluster.Settings, "network"), "default")
}

func (m *Model) servesCluster(router *gketasks.Router) bool {
	return len(tree.As[[]any](router.Settings, "nats")) > 0 && gcpname.Location(router.ID) == m.Document.Region() &&
		diff.Same(kinds.Fields(kinds.Router), "network", m.network(), router.Settings["network"])
}

package cloudapi

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gkeup/gkeup/internal/gcpname"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// everywhere makes a project the scope of all its clusters.
const everywhere = "/locations/-"

// Users returns the IDs of what uses a live resource, as far as they could be read. It looks
// in the resource's project and region, and at the clusters of one project. The cluster's ID gives
// that project, and the region for a global resource. The service knows the rest.
func (a *API) Users(ctx context.Context, used Ref, live tree.Tree, clusterID string) ([]string, error) {
	if used.Kind == schema.Router {
		return a.natUsers(ctx, used.ID, live, clusterID)
	}
	links := tree.List[string](live, "users")
	if used.Kind == schema.Network && !tree.As[bool](live, "autoCreateSubnetworks") {
		links = append(links, tree.List[string](live, "subnetworks")...)
	}
	region := gcpname.Region(Location(clusterID))
	if strings.Contains(used.ID, "/regions/") {
		region = Location(used.ID)
	}
	var mu sync.Mutex
	var reads errgroup.Group
	for kind := range collections {
		scope, users := ComputeScope(kind, Project(used.ID), region), computeUsers
		switch {
		case kind == schema.NodePool, !refers(schema.Of(kind), used.Kind):
			continue
		case kind == schema.Cluster:
			scope, users = Prefix(clusterID, 2)+everywhere, clusterUsers
		case kind == schema.Subnetwork, used.Kind == schema.ServiceAccount:
			continue // A network lists its subnetworks itself, and a firewall rule that names an account does not need it.
		}
		reads.Go(func() error {
			items, err := a.List(ctx, kind, scope)
			mu.Lock()
			defer mu.Unlock()
			for _, item := range items {
				links = append(links, users(scope, item, used.ID)...)
			}
			return err
		})
	}
	err := reads.Wait()
	for i, link := range links {
		links[i] = gcpname.Relative(link)
	}
	slices.Sort(links)
	return slices.DeleteFunc(slices.Compact(links), func(id string) bool { return id == used.ID }), err
}

// natUsers returns the clusters with private nodes that a router's NATs may serve. Nothing refers to a router.
func (a *API) natUsers(ctx context.Context, id string, router tree.Tree, clusterID string) (ids []string, err error) {
	if len(tree.As[[]any](router, "nats")) == 0 {
		return nil, nil
	}
	clusters, err := a.List(ctx, schema.Cluster, Prefix(clusterID, 2)+everywhere)
	for _, cluster := range clusters {
		location := tree.As[string](cluster, "location")
		private := slices.ContainsFunc(tree.List[tree.Tree](cluster, "nodePools"), func(pool tree.Tree) bool {
			return tree.As[bool](pool, "networkConfig", "enablePrivateNodes")
		})
		if private && gcpname.Region(location) == Location(id) && Mentions(cluster["networkConfig"], gcpname.Relative(tree.As[string](router, "network"))) {
			ids = append(ids, ClusterID(Project(clusterID), location, tree.As[string](cluster, "name")))
		}
	}
	return ids, err
}

func computeUsers(_ string, resource tree.Tree, id string) []string {
	if !Mentions(resource, id) {
		return nil
	}
	return []string{tree.As[string](resource, "selfLink")}
}

// clusterUsers returns a cluster if its own settings use a resource, and otherwise those of its pools that do.
func clusterUsers(scope string, cluster tree.Tree, id string) []string {
	clusterID := ClusterID(Project(scope), tree.As[string](cluster, "location"), tree.As[string](cluster, "name"))
	own := maps.Clone(cluster)
	delete(own, "nodePools")
	delete(own, "nodeConfig") // It mirrors the first pool.
	if Mentions(own, id) {
		return []string{clusterID}
	}
	var pools []string
	for _, pool := range tree.List[tree.Tree](cluster, "nodePools") {
		if Mentions(pool, id) {
			pools = append(pools, ID(clusterID, schema.NodePool, tree.As[string](pool, "name")))
		}
	}
	return pools
}

// refers reports whether a field, or one below it, can name a resource of a kind.
func refers(field *schema.Field, kind string) bool {
	if field == nil {
		return false
	}
	for _, child := range field.Fields {
		if refers(child, kind) {
			return true
		}
	}
	return field.Refers == kind || refers(field.Elem, kind)
}

// Mentions reports whether a value holds an ID at any depth: as it is, as a link or, for an account, as its address.
func Mentions(value any, id string) bool {
	switch value := value.(type) {
	case string:
		return gcpname.Relative(value) == id || strings.Contains(value, "@") && value == path.Base(id)
	case []any:
		return slices.ContainsFunc(value, func(element any) bool { return Mentions(element, id) })
	case tree.Tree:
		for _, child := range value {
			if Mentions(child, id) {
				return true
			}
		}
	}
	return false
}

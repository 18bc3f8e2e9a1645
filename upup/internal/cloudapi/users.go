package cloudapi

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Users returns the IDs of what refers to a live resource, as far as they could be read. It looks
// in the resource's project and region, and at the clusters of one project. The cluster's ID gives
// that project, and the region for a global resource. The service knows the rest.
func (a *API) Users(ctx context.Context, used Ref, live tree.Tree, clusterID string) ([]string, error) {
	links := tree.List[string](live, "users")
	if used.Kind == schema.Network && !tree.As[bool](live, "autoCreateSubnetworks") {
		links = append(links, tree.List[string](live, "subnetworks")...)
	}
	region := Region(Location(clusterID))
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
			scope, users = Prefix(clusterID, 2)+"/locations/-", clusterUsers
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
		links[i] = Relative(link)
	}
	slices.Sort(links)
	return slices.DeleteFunc(slices.Compact(links), func(id string) bool { return id == used.ID }), err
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
		return Relative(value) == id || strings.Contains(value, "@") && value == path.Base(id)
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

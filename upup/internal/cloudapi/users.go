package cloudapi

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/gcpname"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// everywhere makes a project the scope of all its clusters.
const everywhere = "/locations/-"

// Usage is one reading of all that may use a resource.
type Usage struct {
	used Ref
	// lists holds, by kind, the resources that can refer to it. A router has the other routers of its region.
	lists map[string][]listed
}

// listed is an item of a list, with its ID.
type listed struct {
	id   string
	live tree.Tree
}

// Usage reads what may use a resource: the resources of its project and region, and the clusters of its project
// and of the given cluster's. That cluster, if there is one, also gives the region for a global resource. The service knows the rest.
// With an error, the result holds what could be read.
func (a *API) Usage(ctx context.Context, used Ref, clusterID string) (*Usage, error) {
	u := &Usage{used: used, lists: map[string][]listed{}}
	var mu sync.Mutex
	var reads errgroup.Group
	read := func(kind, scope string, optional bool) {
		reads.Go(func() error {
			items, err := a.List(ctx, kind, scope)
			mu.Lock()
			defer mu.Unlock()
			for _, item := range items {
				u.lists[kind] = append(u.lists[kind], listed{idIn(scope, kind, item), item})
			}
			if optional && gcp.Disabled(err) {
				return nil
			}
			return err
		})
	}
	var region string
	if strings.Contains(used.ID, "/regions/") {
		region = Location(used.ID)
	} else if clusterID != "" {
		region = gcpname.Region(Location(clusterID))
	}
	home := Prefix(cmp.Or(clusterID, used.ID), 2)
	for kind := range collections {
		switch {
		case !mayUse(kind, used.Kind):
		case kind != kinds.Cluster:
			if scope := ComputeScope(kind, Project(used.ID), region); !strings.HasSuffix(scope, "/regions/") {
				read(kind, scope, false)
			}
		default:
			read(kind, home+everywhere, false)
			if Prefix(used.ID, 2) != home {
				read(kind, Prefix(used.ID, 2)+everywhere, true) // A project that does not use GKE has no clusters.
			}
		}
	}
	return u, reads.Wait()
}

// mayUse reports whether resources of a kind have to be listed to find the users of another kind.
func mayUse(kind, used string) bool {
	switch {
	case used == kinds.Router:
		return kind == kinds.Cluster || kind == kinds.Router // Nothing refers to a router, but nodes need its NATs.
	case kind == kinds.NodePool, kind == kinds.Subnetwork:
		return false // A cluster lists its pools itself, and a network its subnetworks.
	case used == kinds.ServiceAccount:
		return kind == kinds.Cluster // A firewall rule that names an account does not need it.
	}
	return refers(kinds.Fields(kind), used)
}

func idIn(scope, kind string, item tree.Tree) string {
	if kind == kinds.Cluster {
		return ClusterID(Project(scope), tree.As[string](item, "location"), tree.As[string](item, "name"))
	}
	return ID(scope, kind, tree.As[string](item, "name"))
}

// Users returns the IDs of what uses the live resource.
func (u *Usage) Users(live tree.Tree) []string {
	if u.used.Kind == kinds.Router {
		return u.Stranded(live, nil)
	}
	links := tree.List[string](live, "users")
	if u.used.Kind == kinds.Network && !tree.As[bool](live, "autoCreateSubnetworks") {
		links = append(links, tree.List[string](live, "subnetworks")...)
	}
	for i, link := range links {
		links[i] = gcpname.Relative(link)
	}
	for kind, items := range u.lists {
		for _, item := range items {
			if kind == kinds.Cluster {
				links = append(links, clusterUsers(item, u.used.ID)...)
			} else if Mentions(item.live, u.used.ID) {
				links = append(links, item.id)
			}
		}
	}
	slices.Sort(links)
	return slices.DeleteFunc(slices.Compact(links), func(id string) bool { return id == u.used.ID })
}

// clusterUsers returns a cluster if its own settings use a resource, and otherwise those of its pools that do.
func clusterUsers(cluster listed, id string) []string {
	own := maps.Clone(cluster.live)
	delete(own, "nodePools")
	delete(own, "nodeConfig") // It mirrors the first pool.
	if Mentions(own, id) {
		return []string{cluster.id}
	}
	var pools []string
	for _, pool := range tree.List[tree.Tree](cluster.live, "nodePools") {
		if Mentions(pool, id) {
			pools = append(pools, ID(cluster.id, kinds.NodePool, tree.As[string](pool, "name")))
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

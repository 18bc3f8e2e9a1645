package cloudapi

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gkeup/gkeup/internal/gcpname"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Group is the managed instance group that holds a pool's nodes in one zone.
type Group struct {
	ID, Pool    string
	Size        int
	Fingerprint string
	// TargetPools holds IDs.
	TargetPools []string
}

// Groups returns the instance groups of live pools, with one list for each zone.
// A group that has just gone is left out.
func (a *API) Groups(ctx context.Context, pools ...tree.Tree) ([]Group, error) {
	var named []Group
	zones := map[string]*[]tree.Tree{}
	var reads errgroup.Group
	for _, pool := range pools {
		for _, link := range tree.List[string](pool, "instanceGroupUrls") {
			id := gcpname.Relative(link)
			named = append(named, Group{ID: id, Pool: tree.As[string](pool, "name")})
			if zone := path.Dir(id); zones[zone] == nil {
				items := new([]tree.Tree)
				zones[zone] = items
				reads.Go(func() (err error) {
					*items, err = a.list(ctx, zone)
					return err
				})
			}
		}
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	var groups []Group
	for _, group := range named {
		live := find(*zones[path.Dir(group.ID)], "name", path.Base(group.ID))
		if live == nil {
			continue
		}
		group.Size = int(tree.As[float64](live, "targetSize"))
		group.Fingerprint = tree.As[string](live, "fingerprint")
		for _, link := range tree.List[string](live, "targetPools") {
			group.TargetPools = append(group.TargetPools, gcpname.Relative(link))
		}
		groups = append(groups, group)
	}
	return groups, nil
}

// GroupLinks returns the IDs of a live pool's instance groups.
func GroupLinks(pool tree.Tree) []string {
	links := tree.List[string](pool, "instanceGroupUrls")
	for i, link := range links {
		links[i] = gcpname.Relative(link)
	}
	return links
}

// SameGroups reports whether two lists of instance groups can be those of one pool. A pool has no id,
// but the names of its groups hold a hash that a new pool does not repeat. Lists with no zone in common tell nothing.
func SameGroups(before, now []string) bool {
	shareZone := false
	for _, id := range before {
		if slices.Contains(now, id) {
			return true
		}
		shareZone = shareZone || slices.ContainsFunc(now, func(other string) bool { return gcpname.Location(other) == gcpname.Location(id) })
	}
	return !shareZone
}

// Identity returns what the record keeps to know a resource again: the server's id or, for a pool, a digest of each instance group.
func Identity(kind string, live tree.Tree) string {
	var digests []string
	for _, link := range GroupLinks(live) {
		digests = append(digests, fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(link))))
	}
	return cmp.Or(ServerID(kind, live), strings.Join(digests, " "))
}

// Differ reports whether two identities are known to be those of two resources.
func Differ(a, b string) bool {
	shared := func(part string) bool { return slices.Contains(strings.Fields(b), part) }
	return a != "" && b != "" && !slices.ContainsFunc(strings.Fields(a), shared)
}

// Identifying returns a resource with nothing but what Identity reads.
func Identifying(kind string, live tree.Tree) tree.Tree {
	out := tree.Tree{}
	if id := ServerID(kind, live); id != "" {
		tree.Set(out, id, kinds.LifetimeOf(kind).ServerID.Keys()...)
	}
	if groups := live["instanceGroupUrls"]; groups != nil {
		out["instanceGroupUrls"] = groups
	}
	return out
}

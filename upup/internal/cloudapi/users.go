package cloudapi

import (
	"context"
	"slices"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Users returns the IDs of resources that would keep a live one from being
// deleted. It finds those that are cheap to find; the service knows the rest.
func (a *API) Users(ctx context.Context, kind, id string, live tree.Tree) ([]string, error) {
	links := tree.List[string](live, "users")
	if kind == schema.Network {
		if !tree.As[bool](live, "autoCreateSubnetworks") {
			links = append(links, tree.List[string](live, "subnetworks")...)
		}
		firewalls, err := a.List(ctx, schema.Firewall, Prefix(id, 3))
		if err != nil {
			return nil, err
		}
		for _, firewall := range firewalls {
			if Relative(tree.As[string](firewall, "network")) == id {
				links = append(links, tree.As[string](firewall, "selfLink"))
			}
		}
	}
	for i, link := range links {
		links[i] = Relative(link)
	}
	slices.Sort(links)
	return links, nil
}

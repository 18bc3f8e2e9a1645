package cloudup

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
)

// This file holds the plans of a run's clusters against each other, and their deletions against the cloud.

// noteCreators explains the errors of resources that lack what another manifest
// of the run is about to create. Manifests do not wait for each other.
func noteCreators(p *plan.Plan, models []*gkemodel.Model) {
	creators := map[string]*plan.Cluster{}
	for _, c := range p.Clusters {
		for _, r := range c.Resources {
			if r.Action == plan.Create && r.Error == "" {
				creators[r.ID] = c
			}
		}
	}
	for i, c := range p.Clusters {
		note := func(from, needed string) {
			if creator := creators[needed]; creator != nil && creator != c {
				if r := resourceOf(c, from); r != nil && r.Error != "" {
					r.Notes = append(r.Notes, fmt.Sprintf("manager %s creates %s in this run; run again once it exists",
						claims.ManagerOf(creator.Manager, creator.Name), needed))
				}
			}
		}
		for _, r := range c.Resources {
			note(r.ID, r.ID)
		}
		for _, reference := range models[i].Outside {
			note(reference.From, reference.ID)
		}
	}
}

// users returns what uses a resource. If they cannot all be read, the plan says so.
func users(ctx context.Context, api *cloudapi.API, c *plan.Cluster, r *plan.Resource) []string {
	ids, err := api.Users(ctx, cloudapi.Ref{Kind: r.Kind, ID: r.ID}, r.Observed, cloudapi.ClusterID(c.Project, c.Location, c.Name))
	if warning := fmt.Sprintf("what still uses it is not fully known: %v", err); err != nil && !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
	return ids
}

// accountInUse is the refusal to delete an account that nodes run as. IAM refuses no deletion, so there is no other check.
func accountInUse(users []string) error {
	return fmt.Errorf("refused: nodes still run as this account: %s; give them another, or keep it by declaring it with the lifecycle ExistsAndValidates",
		strings.Join(users, ", "))
}

// deletion is a resource that a run deletes, in the plan that does so.
type deletion struct {
	cluster  *plan.Cluster
	resource *plan.Resource
}

// checkDeletions holds what a run deletes against the plans of all its clusters, and against the cloud.
func checkDeletions(ctx context.Context, api *cloudapi.API, p *plan.Plan) {
	work := map[string][]*plan.Resource{}
	deleters := map[string]*plan.Cluster{}
	var deletions []deletion
	for _, c := range p.Clusters {
		refused := blocked(c)
		for _, r := range c.Resources {
			work[r.ID] = append(work[r.ID], r)
			if r.Action == plan.Delete && !cloudapi.InCluster(r.Kind) && !cloudapi.Attachment(r.Kind) {
				if deletions = append(deletions, deletion{c, r}); !refused {
					deleters[r.ID] = c
				}
			}
		}
	}
	for id, c := range deleters {
		for _, r := range work[id] {
			if r.Leftover && r.Action != plan.Delete {
				*r = plan.Resource{Kind: r.Kind, Name: r.Name, ID: id, Action: plan.None, Leftover: true, Forget: true, Error: r.Error}
				r.Notes = []string{"manager " + claims.ManagerOf(c.Manager, c.Name) + " created it, and deletes it in this run"}
			}
		}
	}
	each(ctx, len(deletions), clustersAtOnce, func(ctx context.Context, i int) error {
		c, r := deletions[i].cluster, deletions[i].resource
		staying := slices.DeleteFunc(users(ctx, api, c, r), func(id string) bool { return letsGo(work, id, r) || leavesWithCluster(p, id) })
		switch list := strings.Join(staying, ", "); {
		case len(staying) == 0:
		case r.Kind == schema.Router:
			r.Warnings = append(r.Warnings, "the private nodes of these lose its NAT: "+list)
		case r.Kind == schema.ServiceAccount:
			r.Error = accountInUse(staying).Error()
		default:
			r.Warnings = append(r.Warnings, "blocked while these use it, and gkeup will not delete them: "+list)
		}
		return nil
	})
}

// letsGo reports whether a run deletes a user of a resource, or points it elsewhere.
func letsGo(work map[string][]*plan.Resource, user string, used *plan.Resource) bool {
	plans := work[user]
	if used.Kind == schema.HTTPHealthCheck { // A target pool's check has a task of its own.
		plans = slices.Concat(plans, work[cloudapi.HealthCheckID(user)])
	}
	return slices.ContainsFunc(plans, func(r *plan.Resource) bool {
		return r.Action == plan.Delete || slices.ContainsFunc(r.Changes, func(change plan.Change) bool {
			// A forwarding rule holds the number of its address.
			return cloudapi.Mentions(change.Before, used.ID) || used.Kind == schema.Address && tree.Equal(change.Before, used.Observed["address"])
		})
	})
}

// leavesWithCluster reports whether GKE deletes a resource along with a cluster of the run.
func leavesWithCluster(p *plan.Plan, id string) bool {
	return slices.ContainsFunc(p.Clusters, func(c *plan.Cluster) bool {
		// The names of GKE's own firewall rules may cut the cluster's short.
		own := !strings.Contains(id, "/clusters/") && strings.HasPrefix(path.Base(id), "gke-"+c.Name[:min(len(c.Name), 20)]+"-")
		return c.Delete && c.Error == "" && (own || cloudapi.ClusterOf(id) == cloudapi.ClusterID(c.Project, c.Location, c.Name))
	})
}

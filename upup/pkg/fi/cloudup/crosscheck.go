package cloudup

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
)

func resourceOf(c *plan.Cluster, id string) *plan.Resource {
	if i := slices.IndexFunc(c.Resources, func(r *plan.Resource) bool { return r.ID == id }); i >= 0 {
		return c.Resources[i]
	}
	return nil
}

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
						managerOf(creator.Manager, creator.Name), needed))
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

// checkReferences fails the resources that would be made to refer to something
// that will not exist. A reference that is already in place costs no request.
func (c *planning) checkReferences(ctx context.Context) {
	written := slices.DeleteFunc(slices.Clone(c.model.Outside), func(reference gkemodel.Reference) bool {
		r := resourceOf(c.out, reference.From)
		if doomed := resourceOf(c.out, reference.ID); r != nil && doomed != nil && doomed.Action == plan.Delete {
			doomed.Error = fmt.Sprintf("%s/%s still refers to it; declare it again or remove that reference", r.Kind, r.Name)
		}
		return r == nil || !slices.ContainsFunc(r.Changes, func(change plan.Change) bool {
			return cloudapi.Mentions(change.After, reference.Value)
		})
	})
	errs := each(ctx, len(written), 0, func(ctx context.Context, i int) error {
		live, err := c.api.Get(ctx, written[i].Kind, written[i].ID)
		switch {
		case gcp.Classify(err) == gcp.Forbidden:
			return nil // Using a resource takes another permission than reading it.
		case err == nil && live == nil:
			return c.model.Dangling(written[i])
		}
		return err
	})
	for i, err := range errs {
		if r := resourceOf(c.out, written[i].From); err != nil {
			r.Error = strings.TrimPrefix(r.Error+"\n"+err.Error(), "\n")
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

// checkReplacements refuses to replace what others depend on.
func (c *planning) checkReplacements(ctx context.Context) {
	for _, r := range c.out.Resources {
		if r.Action != plan.Replace || r.Kind == schema.NodePool {
			continue
		}
		names := users(ctx, c.api, c.out, r)
		for i, id := range names {
			if user := resourceOf(c.out, id); user != nil {
				names[i] = user.Kind + "/" + user.Name
			}
		}
		names = append(names, c.dependents(r)...)
		if slices.Sort(names); len(names) > 0 {
			r.Error = fmt.Sprintf("%s can be set only at creation, and it cannot be replaced while these depend on it: %s; declare a new one under another name and move them to it",
				strings.Join(forcing(r), ", "), strings.Join(slices.Compact(names), ", "))
		}
	}
}

// checkRanges refuses to take a secondary range from under the cluster. A subnetwork is
// updated before any pool goes, so the service would refuse that on every run.
func (c *planning) checkRanges(ctx context.Context) {
	for _, r := range c.out.Resources {
		if r.Kind != schema.Subnetwork || r.Action != plan.Update || r.Leftover {
			continue
		}
		for _, change := range r.Changes {
			old, _ := change.Before.(tree.Tree)
			if old["rangeName"] == nil {
				continue
			}
			cluster, _ := c.api.Get(ctx, schema.Cluster, c.model.Cluster.ID) // Without it, the service has the last word.
			if names := rangeUsers(cluster, r.ID, tree.As[string](old, "rangeName")); names != nil {
				r.Error = fmt.Sprintf("%s is in use by %s; keep it as it is until they are gone or use another, and change it in a later run",
					change.Path, strings.Join(names, ", "))
			}
		}
	}
}

func rangeUsers(cluster tree.Tree, subnetwork, name string) (names []string) {
	if cloudapi.Mentions(cluster["networkConfig"], subnetwork) && cloudapi.Mentions(cluster["ipAllocationPolicy"], name) {
		names = append(names, schema.Cluster+"/"+tree.As[string](cluster, "name"))
	}
	for _, pool := range tree.List[tree.Tree](cluster, "nodePools") {
		if cloudapi.Mentions(pool["networkConfig"], subnetwork) && tree.As[string](pool, "networkConfig", "podRange") == name {
			names = append(names, schema.NodePool+"/"+tree.As[string](pool, "name"))
		}
	}
	return names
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
				r.Notes = []string{"manager " + managerOf(c.Manager, c.Name) + " created it, and deletes it in this run"}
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

// dependents returns the tasks that depend on a resource and exist already.
func (c *planning) dependents(r *plan.Resource) []string {
	var names []string
	for _, task := range c.model.Tasks {
		base := task.Base()
		// A target pool's successor is created with the health check.
		if base.Kind == schema.PoolHealthCheck && r.Kind == schema.TargetPool || gkemodel.Idle(task) || !slices.Contains(gkemodel.After(task), r.ID) {
			continue
		}
		if dependent := resourceOf(c.out, base.ID); dependent == nil || dependent.Action != plan.Create {
			names = append(names, base.String())
		}
	}
	return names
}

func forcing(r *plan.Resource) []string {
	var paths []string
	for _, change := range r.Changes {
		if change.ForcesReplace {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// touchesCluster reports whether a plan has the cluster or one of its pools in it.
func touchesCluster(c *plan.Cluster) bool {
	return slices.ContainsFunc(c.Resources, func(r *plan.Resource) bool { return cloudapi.InCluster(r.Kind) })
}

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

// checkReferences fails the resources that would be made to refer to something
// that will not exist. A reference that is already in place costs no request.
func (c *planning) checkReferences(ctx context.Context) {
	written := slices.DeleteFunc(slices.Clone(c.model.Outside), func(reference gkemodel.Reference) bool {
		r := resourceOf(c.out, reference.From)
		if doomed := resourceOf(c.out, reference.ID); r != nil && doomed != nil && doomed.Action == plan.Delete {
			doomed.Error = fmt.Sprintf("%s/%s still refers to it; declare it again or remove that reference", r.Kind, r.Name)
		}
		return r == nil || !slices.ContainsFunc(r.Changes, func(change plan.Change) bool { return mentions(change.After, reference.Value) })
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

func mentions(value any, text string) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(element any) bool { return mentions(element, text) })
	case tree.Tree:
		for _, child := range value {
			if mentions(child, text) {
				return true
			}
		}
		return false
	}
	return value == text
}

// checkUsers refuses to replace what others depend on, and warns of what will block a deletion.
func (c *planning) checkUsers(ctx context.Context) {
	for _, r := range c.out.Resources {
		if r.Action != plan.Replace && r.Action != plan.Delete || r.Kind == schema.NodePool {
			continue
		}
		users, err := c.api.Users(ctx, r.Kind, r.ID, r.Observed)
		if err != nil {
			r.Warnings = append(r.Warnings, fmt.Sprintf("what still uses it is not known: %v", err))
		}
		if r.Action == plan.Delete {
			if users = slices.DeleteFunc(users, c.letsGo); len(users) > 0 {
				r.Warnings = append(r.Warnings, "blocked while these use it, and gkeup will not delete them: "+strings.Join(users, ", "))
			}
			continue
		}
		for i, id := range users {
			if user := resourceOf(c.out, id); user != nil {
				users[i] = user.Kind + "/" + user.Name
			}
		}
		users = append(users, c.dependents(r)...)
		if slices.Sort(users); len(users) > 0 {
			r.Error = fmt.Sprintf("%s can be set only at creation, and it cannot be replaced while these depend on it: %s; declare a new one under another name and move them to it",
				strings.Join(forcing(r), ", "), strings.Join(slices.Compact(users), ", "))
		}
	}
}

// letsGo reports whether the plan deletes or repoints a resource before those that it uses.
func (c *planning) letsGo(id string) bool {
	if r := resourceOf(c.out, id); r != nil && r.HasWork() {
		return true
	}
	// GKE deletes its own firewall rules with the cluster. Their names may cut the cluster's short.
	name := c.model.Document.Name
	return c.out.Delete && strings.HasPrefix(path.Base(id), "gke-"+name[:min(len(name), 20)])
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

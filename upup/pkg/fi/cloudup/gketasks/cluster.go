package gketasks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// Cluster is a GKE cluster. It is never replaced, and an update never deletes it.
type Cluster struct {
	delta.Resource
	// NodePools are created in the same request as the cluster, so that there is no throwaway default pool.
	NodePools          []*NodePool `json:"-"`
	DeletionProtection bool
}

// Find reads the cluster, and with it its etag and its pools.
func (e *Cluster) Find(c *fi.CloudupContext) (*Cluster, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *Cluster) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses a change to a field that can only be set at creation.
func (*Cluster) CheckChanges(a, _, changes *Cluster) error {
	var refusals []error
	for _, change := range changes.Changes() {
		if a != nil && route.CreateOnly(a.Kind, a.Settings, change) {
			refusals = append(refusals, fmt.Errorf(
				"%s can be set only at creation, and gkeup never replaces a cluster: give it its live value (%s), leave it out, or create another cluster",
				change.Path, reconcile.Show(change.Before)))
		}
	}
	return errors.Join(refusals...)
}

// RenderGCE makes the changes. The first update carries the etag in a.
func (*Cluster) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *Cluster) error {
	return run(c, t, jobOf(c, a, e, changes))
}

// RenderTerraform adds the cluster to a module.
func (*Cluster) RenderTerraform(t *gke.TerraformTarget, a, e, changes *Cluster) error {
	resource := terraformOf(a, e, changes)
	resource.DeletionProtection = e.DeletionProtection
	return addTerraform(t, resource)
}

// Describe implements delta.Describer.
func (e *Cluster) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	if r.Action == plan.Delete {
		var names []string
		for _, pool := range tree.List[tree.Tree](r.Observed, "nodePools") {
			names = append(names, tree.As[string](pool, "name"))
		}
		if names != nil {
			r.Warnings = append(r.Warnings, "these node pools go with the cluster, whoever declared them: "+strings.Join(names, ", "))
		}
	}
	return describe(c.Context(), e.driver(apiOf(c)), r)
}

// GetDependencies adds what the pools depend on, which a creation needs too.
func (e *Cluster) GetDependencies(map[string]fi.CloudupTask) []fi.CloudupTask {
	tasks := slices.Clone(e.After)
	for _, pool := range e.NodePools {
		for _, task := range pool.After {
			if task != fi.CloudupTask(e) && !slices.Contains(tasks, task) {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}

func (e *Cluster) driver(api *cloudapi.API) reconcile.Driver {
	driver := standardDriver(api, &e.Resource)
	driver.Create = func(context.Context) (route.Request, error) {
		pools := map[string]tree.Tree{}
		var order []string
		for _, pool := range e.NodePools {
			if reconcile.Writes(pool.Lifecycle) {
				pools[pool.Name], order = pool.Settings, append(order, pool.Name)
			}
		}
		return route.Create(e.Kind, e.ID, e.Settings, pools, order...)
	}
	driver.Update = func(ctx context.Context, live tree.Tree, changes []plan.Change) (_ []route.Request, err error) {
		var with route.Context
		if route.NeedsServerConfig(e.Kind, changes) {
			if with.ServerConfig, err = api.ServerConfig(ctx, e.ID); err != nil {
				return nil, err
			}
		}
		return route.Update(e.Kind, e.ID, live, changes, with)
	}
	driver.Passing = func(err error) bool { return awaitsAccount(e.GetDependencies(nil))(err) }
	return driver
}

// pending returns the changes that this task is going to make to some of a live cluster's fields.
// The task may be nil.
func (e *Cluster) pending(live tree.Tree, fields ...string) []plan.Change {
	if e == nil || live == nil || !reconcile.Writes(e.Lifecycle) {
		return nil
	}
	want := tree.Tree{}
	for _, field := range fields {
		if value := e.Settings[field]; value != nil {
			want[field] = value
		}
	}
	changes, _ := diff.Compare(e.Kind, live, want, diff.Options{})
	return changes
}

// upgraded returns a live cluster with the version that its pools will find once this task is done.
func (e *Cluster) upgraded(ctx context.Context, api *cloudapi.API, live tree.Tree) (tree.Tree, error) {
	changes := e.pending(live, "kubernetesVersion", "releaseChannel")
	if len(changes) == 0 {
		return live, nil
	}
	requests, err := e.driver(api).Update(ctx, live, changes)
	if err != nil {
		return nil, fmt.Errorf("its control plane cannot be upgraded: %w", err)
	}
	return route.Upgraded(live, requests), nil
}

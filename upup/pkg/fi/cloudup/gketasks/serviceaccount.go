package gketasks

import (
	"context"
	"path"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/retry"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/internal/tasktypes"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// ServiceAccount is an IAM service account. ProjectIAMMember gives it its roles.
type ServiceAccount struct{ delta.Resource }

func init() { tasktypes.Register[ServiceAccount]() }

// Find reads the resource.
func (e *ServiceAccount) Find(c *fi.CloudupContext) (*ServiceAccount, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *ServiceAccount) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses what no call can change.
func (*ServiceAccount) CheckChanges(a, _, changes *ServiceAccount) error {
	return checkRoutes(a, changes)
}

// RenderGCE makes the changes, and waits until IAM reliably shows a new account.
func (*ServiceAccount) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *ServiceAccount) error {
	job := jobOf(c, a, e, changes)
	if err := run(c, t, job); err != nil || a != nil {
		return err
	}
	return awaitVisible(c.Context(), job.Driver)
}

// RenderTerraform adds the resource to a module.
func (*ServiceAccount) RenderTerraform(t *gke.TerraformTarget, a, e, changes *ServiceAccount) error {
	return addTerraform(t, terraformOf(a, e, changes))
}

// Describe implements delta.Describer.
func (e *ServiceAccount) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	if err := describe(c.Context(), e.driver(apiOf(c)), r); err != nil || r.Action != plan.Create || e.Settings["description"] == nil {
		return err
	}
	// The declared description takes the signature's place once the record shows the creation.
	requests, err := kinds.Routes(e.Kind).Update(e.ID, tree.Tree{}, []plan.Change{{Path: "description", After: e.Settings["description"]}}, route.Context{})
	addSteps(r, requests...)
	return err
}

func (e *ServiceAccount) driver(api *cloudapi.API) reconcile.Driver {
	return standardDriver(api, &e.Resource)
}

func (e *ServiceAccount) email() string { return path.Base(e.ID) }

// awaitVisible waits for several good reads in a row, since IAM's replicas learn of an account one by one.
func awaitVisible(ctx context.Context, driver reconcile.Driver) error {
	var backoff retry.Backoff
	for good := 1; good < 3; good++ {
		live, err := driver.Read(ctx)
		if live == nil && err == nil {
			good, err = -1, backoff.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitsAccount returns the test for a refusal that comes of IAM's delay: it
// misses an account that this run makes sure of. Any other account is mistyped.
func awaitsAccount(dependencies []fi.CloudupTask) func(error) bool {
	return func(err error) bool {
		return gcp.MissingServiceAccount(err) && slices.ContainsFunc(dependencies, func(task fi.CloudupTask) bool {
			account, ok := task.(*ServiceAccount)
			return ok && reconcile.Writes(account.Lifecycle) &&
				(strings.Contains(err.Error(), account.email()) || !strings.Contains(err.Error(), "@"))
		})
	}
}

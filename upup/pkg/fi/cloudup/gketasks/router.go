package gketasks

import (
	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/internal/tasktypes"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// Router is a Cloud Router. Its NATs merge by name.
type Router struct{ delta.Resource }

func init() { tasktypes.Register[Router]() }

// Find reads the resource.
func (e *Router) Find(c *fi.CloudupContext) (*Router, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *Router) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses what no call can change.
func (*Router) CheckChanges(a, _, changes *Router) error { return checkRoutes(a, changes) }

// RenderGCE makes the changes.
func (*Router) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *Router) error {
	return run(c, t, jobOf(c, a, e, changes))
}

// RenderTerraform adds the resource to a module.
func (*Router) RenderTerraform(t *gke.TerraformTarget, a, e, changes *Router) error {
	return addTerraform(t, terraformOf(a, e, changes))
}

// Describe implements delta.Describer.
func (e *Router) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	return describeCompute(c, e, r)
}

func (e *Router) driver(api *cloudapi.API) reconcile.Driver { return standardDriver(api, &e.Resource) }

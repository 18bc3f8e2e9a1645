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

// HTTPHealthCheck is a legacy HTTP health check, the only kind that a target pool takes.
type HTTPHealthCheck struct{ delta.Resource }

func init() { tasktypes.Register[HTTPHealthCheck]() }

// Find reads the resource.
func (e *HTTPHealthCheck) Find(c *fi.CloudupContext) (*HTTPHealthCheck, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *HTTPHealthCheck) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses what no call can change.
func (*HTTPHealthCheck) CheckChanges(a, _, changes *HTTPHealthCheck) error {
	return checkRoutes(a, changes)
}

// RenderGCE makes the changes.
func (*HTTPHealthCheck) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *HTTPHealthCheck) error {
	return run(c, t, jobOf(c, a, e, changes))
}

// RenderTerraform adds the resource to a module.
func (*HTTPHealthCheck) RenderTerraform(t *gke.TerraformTarget, a, e, changes *HTTPHealthCheck) error {
	return addTerraform(t, terraformOf(a, e, changes))
}

// Describe implements delta.Describer.
func (e *HTTPHealthCheck) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	return describeCompute(c, e, r)
}

func (e *HTTPHealthCheck) driver(api *cloudapi.API) reconcile.Driver {
	return standardDriver(api, &e.Resource)
}

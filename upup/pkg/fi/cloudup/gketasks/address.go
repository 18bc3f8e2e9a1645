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

// Address is a reserved IP address, regional or global.
type Address struct{ delta.Resource }

func init() { tasktypes.Register[Address]() }

// Find reads the resource.
func (e *Address) Find(c *fi.CloudupContext) (*Address, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *Address) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses what no call can change.
func (*Address) CheckChanges(a, _, changes *Address) error { return checkRoutes(a, changes) }

// RenderGCE makes the changes.
func (*Address) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *Address) error {
	return run(c, t, jobOf(c, a, e, changes))
}

// RenderTerraform adds the resource to a module.
func (*Address) RenderTerraform(t *gke.TerraformTarget, a, e, changes *Address) error {
	return addTerraform(t, terraformOf(a, e, changes))
}

// Describe implements delta.Describer.
func (e *Address) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	return describeCompute(c, e, r)
}

func (e *Address) driver(api *cloudapi.API) reconcile.Driver { return standardDriver(api, &e.Resource) }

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

// Network is a VPC network.
type Network struct{ delta.Resource }

func init() { tasktypes.Register[Network]() }

// Find reads the resource.
func (e *Network) Find(c *fi.CloudupContext) (*Network, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *Network) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses what no call can change.
func (*Network) CheckChanges(a, _, changes *Network) error { return checkRoutes(a, changes) }

// RenderGCE makes the changes.
func (*Network) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *Network) error {
	return run(c, t, jobOf(c, a, e, changes))
}

// RenderTerraform adds the resource to a module.
func (*Network) RenderTerraform(t *gke.TerraformTarget, a, e, changes *Network) error {
	return addTerraform(t, terraformOf(a, e, changes))
}

// Describe implements delta.Describer.
func (e *Network) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	return describeCompute(c, e, r)
}

func (e *Network) driver(api *cloudapi.API) reconcile.Driver { return standardDriver(api, &e.Resource) }

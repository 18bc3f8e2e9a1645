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

// Subnetwork is a subnetwork. Its secondary ranges merge by name, and GKE's own are left alone.
type Subnetwork struct{ delta.Resource }

func init() { tasktypes.Register[Subnetwork]() }

// Find reads the resource.
func (e *Subnetwork) Find(c *fi.CloudupContext) (*Subnetwork, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *Subnetwork) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses what no call can change.
func (*Subnetwork) CheckChanges(a, _, changes *Subnetwork) error { return checkRoutes(a, changes) }

// RenderGCE makes the changes.
func (*Subnetwork) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *Subnetwork) error {
	return run(c, t, jobOf(c, a, e, changes))
}

// RenderTerraform adds the resource to a module.
func (*Subnetwork) RenderTerraform(t *gke.TerraformTarget, a, e, changes *Subnetwork) error {
	return addTerraform(t, terraformOf(a, e, changes))
}

// Describe implements delta.Describer.
func (e *Subnetwork) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	return describeCompute(c, e, r)
}

func (e *Subnetwork) driver(api *cloudapi.API) reconcile.Driver {
	return standardDriver(api, &e.Resource)
}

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

// Firewall is a VPC firewall rule.
type Firewall struct{ delta.Resource }

func init() { tasktypes.Register[Firewall]() }

// Find reads the resource.
func (e *Firewall) Find(c *fi.CloudupContext) (*Firewall, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *Firewall) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses what no call can change.
func (*Firewall) CheckChanges(a, _, changes *Firewall) error { return checkRoutes(a, changes) }

// RenderGCE makes the changes.
func (*Firewall) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *Firewall) error {
	return run(c, t, jobOf(c, a, e, changes))
}

// RenderTerraform adds the resource to a module.
func (*Firewall) RenderTerraform(t *gke.TerraformTarget, a, e, changes *Firewall) error {
	return addTerraform(t, terraformOf(a, e, changes))
}

// Describe implements delta.Describer.
func (e *Firewall) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	return describeCompute(c, e, r)
}

func (e *Firewall) driver(api *cloudapi.API) reconcile.Driver {
	return standardDriver(api, &e.Resource)
}

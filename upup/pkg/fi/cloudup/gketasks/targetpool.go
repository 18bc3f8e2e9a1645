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

// TargetPool is a target pool with its instances. PoolHealthCheck and TargetPoolMembers attach the rest.
type TargetPool struct{ delta.Resource }

func init() { tasktypes.Register[TargetPool]() }

// Find reads the resource.
func (e *TargetPool) Find(c *fi.CloudupContext) (*TargetPool, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *TargetPool) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses what no call can change.
func (*TargetPool) CheckChanges(a, _, changes *TargetPool) error { return checkRoutes(a, changes) }

// RenderGCE makes the changes.
func (*TargetPool) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *TargetPool) error {
	return run(c, t, jobOf(c, a, e, changes))
}

// RenderTerraform adds the resource to a module.
func (*TargetPool) RenderTerraform(t *gke.TerraformTarget, a, e, changes *TargetPool) error {
	return addTerraform(t, terraformOf(a, e, changes))
}

// Describe implements delta.Describer.
func (e *TargetPool) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	return describeCompute(c, e, r)
}

func (e *TargetPool) driver(api *cloudapi.API) reconcile.Driver {
	return standardDriver(api, &e.Resource)
}

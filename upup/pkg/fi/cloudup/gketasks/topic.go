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

// Topic is a Pub/Sub topic.
type Topic struct{ delta.Resource }

func init() { tasktypes.Register[Topic]() }

// Find reads the resource.
func (e *Topic) Find(c *fi.CloudupContext) (*Topic, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *Topic) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses what no call can change.
func (*Topic) CheckChanges(a, _, changes *Topic) error { return checkRoutes(a, changes) }

// RenderGCE makes the changes.
func (*Topic) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *Topic) error {
	return run(c, t, jobOf(c, a, e, changes))
}

// RenderTerraform adds the resource to a module.
func (*Topic) RenderTerraform(t *gke.TerraformTarget, a, e, changes *Topic) error {
	return addTerraform(t, terraformOf(a, e, changes))
}

// Describe implements delta.Describer.
func (e *Topic) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	return describe(c.Context(), e.driver(apiOf(c)), r)
}

func (e *Topic) driver(api *cloudapi.API) reconcile.Driver { return standardDriver(api, &e.Resource) }

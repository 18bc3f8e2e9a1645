package gketasks

import (
	"context"
	"maps"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/internal/tasktypes"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// ForwardingRule is a regional forwarding rule.
type ForwardingRule struct{ delta.Resource }

func init() { tasktypes.Register[ForwardingRule]() }

// Find reads the resource.
func (e *ForwardingRule) Find(c *fi.CloudupContext) (*ForwardingRule, error) { return find(c, e) }

// Run implements fi.CloudupTask.
func (e *ForwardingRule) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses what no call can change.
func (*ForwardingRule) CheckChanges(a, _, changes *ForwardingRule) error {
	return checkRoutes(a, changes)
}

// RenderGCE makes the changes.
func (*ForwardingRule) RenderGCE(c *fi.CloudupContext, t *gke.APITarget, a, e, changes *ForwardingRule) error {
	return run(c, t, jobOf(c, a, e, changes))
}

// RenderTerraform adds the resource to a module.
func (*ForwardingRule) RenderTerraform(t *gke.TerraformTarget, a, e, changes *ForwardingRule) error {
	return addTerraform(t, terraformOf(a, e, changes))
}

// Describe implements delta.Describer.
func (e *ForwardingRule) Describe(c *fi.CloudupContext, r *plan.Resource) error {
	return describeCompute(c, e, r)
}

// driver reads a rule's IP as the declared reference, if it is the IP of that address.
func (e *ForwardingRule) driver(api *cloudapi.API) reconcile.Driver {
	driver := standardDriver(api, &e.Resource)
	reference := tree.As[string](e.Settings, "IPAddress")
	if !strings.HasPrefix(reference, "projects/") {
		return driver
	}
	driver.Read = func(ctx context.Context) (tree.Tree, error) {
		found, err := api.GetAll(ctx, cloudapi.Ref{Kind: e.Kind, ID: e.ID}, cloudapi.Ref{Kind: kinds.Address, ID: reference})
		if err != nil {
			return nil, err
		}
		rule, address := maps.Clone(found[0]), found[1]
		if rule != nil && address != nil && rule["IPAddress"] == address["address"] {
			rule["IPAddress"] = reference
		}
		return rule, nil
	}
	return driver
}

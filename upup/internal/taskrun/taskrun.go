// Package taskrun runs one task in a kops context of its own, so that each has its own target and cancellation.
package taskrun

import (
	"context"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/internal/target"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// Plan lets a task fill in a planner's plan.
func Plan(ctx context.Context, api *cloudapi.API, planner *reconcile.Planner, task fi.CloudupTask) error {
	return run(ctx, api, target.New[gke.PlanTarget](planner), task)
}

// Apply lets a task carry out an applier's plan.
func Apply(ctx context.Context, api *cloudapi.API, applier *reconcile.Applier, task fi.CloudupTask) error {
	return run(ctx, api, target.New[gke.APITarget](applier), task)
}

// Export lets a task add itself to an exporter's module.
func Export(ctx context.Context, api *cloudapi.API, exporter *reconcile.Exporter, task fi.CloudupTask) error {
	return run(ctx, api, target.New[gke.TerraformTarget](exporter), task)
}

func run(ctx context.Context, api *cloudapi.API, t fi.CloudupTarget, task fi.CloudupTask) error {
	c, err := fi.NewCloudupContext(ctx, fi.DeletionProcessingModeIgnore, t, nil, target.New[gke.Cloud](api), nil, nil, nil, nil)
	if err != nil {
		return err
	}
	return task.Run(c)
}

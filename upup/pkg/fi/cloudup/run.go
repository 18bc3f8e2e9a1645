package cloudup

import (
	"context"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/dag"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// runTask runs a task in a context of its own, so that each has its own target and cancellation.
func runTask(ctx context.Context, api *cloudapi.API, target fi.CloudupTarget, task fi.CloudupTask) error {
	c, err := fi.NewCloudupContext(ctx, fi.DeletionProcessingModeIgnore, target, nil, (*gke.Cloud)(api), nil, nil, nil, nil)
	if err != nil {
		return err
	}
	return task.Run(c)
}

// each runs work for 0 to n-1, at most limit at once, and returns the error of each.
func each(ctx context.Context, n, limit int, work func(ctx context.Context, i int) error) []error {
	nodes, errs := make([]dag.Node, n), make([]error, n)
	for i := range nodes {
		nodes[i].Run = func(ctx context.Context) error { return work(ctx, i) }
	}
	results, _ := dag.Run(ctx, nodes, limit) // Nodes without edges make no bad graph.
	for i, result := range results {
		errs[i] = result.Err
	}
	return errs
}

package planning

import (
	"context"
	"maps"
	"slices"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
	"github.com/gkeup/gkeup/upup/internal/protection"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
)

func (c *cluster) teardown(ctx context.Context) error {
	record, err := c.policy.Records.Record()
	if err != nil {
		return err
	}
	cluster, _ := c.api.Cluster(ctx, c.model.Cluster.ID) // The cluster's task reports a failure.
	if err := protection.CheckTeardown(c.model, c.policy.Records, cluster); err != nil {
		return err
	}
	var tasks []delta.Declared
	var kept []*plan.Resource
	for _, task := range c.model.Tasks {
		base := task.Base()
		leftover := gkemodel.Leftover(base.Kind, base.Name, base.ID)
		switch {
		case cloudapi.IsPool(base.Kind), gkemodel.Idle(task) && record.Status.Resources[base.ID] == nil:
		case base.Lifecycle == fi.LifecycleSync && leftover != nil:
			tasks = append(tasks, leftover)
		case base.Lifecycle == fi.LifecycleSync:
			kept = append(kept, c.unknownLeftover(base.Kind, base.Name, base.ID, nil))
		default:
			r := reconcile.NewResource(base.Kind, base.Name, base.ID)
			r.Leftover, r.Forget, r.Notes = true, true, []string{"kept: its lifecycle is " + string(base.Lifecycle)}
			kept = append(kept, r)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(record.Status.Resources)) {
		held := record.Status.Resources[id]
		switch leftover := gkemodel.Leftover(held.Kind, held.Name, id); {
		case cloudapi.IsPool(held.Kind), c.model.Task(id) != nil:
		case leftover != nil:
			tasks = append(tasks, leftover)
		default:
			kept = append(kept, c.unknownLeftover(held.Kind, held.Name, id, held))
		}
	}
	c.out.Resources = append(c.examine(ctx, tasks), kept...)
	if err := c.finish(ctx); err != nil {
		return err
	}
	if cluster, id := c.out.Resources[0], record.Status.ClusterID; cluster.HasWork() && id != "" && id != c.out.Source.ClusterID {
		cluster.Warnings = append(cluster.Warnings, "this is not the cluster in the record, but a later one of the same name")
	}
	return nil
}

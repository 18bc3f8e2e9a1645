package cloudup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
)

// PlanDelete returns a plan, for Apply, that deletes each document's cluster
// and the other resources that its manager created. The rest are listed as kept.
func (e *Engine) PlanDelete(ctx context.Context, docs []*manifest.Document) (*plan.Plan, error) {
	return e.plan(ctx, docs, PlanOptions{}, reconcile.Policy{Leftovers: reconcile.Teardown}, (*planning).teardown)
}

func (c *planning) teardown(ctx context.Context) error {
	record, err := c.policy.Book.Record()
	if err != nil {
		return err
	}
	if err := checkProtection(c.model, c.policy.Book); err != nil {
		return err
	}
	var tasks []delta.Declared
	var kept []*plan.Resource
	for _, task := range c.model.Tasks {
		base := task.Base()
		leftover := gkemodel.Leftover(base.Kind, base.Name, base.ID)
		switch {
		case base.Kind == schema.NodePool, gkemodel.Idle(task) && record.Status.Resources[base.ID] == nil:
		case base.Lifecycle == fi.LifecycleSync && leftover != nil:
			tasks = append(tasks, leftover)
		case base.Lifecycle == fi.LifecycleSync:
			kept = append(kept, c.stranger(base.Kind, base.Name, base.ID))
		default:
			r := reconcile.NewResource(base.Kind, base.Name, base.ID)
			r.Leftover, r.Forget, r.Notes = true, true, []string{"kept: its lifecycle is " + string(base.Lifecycle)}
			kept = append(kept, r)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(record.Status.Resources)) {
		held := record.Status.Resources[id]
		switch leftover := gkemodel.Leftover(held.Kind, held.Name, id); {
		case held.Kind == schema.NodePool, c.model.Task(id) != nil:
		case leftover != nil:
			tasks = append(tasks, leftover)
		default:
			kept = append(kept, c.stranger(held.Kind, held.Name, id))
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

// checkProtection returns an error if anyone has said that the cluster is not to be deleted.
func checkProtection(m *gkemodel.Model, book *claims.Book) error {
	if lifecycle := m.Cluster.Lifecycle; lifecycle != fi.LifecycleSync {
		return fmt.Errorf("refused: the cluster's lifecycle is %s, so it is not this manager's to delete; to remove what is, drop it from the manifest and update with --prune", lifecycle)
	}
	if m.Document.DeletionProtection {
		return errors.New("refused: spec.deletionProtection is true; set it to false and apply that first")
	}
	managers, err := book.Protectors()
	if len(managers) > 0 {
		return fmt.Errorf("refused: deletionProtection is true in the record of manager %s; set it to false there and apply that first", strings.Join(managers, ", "))
	}
	return err
}

package cloudup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/conflict"
	"github.com/gkeup/gkeup/upup/internal/gate"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// blocked reports whether a cluster's plan holds an error or a conflict. Being unhealthy blocks no repair.
func blocked(c *plan.Cluster) bool {
	return c.Error != "" || c.Conflict != "" ||
		slices.ContainsFunc(c.Resources, func(r *plan.Resource) bool { return r.Error != "" || len(r.Conflicts) > 0 })
}

// fail puts an error in the plan of the resource that it concerns.
func fail(r *plan.Resource, err error) {
	if found, ok := errors.AsType[*conflict.Error](err); ok {
		r.Conflicts = found.Conflicts
	} else if err != nil {
		r.Error = err.Error()
	}
}

// admit makes every check that comes before a cluster's first write. What fails
// one is left in the plan. It returns the records that it went by.
func (c *applying) admit(ctx context.Context, shelf *claims.Shelf) (*claims.Book, error) {
	for _, r := range c.out.Resources {
		if c.options.OnConflict == plan.Overwrite {
			r.Conflicts = nil
		}
		if r.Error == "" {
			fail(r, reconcile.Admit(r, c.options.Allow))
		}
	}
	if blocked(c.out) {
		return nil, nil
	}
	if err := c.rebuild(); err != nil {
		return nil, err
	}
	book := shelf.Book(ctx, c.model.Key(), c.clusterID)
	return book, c.consult(ctx, book)
}

// consult holds the plan against the records and, if it is an old one, against the cloud.
func (c *applying) consult(ctx context.Context, book *claims.Book) error {
	record, err := book.Record()
	if err != nil {
		return err
	}
	c.before, c.alone = record.Status, !book.Interrupted()
	c.spec = c.specToStore(record)
	if err := c.addDeferredLabel(ctx); err != nil {
		return err
	}
	outlooks := make([]outlook, len(c.out.Resources))
	for i, r := range c.out.Resources {
		outlooks[i] = outlook{live: r.Observed, changes: reconcile.Written(r)}
	}
	if c.options.Recheck {
		// The spec may also be this plan's own, stored by an apply of it that was cut short.
		if stored := digest(record.Spec); stored != c.out.Source.StoredSpec && (c.out.Delete || stored != digest(c.spec)) {
			c.out.Conflict = "the stored spec has changed since the plan was made; plan again"
			return nil
		}
		if err := c.recheck(ctx, book, outlooks); err != nil || blocked(c.out) {
			return err
		}
	}
	if c.out.Delete {
		return checkProtection(c.model, book, nil)
	}
	// A claim comes before its write. So records read after the cloud show who owns any value that was seen there.
	for i, r := range c.out.Resources {
		if c.options.OnConflict != plan.Overwrite {
			if r.Conflicts, err = book.Conflicts(r.Kind, r.ID, outlooks[i].live, outlooks[i].changes); err != nil {
				return err
			}
		}
		if r.Action == plan.Create {
			if err := c.consultCreation(ctx, book, r); err != nil {
				return err
			}
		}
	}
	return nil
}

// consultCreation holds a planned creation against what the records know of an earlier resource of its name.
func (c *applying) consultCreation(ctx context.Context, book *claims.Book, r *plan.Resource) error {
	if cloudapi.Recreated(r.Kind) {
		// The plan has warned of records that cannot be read.
		if rebuild, _ := book.Rebuild(r.Kind, r.ID); rebuild != nil && r.Observed == nil {
			live, err := c.api.Get(ctx, r.Kind, r.ID)
			if live == nil && err == nil {
				fail(r, conflict.Whole("since the plan was made, a replacement has deleted it and stored its settings; plan again"))
			}
			return err
		}
	}
	if held := c.before.Resources[r.ID]; r.Kind == schema.NodePool && held != nil && !held.Unconfirmed {
		live, err := c.api.Get(ctx, r.Kind, r.ID)
		c.absent[r.ID] = live == nil
		return err
	}
	return nil
}

// outlook is the latest read of a resource, and the planned changes that it still lacks.
type outlook struct {
	live    tree.Tree
	changes []plan.Change
}

// rebuild makes the plan's tasks again, from nothing but the plan.
func (c *applying) rebuild() error {
	source := c.out.Source
	if source == nil {
		return errors.New("the plan does not say what it was made from; apply the result of Plan, PlanDelete or plan.Load")
	}
	doc, err := manifest.FromTree("the plan of cluster "+c.out.Name, source.Manifest)
	if err != nil {
		return err
	}
	if c.model, err = c.engine.model(doc, source.LifecycleOverrides); err != nil {
		return err
	}
	for _, task := range c.model.Tasks {
		if resourceOf(c.out, task.Base().ID) == nil {
			task.Base().Lifecycle = fi.LifecycleIgnore
		}
	}
	c.tasks = make([]delta.Declared, len(c.out.Resources))
	for i, r := range c.out.Resources {
		if c.tasks[i] = c.model.Task(r.ID); r.Leftover {
			c.tasks[i] = c.model.Leftover(r.Kind, r.Name, r.ID)
		}
		if c.tasks[i] == nil && (r.HasWork() || !r.Leftover) {
			return fmt.Errorf("the plan holds %s/%s, but its manifest does not; plan again", r.Kind, r.Name)
		}
	}
	return nil
}

// specToStore returns the manifest's spec. A run that leaves the cluster out does not end its protection, since no plan would show that.
func (c *applying) specToStore(record *state.Record) tree.Tree {
	if c.out.Delete {
		return record.Spec
	}
	spec := tree.As[tree.Tree](c.out.Source.Manifest, "spec")
	if resourceOf(c.out, c.model.Cluster.ID) == nil && record.Spec[schema.DeletionProtection] == true {
		spec = maps.Clone(spec)
		spec[schema.DeletionProtection] = true
	}
	return spec
}

// clusterID asks the API only if the run has neither seen nor created a cluster, since another run may have.
func (c *applying) clusterID(ctx context.Context) (string, error) {
	if id := c.out.Source.ClusterID; id != "" {
		return id, nil
	}
	if id := c.createdID.Load(); id != nil {
		return *id, nil
	}
	return clusterIDOf(c.api, c.model)(ctx)
}

// recheck reads again all that a saved plan is going to write, judges its changes and updates the outlooks.
func (c *applying) recheck(ctx context.Context, book *claims.Book, outlooks []outlook) error {
	api := c.api.Snapshot(ctx, nil)
	if planned := c.out.Source.ClusterID; planned != "" {
		id, err := clusterIDOf(api, c.model)(ctx)
		if err != nil {
			return err
		}
		if id != planned && (id != "" || !c.out.Delete) {
			c.out.Conflict = "the cluster that the plan was made for has been deleted; plan again"
			return nil
		}
	}
	errs := each(ctx, len(c.tasks), 0, func(ctx context.Context, i int) error {
		r, task := c.out.Resources[i], c.tasks[i]
		if r.Action == plan.None || r.Action == plan.Update && len(reconcile.Written(r)) == 0 {
			return nil
		}
		now := reconcile.NewResource(r.Kind, r.Name, r.ID)
		policy := reconcile.Policy{Book: book, ObserveOnly: true, Resume: r.Action == plan.Replace}
		if err := runTask(ctx, api, (*gke.PlanTarget)(reconcile.NewPlanner(now, policy)), task); err != nil {
			return err
		}
		if r.Action == plan.Delete && !cloudapi.Attachment(r.Kind) {
			if held, err := book.Held(r.ID); err != nil || held == nil && r.Kind != schema.Cluster {
				return err // The gate is going to call it off.
			}
			return gate.Deletable(r.Kind, r.Observed, now.Observed)
		}
		base := task.Base()
		remaining, err := reconcile.Trial{
			Subject:  reconcile.Subject{Kind: r.Kind, ID: r.ID, Settings: base.Settings, Exclusive: base.Exclusive},
			Observed: r.Observed, Changes: reconcile.Written(r), OnConflict: c.options.OnConflict, Staged: reconcile.Staged(r.Steps),
		}.Judge(now.Observed)
		outlooks[i] = outlook{live: now.Observed, changes: remaining}
		return err
	})
	for i, err := range errs {
		fail(c.out.Resources[i], err)
	}
	return nil
}

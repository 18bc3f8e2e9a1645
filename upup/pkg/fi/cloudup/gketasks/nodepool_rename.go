package gketasks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/internal/standin"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/gate"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/internal/replace"
)

// A renaming is two tasks. The new pool's creates it as a copy of the old one. The old pool's
// comes with the other leftovers, and hands its load over as a stand-in does to its pool.

func (e *NodePool) formerName() string { return tree.As[string](e.Settings, schema.RenamedFrom) }

// hasFormer reports whether a live cluster has the pool that this one is renamed from, or a stand-in of it.
func (e *NodePool) hasFormer(cluster tree.Tree) bool {
	former := e.formerName()
	return former != "" && (!cloudapi.Gone(cloudapi.Pool(cluster, former)) || len(standin.In(cluster, former)) > 0)
}

// renamedTo returns the declared pool that is renamed from this one, or nil.
func (e *NodePool) renamedTo() *NodePool {
	if e.Cluster == nil {
		return nil
	}
	for _, pool := range e.Cluster.NodePools {
		if pool.formerName() == e.Name {
			return pool
		}
	}
	return nil
}

// withoutOwnEntries returns the former pool less the entries that this manager set there. Its manifest decides about those.
func (e *NodePool) withoutOwnEntries(records *claims.Records, old tree.Tree) (tree.Tree, error) {
	held, err := records.Held(e.sibling(e.formerName(), nil).ID)
	return diff.Apply(e.Kind, old, claims.Own(held, old)), err
}

// original is the pool that a renamed one is a copy of.
type original struct {
	live tree.Tree
	// changes is what the manifest asks for beyond it, and size the copy's nodes in each zone.
	changes []plan.Change
	size    int
}

// readOriginal reads the former pool. It refuses one that this manager could not delete afterwards.
func (e *NodePool) readOriginal(ctx context.Context, api *cloudapi.API, records *claims.Records, cluster tree.Tree) (*original, error) {
	former := e.sibling(e.formerName(), e.Settings)
	if err := former.checkRenamable(records); err != nil {
		return nil, err
	}
	p := &replacement{pool: e, api: api, goal: replace.Bridge, former: former.Name, retired: map[string]bool{}}
	s, err := p.survey(ctx, records, cluster, nil, nil)
	if err != nil {
		return nil, err
	}
	old := cloudapi.Pool(cluster, former.Name)
	if cloudapi.Gone(old) {
		if old, _, err = former.remains(records, standin.In(cluster, former.Name)); old == nil {
			return nil, cmp.Or(err, fmt.Errorf("%s: the pool %q was deleted since the plan was made; plan again", schema.RenamedFrom, former.Name))
		}
	}
	if old, err = e.withoutOwnEntries(records, e.relocated(old, cluster)); err != nil {
		return nil, err
	}
	live, err := replace.Next(s.State)
	old["nodeCount"] = float64(live.Size)
	o := &original{live: old, size: live.Size}
	o.changes, _ = diff.Compare(e.Kind, old, e.Settings, diff.Options{Exclusive: e.Exclusive})
	if count := e.fixedCount(diff.Apply(e.Kind, old, o.changes)); count != nil {
		o.size = *count
	}
	return o, err
}

func (e *NodePool) checkRenamable(records *claims.Records) error {
	held, err := records.Held(e.ID)
	if err != nil {
		return err
	}
	who, err := gate.Declarer(records, e.Kind, e.ID)
	switch {
	case err != nil:
		return err
	case who != "":
		return fmt.Errorf("%s: the pool %q cannot go while %s; remove it from that manifest first", schema.RenamedFrom, e.Name, gate.DeclaredBy(who))
	case gate.NotOurs(e.Kind, held, nil) != "":
		return fmt.Errorf("%s: the pool %q is not this manager's; declare it under that name and apply that once, or remove the key to leave it alone",
			schema.RenamedFrom, e.Name)
	}
	return nil
}

func (e *NodePool) describeRenamed(c *fi.CloudupContext, cluster tree.Tree, r *plan.Resource) error {
	ctx, api := c.Context(), apiOf(c)
	o, err := e.readOriginal(ctx, api, recordsOf(c), cluster)
	if err != nil {
		return err
	}
	need(r, plan.AllowReplace)
	r.Steps = append(r.Steps, plan.Step{
		Method: "nodePools.create", Guard: plan.Unguarded, Effect: plan.Creates,
		Detail: fmt.Sprintf("creates %s as a copy of %s, at a size of %d in each zone", e.Name, e.formerName(), o.size),
	})
	return e.describeCopy(ctx, api, r, o.live, o.changes)
}

func (e *NodePool) createRenamed(ctx context.Context, api *cloudapi.API, applier *reconcile.Applier, job reconcile.Job) error {
	cluster, err := api.Get(ctx, schema.Cluster, cloudapi.ClusterOf(e.ID))
	if err != nil {
		return err
	}
	if cloudapi.Pool(cluster, e.Name) != nil {
		job.Included = true // Another run was quicker, so the job begins with a read.
	} else {
		o, err := e.readOriginal(ctx, api, applier.Records(ctx), cluster)
		if err != nil {
			return err
		}
		job.Create = e.sibling(e.Name, e.blueprint(o.live, nil, o.changes, o.size)).driver(api).Create
	}
	live, err := applier.Converge(ctx, job)
	applier.Planned().Unhealthy = cloudapi.Unhealthy(live)
	return err
}

// inheritance returns a task with the entries of others that the former pool has and the renamed one must get.
func (e *NodePool) inheritance(records *claims.Records, old, live tree.Tree) (*NodePool, error) {
	old, err := e.withoutOwnEntries(records, old)
	if err != nil {
		return nil, err
	}
	held, err := records.Held(e.ID)
	declared, _ := diff.Compare(e.Kind, old, e.Settings, diff.Options{Exclusive: e.Exclusive})
	theirs := schedulingOf(diff.Blueprint(e.Kind, diff.Apply(e.Kind, old, declared)))
	lacking, _ := diff.Compare(e.Kind, live, theirs, diff.Options{})
	lacking = slices.DeleteFunc(lacking, func(change plan.Change) bool {
		// In a pool that is no copy, a value of its own stays.
		ownValue := change.Before != nil && (held == nil || !held.Created)
		return ownValue || diff.Get(e.Kind, e.Settings, change.Path) != nil
	})
	return e.sibling(e.Name, diff.Apply(e.Kind, tree.Tree{}, lacking)), err
}

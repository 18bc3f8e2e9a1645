package gketasks

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/gkeup/gkeup/internal/standin"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
)

// replacement replaces a pool without losing capacity: a stand-in comes up, the
// old pool goes, its successor takes the name, and the stand-in goes. Which of
// the pools exist tells how far it has come, so any run can finish it.
type replacement struct {
	pool    *NodePool
	api     *cloudapi.API
	applier *reconcile.Applier
	job     reconcile.Job

	footprint
	// standIn is the stand-in as it was last read, or nil.
	standIn tree.Tree
}

func (p *replacement) run(ctx context.Context) error {
	if err := p.findStandIn(ctx); err != nil {
		return err
	}
	live, changes, err := p.judge(ctx)
	if err != nil {
		return err
	}
	var old tree.Tree
	if p.pool.outdated(live, changes) {
		if err := p.raiseStandIn(ctx, live, changes); err != nil {
			return err
		}
		if old, err = p.retireOld(ctx); err != nil {
			return err
		}
		live = nil
	}
	if err := p.raiseSuccessor(ctx, old, live, changes); err != nil {
		return err
	}
	p.applier.Planned().Unhealthy = ""
	return p.retireStandIn(ctx)
}

// abandon deletes the stand-in of a pool that is itself being deleted.
func (p *replacement) abandon(ctx context.Context) error {
	if err := p.findStandIn(ctx); err != nil {
		return err
	}
	return p.remove(ctx, p.standIn, "")
}

func (p *replacement) standInName() string { return standin.Name(p.pool.Name) }

func (p *replacement) jobFor(name string, settings tree.Tree, exclusive ...string) reconcile.Job {
	pool := p.pool.sibling(name, settings, exclusive...)
	return reconcile.Job{Subject: subjectOf(&pool.Resource), Driver: pool.driver(p.api)}
}

// observe reads a pool once it is settled, and adds it to the footprint.
func (p *replacement) observe(ctx context.Context, name string) (tree.Tree, error) {
	live, err := p.applier.Settle(ctx, p.jobFor(name, p.pool.Settings))
	if live == nil {
		return nil, err
	}
	return live, p.add(ctx, p.api, live)
}

func (p *replacement) findStandIn(ctx context.Context) (err error) {
	if p.standIn, err = p.observe(ctx, p.standInName()); err != nil {
		return err
	}
	return p.pool.checkStandIn(p.standIn)
}

// judge reads the pool under its own name, and returns it with the changes that it still lacks.
func (p *replacement) judge(ctx context.Context) (tree.Tree, []plan.Change, error) {
	live, err := p.observe(ctx, p.pool.Name)
	if live == nil || err != nil {
		return nil, nil, err
	}
	changes, err := p.applier.Judge(p.job, live)
	return live, changes, err
}

// raiseStandIn makes sure that there is a stand-in which did not fail to come up.
func (p *replacement) raiseStandIn(ctx context.Context, old tree.Tree, changes []plan.Change) (err error) {
	if p.standIn != nil && !broken(p.standIn) {
		return nil
	}
	if err := p.remove(ctx, p.standIn, ""); err != nil {
		return err
	}
	settings := p.pool.blueprint(old, nil, changes, p.size)
	tree.Set(settings, p.pool.Name, "config", "labels", standin.Label)
	job := p.jobFor(p.standInName(), nil)
	job.Create = p.jobFor(p.standInName(), settings).Create
	if p.standIn, err = p.applier.Converge(ctx, job); err != nil {
		return fmt.Errorf("creating the stand-in %q (the old pool is untouched): %w", p.standInName(), err)
	}
	return p.pool.checkStandIn(p.standIn)
}

// retireOld deletes the old pool once the stand-in can take its load. It returns
// the pool as it last was, or nil if another run deleted it.
func (p *replacement) retireOld(ctx context.Context) (tree.Tree, error) {
	old, changes, err := p.judge(ctx) // The stand-in took minutes, or is days old.
	if old == nil || err != nil {
		return nil, err
	}
	if !p.pool.outdated(old, changes) {
		return nil, errors.New("another run replaced the pool meanwhile; run again to finish")
	}
	if err := p.catchUp(ctx, old, changes); err != nil {
		return nil, err
	}
	drained, err := p.drainGently(ctx, old)
	if drained == nil {
		return nil, err
	}
	// The drain setting is for this deletion alone, and the stand-in has the one from before.
	old = maps.Clone(drained)
	old["nodeDrainConfig"] = p.standIn["nodeDrainConfig"]
	return old, p.remove(ctx, drained, p.standInName())
}

// catchUp gives the stand-in the capacity, entries and traffic that the old pool has
// now. After a crash, the stand-in is all that remembers them.
func (p *replacement) catchUp(ctx context.Context, old tree.Tree, changes []plan.Change) (err error) {
	name := p.standInName()
	blueprint := p.pool.blueprint(old, nil, changes, p.size)
	config := tree.As[tree.Tree](blueprint, "config")
	// The comparison passes over nodeCount if the stand-in is autoscaled.
	settings := tree.Tree{"nodeCount": float64(p.size), "locations": blueprint["locations"], "autoscaling": blueprint["autoscaling"]}
	var exclusive []string
	for _, field := range []string{"labels", "tags", "taints"} {
		if exclusive = append(exclusive, "config."+field); config[field] != nil {
			tree.Set(settings, config[field], "config", field)
		}
	}
	tree.Set(settings, p.pool.Name, "config", "labels", standin.Label)
	if err := checkHeir(p.pool.Name, name, p.standIn); err != nil {
		return err
	}
	if p.standIn, err = p.applier.Ensure(ctx, p.jobFor(name, settings, exclusive...)); err != nil {
		return fmt.Errorf("updating the stand-in %q (the old pool is untouched): %w", name, err)
	}
	return p.joinTargetPools(ctx, name)
}

// raiseSuccessor makes sure of a healthy pool under the old name. If live is
// nil, it is made from the old pool or, if this run never saw that, from the stand-in.
func (p *replacement) raiseSuccessor(ctx context.Context, old, live tree.Tree, changes []plan.Change) error {
	e, job := p.pool, p.job
	job.Observed, job.Changes = live, changes
	if live == nil {
		if p.standIn == nil {
			return errors.New("the pool was deleted since the plan was made; plan again")
		}
		if old == nil {
			old = standin.Unmarked(p.standIn)
		}
		job.Create = p.jobFor(e.Name, e.successor(old, p.standIn, p.job.Changes, p.size)).Create
		job.Settings = e.unopposed(old, p.job.Changes)
	}
	live, err := p.applier.Converge(ctx, job)
	if reason := cloudapi.Unhealthy(live); reason != "" {
		err = errors.New(reason)
	}
	if err == nil {
		err = p.joinTargetPools(ctx, e.Name)
	}
	if err != nil && p.standIn != nil {
		return fmt.Errorf("%w; the stand-in %q carries the load until a run with --allow-replace finishes", err, p.standInName())
	}
	return err
}

func (p *replacement) retireStandIn(ctx context.Context) error {
	standIn, err := p.drainGently(ctx, p.standIn)
	if err != nil {
		return err
	}
	return p.remove(ctx, standIn, p.pool.Name)
}

func (p *replacement) joinTargetPools(ctx context.Context, name string) error {
	for _, targetPool := range p.targetPools {
		members := membersOf(targetPool, cloudapi.ClusterOf(p.pool.ID), name)
		if _, err := p.applier.Ensure(ctx, reconcile.Job{Subject: subjectOf(&members.Resource), Driver: members.driver(p.api)}); err != nil {
			return err
		}
	}
	return nil
}

// drainGently gives a pool the setting without which its deletion ignores disruption
// budgets. It returns the pool as it then is, or nil if it is gone. A broken pool takes no updates.
func (p *replacement) drainGently(ctx context.Context, live tree.Tree) (tree.Tree, error) {
	if live == nil || broken(live) {
		return live, nil
	}
	settings := tree.Tree{"nodeDrainConfig": tree.Tree{"respectPdbDuringNodePoolDeletion": true}}
	return p.applier.Ensure(ctx, p.jobFor(tree.As[string](live, "name"), settings))
}

// remove deletes a live pool, which may be nil. If an heir is named to take its load, that must be healthy at each attempt.
func (p *replacement) remove(ctx context.Context, live tree.Tree, heir string) error {
	if live == nil {
		return nil
	}
	name := tree.As[string](live, "name")
	job := p.jobFor(name, nil)
	read := job.Read
	job.Observed, job.Read = live, func(ctx context.Context) (tree.Tree, error) {
		now, err := read(ctx)
		switch {
		case gone(now):
			return now, err
		case broken(live) && !broken(now):
			// A broken pool's successor may have the same settings, so only its state tells that another run was quicker.
			return nil, fmt.Errorf("%q is no longer in the state ERROR, so it stays; run again", name)
		case heir == "":
			return now, nil
		}
		other, err := p.jobFor(heir, nil).Read(ctx)
		if err == nil {
			err = checkHeir(name, heir, other)
		}
		if err != nil {
			return nil, err
		}
		return now, nil
	}
	return p.applier.Delete(ctx, job)
}

// checkHeir returns an error unless the heir, as it was just read, can take a pool's load.
func checkHeir(pool, heir string, live tree.Tree) error {
	if gone(live) || cloudapi.Status(live) == cloudapi.Provisioning {
		return fmt.Errorf("%q stays, since %q, which was to take its load, was deleted; run again", pool, heir)
	}
	if reason := cloudapi.Unhealthy(live); reason != "" {
		return fmt.Errorf("%q stays, since %q, which is to take its load, is not healthy (%s); run again once it is, or delete it", pool, heir, reason)
	}
	return nil
}

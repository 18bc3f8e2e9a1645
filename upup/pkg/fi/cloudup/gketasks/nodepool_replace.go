package gketasks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gkeup/gkeup/internal/route"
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

	// size, in nodes a zone, and targetPools are the most that the pool and its stand-in have been seen with.
	size        int
	targetPools []string
}

// outdated reports whether a live pool has yet to make way for its successor.
func outdated(kind string, live tree.Tree, changes []plan.Change) bool {
	return live != nil && (cloudapi.Status(live) == cloudapi.Broken || slices.ContainsFunc(changes, createOnly(kind, live)))
}

func (p *replacement) run(ctx context.Context) error {
	e := p.pool
	standIn, err := p.observe(ctx, e.standInName())
	if err != nil {
		return err
	}
	if standIn != nil && !e.owns(standIn) {
		return e.standInTaken()
	}
	live, changes, err := p.judge(ctx)
	if err != nil {
		return err
	}
	// The stand-in has the settings of a pool that is gone, and in any case the drain setting from before retire.
	source := live
	switch {
	case outdated(e.Kind, live, changes):
		if standIn, err = p.raiseStandIn(ctx, standIn, e.blueprint(live, changes, p.size)); err != nil {
			return err
		}
		if source, err = p.retireOld(ctx); err != nil {
			return err
		}
		if source = maps.Clone(source); source != nil {
			source["nodeDrainConfig"] = standIn["nodeDrainConfig"]
		}
		live = nil
	case live == nil && standIn == nil:
		return errors.New("the pool was deleted since the plan was made; plan again")
	}
	if source == nil {
		source = e.unmarked(standIn)
	}
	if err := p.raiseSuccessor(ctx, live, source, changes); err != nil {
		return err
	}
	p.applier.Planned().Unhealthy = ""
	if standIn == nil {
		return nil
	}
	if standIn, err = p.drainGently(ctx, e.standInName(), standIn); standIn == nil {
		return err
	}
	return p.remove(ctx, e.standInName(), standIn)
}

func (e *NodePool) standInTaken() error {
	return fmt.Errorf("its stand-in would be named %q, but a pool of that name exists without the node label %s; delete that pool or label it", e.standInName(), standInLabel)
}

func (p *replacement) jobFor(name string, settings tree.Tree, exclusive ...string) reconcile.Job {
	pool := p.pool.sibling(name, settings, exclusive...)
	return reconcile.Job{Subject: subjectOf(&pool.Resource), Driver: pool.driver(p.api)}
}

// observe reads a pool once it is settled, and notes its size and its target pools.
func (p *replacement) observe(ctx context.Context, name string) (tree.Tree, error) {
	live, err := p.applier.Settle(ctx, p.jobFor(name, p.pool.Settings))
	if live == nil {
		return nil, err
	}
	groups, err := p.api.Groups(ctx, live)
	for _, group := range groups {
		p.size = max(p.size, group.Size)
		p.targetPools = append(p.targetPools, group.TargetPools...)
	}
	slices.Sort(p.targetPools)
	p.targetPools = slices.Compact(p.targetPools)
	return live, err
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

// raiseStandIn returns a stand-in that is healthy and takes traffic.
func (p *replacement) raiseStandIn(ctx context.Context, standIn, settings tree.Tree) (_ tree.Tree, err error) {
	name := p.pool.standInName()
	if cloudapi.Status(standIn) == cloudapi.Broken {
		if err := p.remove(ctx, name, standIn); err != nil {
			return nil, err
		}
		standIn = nil
	}
	if standIn == nil {
		tree.Set(settings, p.pool.Name, "config", "labels", standInLabel)
		job := p.jobFor(name, nil)
		job.Create = p.jobFor(name, settings).Create
		if standIn, err = p.applier.Converge(ctx, job); err != nil {
			return nil, fmt.Errorf("creating the stand-in %q (the old pool is untouched): %w", name, err)
		}
	}
	if reason := cloudapi.Unhealthy(standIn); reason != "" {
		return nil, fmt.Errorf("the stand-in %q is not healthy, so the old pool stays: %s", name, reason)
	}
	return standIn, p.joinTargetPools(ctx, name)
}

// retireOld deletes the old pool, and returns it as it last was, or nil if another run deleted it.
func (p *replacement) retireOld(ctx context.Context) (tree.Tree, error) {
	e := p.pool
	old, changes, err := p.judge(ctx) // The stand-in took minutes.
	if old == nil || err != nil {
		return nil, err
	}
	if !outdated(e.Kind, old, changes) {
		return nil, errors.New("another run replaced the pool meanwhile; run again to finish")
	}
	if old, err = p.drainGently(ctx, e.Name, old); old == nil {
		return nil, err
	}
	// After a crash only the stand-in remembers the old pool, so it gets the entries that others have added since.
	config := tree.As[tree.Tree](e.blueprint(old, changes, p.size), "config")
	entries := tree.Tree{"config": tree.Tree{"labels": tree.Tree{}, "taints": []any{}, "tags": []any{}}}
	var paths []string
	for field := range tree.As[tree.Tree](entries, "config") {
		if paths = append(paths, "config."+field); config[field] != nil {
			tree.Set(entries, config[field], "config", field)
		}
	}
	tree.Set(entries, e.Name, "config", "labels", standInLabel)
	standIn, err := p.applier.Ensure(ctx, p.jobFor(e.standInName(), entries, paths...))
	if err != nil {
		return nil, err
	}
	if standIn == nil || cloudapi.Unhealthy(standIn) != "" {
		return nil, fmt.Errorf("the stand-in %q is gone or no longer healthy, so the old pool stays; run again", e.standInName())
	}
	return old, p.remove(ctx, e.Name, old)
}

// raiseSuccessor makes sure of a healthy pool under the old name. If live is nil, it is made from source.
func (p *replacement) raiseSuccessor(ctx context.Context, live, source tree.Tree, changes []plan.Change) error {
	e, job := p.pool, p.job
	job.Observed, job.Changes = live, changes
	if live == nil {
		settings := e.blueprint(source, p.job.Changes, p.size)
		if count := e.Settings["nodeCount"]; count != nil && !tree.As[bool](settings, "autoscaling", "enabled") {
			settings["initialNodeCount"] = count
		}
		job.Create = p.jobFor(e.Name, settings).Create
	}
	live, err := p.applier.Converge(ctx, job)
	if reason := cloudapi.Unhealthy(live); reason != "" {
		err = errors.New(reason)
	}
	if err != nil {
		return fmt.Errorf("%w; the stand-in %q carries the load until a run with --allow-replace finishes", err, e.standInName())
	}
	return p.joinTargetPools(ctx, e.Name)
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

// respectBudgets is the setting without which deleting a pool ignores disruption budgets.
func respectBudgets() tree.Tree {
	return tree.Tree{"nodeDrainConfig": tree.Tree{"respectPdbDuringNodePoolDeletion": true}}
}

// drainGently prepares a pool for deletion and returns it as it then is. A broken pool takes no updates.
func (p *replacement) drainGently(ctx context.Context, name string, live tree.Tree) (tree.Tree, error) {
	if cloudapi.Status(live) == cloudapi.Broken {
		return live, nil
	}
	return p.applier.Ensure(ctx, p.jobFor(name, respectBudgets()))
}

func (p *replacement) remove(ctx context.Context, name string, live tree.Tree) error {
	job := p.jobFor(name, nil)
	job.Observed = live
	return p.applier.Delete(ctx, job)
}

// describeReplacement lists the steps that a replacement has left.
func (e *NodePool) describeReplacement(ctx context.Context, api *cloudapi.API, cluster tree.Tree, r *plan.Resource) error {
	name, standIn := e.standInName(), e.standInOf(cluster)
	if standIn == nil && cloudapi.Pool(cluster, name) != nil {
		return e.standInTaken()
	}
	r.Action = plan.Replace
	need(r, plan.AllowReplace)
	if standIn != nil {
		r.Notes = append(r.Notes, fmt.Sprintf("an earlier run began to replace it and left the stand-in %q", name))
	}
	groups, err := api.Groups(ctx, r.Observed)
	if err != nil {
		return err
	}
	nodes := 0
	for _, group := range groups {
		nodes += group.Size
	}
	step := func(method, guard string, effect plan.Effect, format, pool string) {
		r.Steps = append(r.Steps, plan.Step{Method: "nodePools." + method, Guard: guard, Effect: effect, Detail: fmt.Sprintf(format, pool)})
	}
	retire := func(pool string) {
		step("update", "etag", plan.InPlace, "makes the deletion of %s respect disruption budgets", pool)
		step("delete", plan.Unguarded, plan.Deletes, "drains and deletes %s", pool)
	}
	live := cloudapi.Pool(cluster, e.Name)
	gone := live == nil || cloudapi.Status(live) == cloudapi.Stopping
	if gone || outdated(e.Kind, r.Observed, r.Changes) {
		// Whatever would stop the creation of the successor must stop the plan.
		if _, err := e.sibling(e.Name, e.blueprint(r.Observed, r.Changes, 1)).planningDriver(api).Create(ctx); err != nil {
			return err
		}
		if !gone && (standIn == nil || cloudapi.Status(standIn) == cloudapi.Broken) {
			step("create", plan.Unguarded, plan.Creates, fmt.Sprintf("creates the stand-in %%s with %d nodes", nodes), name)
		}
		if !gone {
			retire(e.Name)
		}
		step("create", plan.Unguarded, plan.Creates, "creates the successor %s", e.Name)
	}
	// What rides on a new pool needs no consent of its own, except giving up nodes or zones.
	updatable := slices.DeleteFunc(slices.Clone(r.Changes), createOnly(e.Kind, r.Observed))
	requests, err := e.planningDriver(api).Update(ctx, r.Observed, updatable)
	if len(r.Steps) > 0 {
		requests = slices.DeleteFunc(requests, func(request route.Request) bool { return request.Effect != plan.RemovesNodes })
		err = nil
	}
	addSteps(r, requests...)
	retire(name)
	return err
}

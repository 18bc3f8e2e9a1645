package gketasks

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/internal/standin"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// This file plans a pool's replacement, and says what its two new pools look like.

// standInOf returns the pool's stand-in in a live cluster, or nil.
func (e *NodePool) standInOf(cluster tree.Tree) tree.Tree {
	if pool := cloudapi.Pool(cluster, standin.Name(e.Name)); standin.For(pool) == e.Name {
		return pool
	}
	return nil
}

// checkStandIn refuses to take someone's pool, which has the stand-in's name, for the stand-in.
func (e *NodePool) checkStandIn(live tree.Tree) error {
	if live == nil || standin.For(live) == e.Name {
		return nil
	}
	return fmt.Errorf("its stand-in would be named %q, but a pool of that name exists without the node label %s=%s; delete that pool or label it",
		live["name"], standin.Label, e.Name)
}

func gone(live tree.Tree) bool { return live == nil || cloudapi.Status(live) == cloudapi.Stopping }

func broken(live tree.Tree) bool { return cloudapi.Status(live) == cloudapi.Broken }

// outdated reports whether a live pool has yet to make way for its successor.
func (e *NodePool) outdated(live tree.Tree, changes []plan.Change) bool {
	return live != nil && (broken(live) || slices.ContainsFunc(changes, createOnly(e.Kind, live)))
}

// sibling returns a task for a pool of the same cluster, with these settings.
func (e *NodePool) sibling(name string, settings tree.Tree, exclusive ...string) *NodePool {
	pool := *e
	pool.Name, pool.ID = name, path.Dir(e.ID)+"/"+name
	pool.Settings, pool.Exclusive = settings, exclusive
	return &pool
}

// footprint is the most that a pool and its stand-in have been seen with. Each new pool gets all of it.
type footprint struct {
	// size is in nodes a zone.
	size        int
	targetPools []string
}

// add takes in a live pool, which may be nil.
func (f *footprint) add(ctx context.Context, api *cloudapi.API, live tree.Tree) error {
	groups, err := api.Groups(ctx, live)
	if len(groups) == 0 { // Its creation failed before it had any.
		f.size = max(f.size, int(tree.As[float64](live, "initialNodeCount")))
	}
	for _, group := range groups {
		f.size = max(f.size, group.Size)
		f.targetPools = append(f.targetPools, group.TargetPools...)
	}
	slices.Sort(f.targetPools)
	f.targetPools = slices.Compact(f.targetPools)
	return err
}

// blueprint returns the settings that create a live pool again, with changes, at a size. The stand-in may be nil.
func (e *NodePool) blueprint(live, standIn tree.Tree, changes []plan.Change, size int) tree.Tree {
	changed := diff.Apply(e.Kind, live, changes)
	settings := diff.Blueprint(e.Kind, changed)
	declared, _ := diff.Compare(e.Kind, settings, e.unopposed(live, changes), diff.Options{}) // A manifest may hold an entry that GKE would inject.
	settings = diff.Apply(e.Kind, settings, declared)
	// What GKE adds to the metadata suits any machine, and its value may be a user's.
	if metadata := tree.Get(changed, "config", "metadata"); metadata != nil {
		tree.Set(settings, metadata, "config", "metadata")
	}
	route.SpellZeros(settings)
	// All that is left of bootDisk is its provisioned speed, which no other type of disk takes.
	if tree.As[string](settings, "config", "diskType") != "hyperdisk-balanced" && tree.Get(e.Settings, "config", "bootDisk") == nil {
		tree.Delete(settings, "config", "bootDisk")
	}
	delete(settings, "name")
	delete(settings, "nodeCount")
	settings["initialNodeCount"] = float64(size)
	for _, field := range podRangeFields {
		tree.Delete(settings, "networkConfig", field)
	}
	for field, value := range e.podRange(live, standIn) {
		tree.Set(settings, value, "networkConfig", field)
	}
	// Unless it is a custom one, the server picks the image for the version and the machine.
	if tree.Get(e.Settings, "config", "nodeImageConfig") == nil && !strings.HasPrefix(tree.As[string](settings, "config", "imageType"), "CUSTOM") {
		tree.Delete(settings, "config", "nodeImageConfig")
	}
	return settings
}

// unopposed returns the declared settings, but with the live values that others have set since the changes were planned.
func (e *NodePool) unopposed(live tree.Tree, changes []plan.Change) tree.Tree {
	theirs, _ := diff.Compare(e.Kind, diff.Apply(e.Kind, live, changes), e.Settings, diff.Options{Exclusive: e.Exclusive})
	for i := range theirs {
		theirs[i].After = theirs[i].Before
	}
	return diff.Apply(e.Kind, e.Settings, theirs)
}

var podRangeFields = []string{"createPodRange", "podRange", "podIpv4CidrBlock"}

// podRange returns the fields that give a new pool its pod range. A range can be
// created only once, so if one of the pools has the declared one, it is shared by name.
func (e *NodePool) podRange(pools ...tree.Tree) tree.Tree {
	declared := tree.Tree{}
	for _, field := range podRangeFields {
		if value := tree.Get(e.Settings, "networkConfig", field); value != nil {
			declared[field] = value
		}
	}
	for _, pool := range pools {
		name := tree.As[string](pool, "networkConfig", "podRange")
		if changes, _ := diff.Compare(e.Kind, pool, tree.Tree{"networkConfig": declared}, diff.Options{}); name != "" && len(changes) == 0 {
			return tree.Tree{"podRange": name}
		}
	}
	return declared
}

// describeReplacement lists the steps that a replacement has left.
func (e *NodePool) describeReplacement(ctx context.Context, api *cloudapi.API, cluster tree.Tree, r *plan.Resource) error {
	name := standin.Name(e.Name)
	live, standIn := cloudapi.Pool(cluster, e.Name), cloudapi.Pool(cluster, name)
	if err := e.checkStandIn(standIn); err != nil {
		return err
	}
	r.Action = plan.Replace
	need(r, plan.AllowReplace)
	var f footprint
	for _, pool := range []tree.Tree{live, standIn} {
		if err := f.add(ctx, api, pool); err != nil {
			return err
		}
	}
	step := func(method, guard string, effect plan.Effect, format string, args ...any) {
		r.Steps = append(r.Steps, plan.Step{Method: method, Guard: guard, Effect: effect, Detail: fmt.Sprintf(format, args...)})
	}
	raise := func(role, pool string, size any) {
		step("nodePools.create", plan.Unguarded, plan.Creates, "creates the %s %s at a size of %v in each zone", role, pool, size)
		for _, id := range f.targetPools {
			step(setTargetPools, "fingerprint", plan.InPlace, "adds the nodes of %s to the target pool %s", pool, path.Base(id))
		}
	}
	retire := func(pool string, now tree.Tree) {
		if !broken(now) {
			step("nodePools.update", "etag", plan.InPlace, "makes the deletion of %s respect disruption budgets", pool)
		}
		step("nodePools.delete", plan.Unguarded, plan.Deletes, "drains and deletes %s", pool)
	}

	driver := e.planningDriver(api)
	requests, err := driver.Update(ctx, r.Observed, slices.DeleteFunc(slices.Clone(r.Changes), createOnly(e.Kind, r.Observed)))
	if err != nil {
		return err
	}
	if standIn != nil {
		r.Notes = append(r.Notes, fmt.Sprintf("an earlier run began to replace it and left the stand-in %q", name))
	}
	if !gone(live) && !e.outdated(live, r.Changes) {
		r.Notes = append(r.Notes, "the pool itself stays; only the stand-in goes")
		addSteps(r, requests...)
		retire(name, standIn)
		return nil
	}
	// Whatever would stop the creation of the successor must stop the plan.
	successor := e.successor(r.Observed, standIn, r.Changes, f.size)
	if _, err := e.sibling(e.Name, successor).planningDriver(api).Create(ctx); err != nil {
		return err
	}
	if !gone(live) {
		if broken(standIn) {
			retire(name, standIn)
			standIn = nil
		}
		if standIn == nil {
			raise("stand-in", name, f.size)
		}
		retire(e.Name, live)
	}
	raise("successor", e.Name, successor["initialNodeCount"])
	// What rides on a new pool takes no call and no consent of its own, except giving up nodes or zones.
	for _, request := range requests {
		if request.Effect == plan.RemovesNodes {
			request.Method, request.Guard = "nodePools.create", plan.Unguarded
			addSteps(r, request)
		}
	}
	retire(name, standIn)
	return nil
}

// successor is the blueprint at the declared size, if that counts.
func (e *NodePool) successor(live, standIn tree.Tree, changes []plan.Change, size int) tree.Tree {
	settings := e.blueprint(live, standIn, changes, size)
	if count := e.Settings["nodeCount"]; count != nil && !tree.As[bool](settings, "autoscaling", "enabled") {
		settings["initialNodeCount"] = count
	}
	return settings
}

// describeAbandoned gives the stand-in of a pool that left the manifest the fate of that pool.
func (e *NodePool) describeAbandoned(cluster tree.Tree, r *plan.Resource) {
	if e.standInOf(cluster) == nil {
		return
	}
	name := standin.Name(e.Name)
	r.Notes = append(r.Notes, fmt.Sprintf("its replacement is unfinished; the stand-in %q stays or goes with it", name))
	if r.Action == plan.Delete {
		request := route.Delete(e.Kind, e.sibling(name, nil).ID)
		request.Detail = "deletes the stand-in " + name
		addSteps(r, request)
	}
}

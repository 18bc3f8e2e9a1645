package simulation

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	loader "github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/tests/harness/bucket"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

// A run is one gkeup command, or two where a plan is saved and applied later.
type run struct {
	world    *world
	name     string
	manager  *manager
	manifest *manifest
	store    *bucket.Bucket

	deletes, prune, replace bool
	only                    []string
	// savedFor is how long the plan is kept before it is applied, if it is a saved one.
	savedFor time.Duration
	faults   faults

	cancel func()
	killed bool
	// started, applied and ended are when planning began, the apply began and the run was over.
	started, applied, ended time.Time
	// plan is written to by the apply. Until that is over, checks use planned.
	plan    *plan.Plan
	planned map[string]plan.Resource

	reads []read
	// answered holds when the last attempt at each call was answered.
	answered    map[string]time.Time
	listRefused bool
	// creationUnanswered is set once the creation of a cluster or pool has got no answer.
	creationUnanswered bool
	// mayLetGo holds the resources that the run had a reason to leave behind for good.
	mayLetGo map[string]bool
}

func (r *run) String() string {
	if r == nil {
		return "outsider"
	}
	return r.name
}

// newRun returns a faultless run of a manager's last wish, with every consent.
func (w *world) newRun(m *manager) *run {
	r := &run{
		world: w, name: fmt.Sprintf("%s#%d", m.name, len(w.runs)+1), manager: m, manifest: m.manifest(), store: w.store,
		deletes: m.leaving, prune: true, replace: true, answered: map[string]time.Time{}, mayLetGo: map[string]bool{},
	}
	if r.deletes {
		r.aimAtCluster()
	}
	w.runs = append(w.runs, r)
	return r
}

// newRunElsewhere returns a run of a manager's manifest by someone who has an empty store.
func (w *world) newRunElsewhere(m *manager) *run {
	r := w.newRun(m)
	r.name += "(other store)"
	r.store = &bucket.Bucket{}
	r.manifest = m.manifest().clone()
	if w.random.chance(50) {
		r.manifest = w.nextManifest(m).clone()
	}
	r.manifest.protection = pick[any](w.random, nil, nil, false)
	r.deletes = w.sometimes(protection, 60) || w.sometimes(teardowns, 30)
	if r.deletes {
		r.aimAtCluster()
	}
	return r
}

// aimAtCluster takes out of the manifest what would refuse a deletion before any request.
func (r *run) aimAtCluster() {
	r.manifest = r.manifest.clone()
	r.manifest.protection = nil
	if !r.manifest.syncs(r.manager.cluster) {
		r.manifest.resources[r.manager.cluster] = r.world.clusterSettings()
	}
}

// elsewhere reports whether the run has a store of its own.
func (r *run) elsewhere() bool { return r.store != r.world.store }

// wants reports whether the run is to keep a resource as declared.
func (r *run) wants(id string) bool { return !r.deletes && r.manifest.syncs(id) }

// leaves reports whether the run may give a resource up.
func (r *run) leaves(id string) bool { return !r.wants(id) }

// activeSince reports whether the run was applying at some time from then on.
func (r *run) activeSince(then time.Time) bool {
	return !r.applied.IsZero() && (r.ended.IsZero() || !r.ended.Before(then))
}

// overlapped reports whether another run that matches has been applying since this one started.
func (r *run) overlapped(matches func(other *run) bool) bool {
	return slices.ContainsFunc(r.world.runs, func(other *run) bool {
		return other != r && other.activeSince(r.started) && matches(other)
	})
}

func (r *run) succeeded() bool {
	return !r.killed && r.plan != nil && r.plan.Clusters[0].Applied && r.plan.Outcome() == plan.UpToDate
}

func (r *run) execute() {
	w := r.world
	ctx, cancel := context.WithTimeout(w.context(w.t.Context()), 3*time.Minute+60*w.operationTime)
	defer cancel()
	r.cancel = cancel
	w.locked(r.announce)
	err := r.planAndApply(ctx)
	w.locked(func() {
		w.noteDepartures()
		r.ended = time.Now()
		if !r.killed {
			w.log("%s ends%s", r, outcome{r.plan, err})
		}
		if err != nil && ctx.Err() == nil && r.faults == (faults{}) {
			w.violate(runBroke, "%s met no fault, yet: %v", r, err)
		}
		if !r.applied.IsZero() {
			w.runEnded(r)
		}
	})
}

func (r *run) announce() {
	r.started = time.Now()
	var before *manifest
	var latest time.Time
	for _, other := range r.world.runs {
		if other != r && other.manager == r.manager && other.started.After(latest) {
			before, latest = other.manifest, other.started
		}
	}
	r.world.log("%s starts: %s%s", r, r.command(), revision{before, r.manifest})
}

func (r *run) command() string {
	if r.deletes {
		return "delete cluster"
	}
	command := "update"
	if r.prune {
		command += " --prune"
	}
	if r.replace {
		command += " --allow-replace"
	}
	for _, only := range r.only {
		command += " --only " + only
	}
	return command
}

func (r *run) open(ctx context.Context) (*cloudup.Engine, error) {
	return cloudup.Open(ctx, cloudup.Options{Endpoint: "http://127.0.0.1", State: "gs://sim/x", Transport: r, Events: r.hear})
}

func (r *run) makePlan(ctx context.Context) (*cloudup.Engine, *plan.Plan, error) {
	doc, err := loader.FromTree(r.name, r.manifest.document())
	if err != nil {
		r.world.t.Errorf("the simulation wrote a bad manifest: %v", err)
		return nil, nil, err
	}
	engine, err := r.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	var p *plan.Plan
	if r.deletes {
		p, err = engine.PlanDelete(ctx, []*loader.Document{doc})
	} else {
		p, err = engine.Plan(ctx, []*loader.Document{doc}, cloudup.PlanOptions{Prune: r.prune, ReplaceBroken: r.replace, Only: r.only})
	}
	return engine, p, err
}

func (r *run) planAndApply(ctx context.Context) error {
	engine, p, err := r.makePlan(ctx)
	if err != nil {
		return err
	}
	if r.savedFor > 0 {
		if p, err = reload(p); err != nil {
			return err
		}
		time.Sleep(r.savedFor)
		if engine, err = r.open(ctx); err != nil {
			return err
		}
	}
	r.world.locked(func() { r.beginApply(p) })
	options := cloudup.ApplyOptions{Recheck: r.savedFor > 0, Allow: []plan.Consent{plan.AllowDisruption}}
	if r.prune {
		options.Allow = append(options.Allow, plan.Prune)
	}
	if r.replace {
		options.Allow = append(options.Allow, plan.AllowReplace)
	}
	return engine.Apply(ctx, p, options)
}

// reload returns what a saved plan's file would give back.
func reload(p *plan.Plan) (loaded *plan.Plan, err error) {
	data, err := json.Marshal(p)
	if err == nil {
		err = json.Unmarshal(data, &loaded)
	}
	return loaded, err
}

func (r *run) beginApply(p *plan.Plan) {
	r.plan, r.applied = p, time.Now()
	r.planned = map[string]plan.Resource{}
	var work []string
	for _, resource := range p.Clusters[0].Resources {
		shown := *resource
		shown.Changes = slices.Clone(resource.Changes)
		r.planned[resource.ID] = shown
		if resource.HasWork() {
			work = append(work, string(resource.Action)+" "+resource.ID)
		} else if resource.Leftover {
			work = append(work, fmt.Sprintf("leave %s %v", resource.ID, resource.Notes))
		}
	}
	if len(work) > 0 || r.savedFor > 0 {
		r.world.log("%s applies (saved: %v): %s", r, r.savedFor > 0, strings.Join(work, "; "))
	}
	r.world.applyBegan(r)
}

func (r *run) hear(e plan.Event) {
	if e.Type != plan.Finished || e.Result != plan.Done {
		return
	}
	r.world.locked(func() {
		if !r.killed {
			r.world.resourceDone(r, e.ID)
		}
	})
}

// The three hooks below tell each group of checks how far a run has come.

func (w *world) applyBegan(r *run) {
	w.beginProtectionChange(r)
	w.withdrawEntries(r)
	w.noteDepartures()
}

func (w *world) resourceDone(r *run, id string) {
	w.adoptPool(r, id)
	w.acknowledgeEntries(r, id)
	if o := w.objects[id]; o != nil && o.creator == r {
		w.checkRestored(r, o)
	}
}

func (w *world) runEnded(r *run) {
	// The executor turns a panic into a resource's error, where a staged fault would hide it.
	if slices.ContainsFunc(r.refused(), func(p *plan.Resource) bool { return strings.Contains(p.Error, "panic") }) {
		w.violate(runBroke, "%s panicked", r)
	}
	w.noteLettingGo(r)
	w.forgetUnrestorable(r)
	if r.succeeded() && !r.deletes {
		w.endProtectionChange(r)
		w.confirmPools(r)
		w.checkDroppedMembers(r)
	}
}

// An outcome prints how a run ended.
type outcome struct {
	plan *plan.Plan
	err  error
}

func (o outcome) String() string {
	if o.err != nil {
		return ": " + o.err.Error()
	}
	c := o.plan.Clusters[0]
	text := [...]string{" well", " with changes pending", " in a conflict", " in an error"}[c.Outcome()]
	if problem := c.Error + c.Conflict; problem != "" {
		text += ": " + problem
	}
	for _, r := range c.Resources {
		if problem := problemOf(r); problem != "" || len(r.Warnings) > 0 {
			text += fmt.Sprintf("\n          %s: %s", r.ID, cmp.Or(problem, strings.Join(r.Warnings, "; ")))
		}
	}
	return text
}

func problemOf(r *plan.Resource) string {
	if len(r.Conflicts) > 0 {
		return fmt.Sprintf("conflict %+v", r.Conflicts)
	}
	return r.Error + r.Unhealthy
}

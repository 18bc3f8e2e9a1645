package cloudup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/dag"
	"github.com/gkeup/gkeup/internal/lease"
	"github.com/gkeup/gkeup/internal/retry"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/gate"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// ApplyOptions is the consent and the policy that an apply runs under.
type ApplyOptions struct {
	// Allow holds the consent that was given. A cluster whose plan needs more is refused before its first write.
	Allow      []plan.Consent
	OnConflict plan.OnConflict
	// Recheck is for a plan that was made some time ago. All that it writes is
	// read again first, and any conflict refuses the cluster's plan as a whole.
	Recheck bool
}

// run is what the clusters of one apply share.
type run struct {
	engine  *Engine
	options ApplyOptions
	api     *cloudapi.API
	store   state.Store
	updater state.Updater
	shared  reconcile.Shared
	leases  lease.Store
	// forecast holds the manifests that go ahead.
	forecast *forecast
}

// applying is the apply of one cluster.
type applying struct {
	*run
	out   *plan.Cluster
	model *gkemodel.Model
	// tasks has the task for each of out.Resources. One that has no work may have none.
	tasks []delta.Declared
	// before is the record's status before the run, and alone is set if that showed no other run.
	before state.Status
	alone  bool
	// absent holds the IDs of the pools that the record has and the cloud does not.
	absent map[string]bool
	// spec is what the run leaves in the record.
	spec    tree.Tree
	gate    *gate.Gate
	journal *claims.Journal
	// prefixes holds, by resource ID, what the record says that its request ids start with.
	prefixes map[string]string
	// createdID is the server's id of the cluster, once this run has created it.
	createdID atomic.Pointer[string]
	// finished counts the resources with work that are done, of total.
	finished atomic.Int64
	total    int64
}

// Apply carries out a plan, and writes into it what became of each resource.
// Each cluster runs to its own end. If ctx ends, operations that have started
// go on in the cloud, and a new plan picks them up. A plan is applied once.
//
// The error is for what stops the whole run; for the rest, see the plan's Outcome.
func (e *Engine) Apply(ctx context.Context, p *plan.Plan, o ApplyOptions) error {
	if p.Endpoint != e.endpoint {
		return fmt.Errorf("the plan was made for %s, not for %s; apply it there, or plan again",
			cmp.Or(p.Endpoint, "Google Cloud"), cmp.Or(e.endpoint, "Google Cloud"))
	}
	// Its observations are spent: against them, a later rollback would pass for work still to do.
	if slices.ContainsFunc(p.Clusters, func(c *plan.Cluster) bool { return c.Applied }) {
		return errors.New("the plan has been applied, in whole or in part; plan again")
	}
	if err := checkPolicy(o.OnConflict); err != nil {
		return err
	}
	client, err := e.client(ctx)
	if err != nil {
		return err
	}
	store, err := e.Store(ctx)
	if err != nil {
		return err
	}
	r := &run{engine: e, options: o, api: cloudapi.New(client), store: store, updater: state.NewUpdater(store), forecast: newForecast()}
	if provider, ok := store.(lease.Provider); ok {
		r.leases = provider.Leases()
	}
	clusters := r.begin(ctx, p)
	nodes, owners := schedule(clusters)
	results, err := dag.Run(ctx, nodes, e.options.Parallelism)
	for i, result := range results {
		owners[i].cluster.settle(owners[i].resource, result, nodes)
	}
	for i, err := range each(context.WithoutCancel(ctx), len(clusters), clustersAtOnce, func(ctx context.Context, i int) error { return clusters[i].end(ctx) }) {
		if err != nil {
			clusters[i].out.Error = fmt.Sprintf("the record is behind the cloud, and the next apply brings it up to date: %v", err)
		}
	}
	return err
}

// begin checks each cluster's plan and claims what it sets. It returns the clusters that go ahead.
// All claims are made before any cluster starts, so that none removes what another of the run has taken over.
func (r *run) begin(ctx context.Context, p *plan.Plan) []*applying {
	outside := newForecast() // Planning has held the run's own manifests against each other.
	for _, c := range p.Clusters {
		outside.set(state.Key{Project: c.Project, Location: c.Location, Cluster: c.Name, Manager: c.Manager}, nil)
	}
	shelf := claims.NewShelf(ctx, r.store, outside, r.api)
	all := make([]*applying, len(p.Clusters))
	errs := each(ctx, len(all), clustersAtOnce, func(ctx context.Context, i int) error {
		all[i] = &applying{run: r, out: p.Clusters[i], absent: map[string]bool{}}
		book, err := all[i].admit(ctx, shelf)
		if err != nil || blocked(p.Clusters[i]) {
			return err
		}
		return all[i].claim(ctx, book)
	})
	var admitted []*applying
	for i, c := range p.Clusters {
		if errs[i] != nil {
			c.Error = errs[i].Error()
		} else if c.Applied = !blocked(c); c.Applied {
			admitted = append(admitted, all[i])
			r.forecast.add(all[i].model, c.Delete)
			r.forecast.specs[all[i].model.Key()] = digest(all[i].spec)
			all[i].gate = all[i].newGate()
		}
	}
	return admitted
}

func (c *applying) newGate() *gate.Gate {
	g := &gate.Gate{API: c.api, Records: c.book, ClusterID: c.model.Cluster.ID, Teardown: c.out.Delete, Protects: c.model.Document.DeletionProtection}
	// The entries have the manifest's own lifecycles, so a pool that this run leaves out counts too.
	for _, entry := range c.model.Document.Entries {
		if lifecycle := fi.Lifecycle(entry.Lifecycle); entry.Kind == schema.NodePool && lifecycle != fi.LifecycleIgnore && !c.out.Delete {
			g.Pools = append(g.Pools, gate.DeclaredPool{Name: entry.Name, Managed: lifecycle == fi.LifecycleSync})
		}
	}
	return g
}

// perform applies the plan of one resource.
func (c *applying) perform(ctx context.Context, i int) error {
	r := c.out.Resources[i]
	if !r.HasWork() {
		err := c.passOn(ctx, i)
		fail(r, err)
		return err
	}
	c.emit(r, plan.Event{Type: plan.Started})
	err := runTask(ctx, c.api, (*gke.APITarget)(c.applier(i)), c.tasks[i])
	if kept, ok := errors.AsType[*reconcile.Kept](err); ok {
		r.Action, r.Changes, r.Steps, r.Warnings, err = plan.None, nil, nil, append(r.Warnings, kept.Error()), nil
	}
	if err == nil {
		err = c.passOn(ctx, i)
	}
	if err == nil {
		err = c.noteDone(ctx, i)
	}
	c.conclude(ctx, r, err)
	if len(r.Conflicts) > 0 {
		c.noteConflict(i)
	}
	return err
}

// applier returns the target for the task of one resource.
func (c *applying) applier(i int) *reconcile.Applier {
	r := c.out.Resources[i]
	terms := reconcile.Terms{
		Client: c.api.Client(), Shared: &c.shared, Gate: c.gate, Leases: c.leases,
		OnConflict: c.options.OnConflict, Allow: c.options.Allow, Saved: c.options.Recheck, RequestPrefix: c.prefixes[r.ID],
		Emit: func(event plan.Event) { c.emit(r, event) },
		Created: func(ctx context.Context, id, serverID string) error {
			if id != r.ID {
				return nil
			}
			return c.noteCreated(ctx, i, serverID)
		},
		Remember: func(ctx context.Context, rebuild *state.Rebuild) error { return c.remember(ctx, i, rebuild) },
	}
	if account := c.doomedAccount(r); account != nil && account != r {
		terms.Account = &gate.Removal{
			Kind: account.Kind, ID: account.ID, RecordID: account.ID, Reason: gate.Unwanted, Shown: account.Observed,
			Read: func(ctx context.Context) (tree.Tree, error) { return c.api.Get(ctx, account.Kind, account.ID) },
		}
	}
	return reconcile.NewApplier(r, terms)
}

// book returns the records as they are now.
func (c *applying) book(ctx context.Context) *claims.Book {
	return claims.NewShelf(ctx, c.store, c.forecast, nil).Book(ctx, c.model.Key(), c.clusterID)
}

func (c *applying) conclude(ctx context.Context, r *plan.Resource, err error) {
	fail(r, err)
	switch {
	case err == nil:
		r.Result = plan.Done
	case len(r.Conflicts) > 0:
		r.Result = plan.Conflicted
	case errors.Is(ctx.Err(), context.Canceled):
		r.Result, r.Error = plan.Interrupted, ""
	case ctx.Err() != nil:
		r.Result, r.Error = plan.Interrupted, timeIsUp(err)
	default:
		r.Result = plan.Failed
	}
	c.emit(r, plan.Event{Type: plan.Finished, Result: r.Result, Message: r.Error})
}

// timeIsUp is the error of a resource whose task outlasted the run's deadline.
func timeIsUp(err error) string {
	const message = "the run's time is up"
	if expired, ok := errors.AsType[*retry.Expired](err); ok {
		return message + ": " + expired.Obstacle
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return message
	}
	return message + ": " + err.Error()
}

// settle gives a result to a resource whose task did not run to its end.
func (c *applying) settle(r *plan.Resource, result dag.Result, nodes []dag.Node) {
	if r == nil || !r.HasWork() || r.Result != "" {
		return
	}
	var message string
	switch result.State {
	case dag.Skipped:
		r.Result, message = plan.Skipped, nodes[result.Cause].Name+" did not finish"
	case dag.Failed:
		r.Result, r.Error, message = plan.Failed, result.Err.Error(), result.Err.Error()
	default:
		r.Result = plan.Interrupted
	}
	c.emit(r, plan.Event{Type: plan.Finished, Result: r.Result, Message: message})
}

func (c *applying) emit(r *plan.Resource, event plan.Event) {
	if events := c.engine.options.Events; events != nil {
		event.Cluster, event.Kind, event.Name, event.ID, event.Action = c.out.Name, r.Kind, r.Name, r.ID, r.Action
		events(event)
	}
}

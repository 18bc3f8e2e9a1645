package cloudup

import (
	"context"
	"fmt"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
)

// clustersAtOnce bounds the memory of a large fleet. Lists are not held back by it.
const clustersAtOnce = 64

// PlanOptions narrows and steers a plan.
type PlanOptions struct {
	// Only limits the plan to the resources named as KIND/NAME.
	Only []string
	// LifecycleOverrides gives every resource of a kind another lifecycle.
	LifecycleOverrides map[string]string
	// Prune plans the deletion of this manager's resources that left the manifest.
	Prune bool
	// ReplaceBroken plans the replacement of node pools that are in the state ERROR.
	ReplaceBroken bool
	OnConflict    plan.OnConflict
}

// Plan reads the cloud and the records, writes nothing, and returns what would change.
//
// The error is for what stops the whole run. What concerns one cluster or
// resource is in the plan: see its Outcome.
func (e *Engine) Plan(ctx context.Context, docs []*manifest.Document, o PlanOptions) (*plan.Plan, error) {
	if err := checkPolicy(o.OnConflict); err != nil {
		return nil, err
	}
	policy := reconcile.Policy{OnConflict: o.OnConflict, ReplaceBroken: o.ReplaceBroken, Resume: true}
	if o.Prune {
		policy.Leftovers = reconcile.Prune
	}
	p, err := e.plan(ctx, docs, o, policy, (*planning).update)
	if err != nil {
		return nil, err
	}
	var all []*plan.Resource
	for _, c := range p.Clusters {
		if c.Error != "" {
			return p, nil // What it holds is not known, and its error says why.
		}
		all = append(all, c.Resources...)
	}
	return p, selection(o.Only).check(all)
}

// checkPolicy refuses a misspelt policy, which would otherwise pass for Merge.
func checkPolicy(policy plan.OnConflict) error {
	switch policy {
	case "", plan.Merge, plan.Fail, plan.Overwrite:
		return nil
	}
	return fmt.Errorf("OnConflict is %q; use %s, %s or %s", policy, plan.Merge, plan.Fail, plan.Overwrite)
}

func (e *Engine) plan(ctx context.Context, docs []*manifest.Document, o PlanOptions, policy reconcile.Policy,
	planCluster func(*planning, context.Context) error,
) (*plan.Plan, error) {
	models, err := e.models(docs, o.LifecycleOverrides)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{FormatVersion: plan.FormatVersion, Endpoint: e.endpoint, Only: o.Only, Clusters: make([]*plan.Cluster, len(models))}
	store, err := e.Store(ctx)
	if err != nil {
		return nil, err
	}
	records := newForecast()
	for i, m := range models {
		doc, teardown := m.Document, policy.Leftovers == reconcile.Teardown
		p.Clusters[i] = &plan.Cluster{
			Name: doc.Name, Project: doc.Project, Location: doc.Location, Manager: doc.Manager, Delete: teardown,
			Source: &plan.Source{Manifest: doc.Tree, LifecycleOverrides: o.LifecycleOverrides},
		}
		records.add(m, teardown)
		selection(o.Only).narrow(m)
	}

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	api, shelf, err := e.survey(ctx, models, store, records)
	if err != nil {
		return nil, err
	}
	errs := each(ctx, len(models), clustersAtOnce, func(ctx context.Context, i int) error {
		m := models[i]
		defer api.Release(expected(m))
		c := &planning{model: m, out: p.Clusters[i], api: api, policy: policy, only: o.Only, abort: abort}
		c.policy.Book = shelf.Book(ctx, m.Key(), clusterIDOf(api, m))
		return planCluster(c, ctx)
	})
	for i, err := range errs {
		if err != nil {
			p.Clusters[i].Error = err.Error()
		}
	}
	checkDeletions(ctx, api, p)
	noteCreators(p, models)
	return p, context.Cause(ctx)
}

// survey returns views of the cloud and the records that read each thing once.
func (e *Engine) survey(ctx context.Context, models []*gkemodel.Model, store state.Store, run claims.Run) (*cloudapi.API, *claims.Shelf, error) {
	client, err := e.client(ctx)
	if err != nil {
		return nil, nil, err
	}
	var refs []cloudapi.Ref
	for _, m := range models {
		refs = append(refs, expected(m)...)
	}
	api := cloudapi.New(client).Snapshot(ctx, refs)
	return api, claims.NewShelf(ctx, store, run, api), nil
}

// expected returns what planning a model reads. Pools come with their cluster.
func expected(m *gkemodel.Model) []cloudapi.Ref {
	var refs []cloudapi.Ref
	for _, task := range m.Tasks {
		if base := task.Base(); base.Kind == schema.Cluster || base.Kind != schema.NodePool && base.Lifecycle != fi.LifecycleIgnore {
			refs = append(refs, cloudapi.Ref{Kind: base.Kind, ID: base.ID})
		}
	}
	return refs
}

func clusterIDOf(api *cloudapi.API, m *gkemodel.Model) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		live, err := api.Get(ctx, schema.Cluster, m.Cluster.ID)
		return cloudapi.ServerID(live), err
	}
}

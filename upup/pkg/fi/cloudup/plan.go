package cloudup

import (
	"context"
	"fmt"

	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/planning"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
)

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
	return e.plan(ctx, docs, o, policy)
}

// PlanDelete returns a plan, for Apply, that deletes each document's cluster
// and the other resources that its manager created. The rest are listed as kept.
func (e *Engine) PlanDelete(ctx context.Context, docs []*manifest.Document) (*plan.Plan, error) {
	return e.plan(ctx, docs, PlanOptions{}, reconcile.Policy{Leftovers: reconcile.Teardown})
}

func (e *Engine) plan(ctx context.Context, docs []*manifest.Document, o PlanOptions, policy reconcile.Policy) (*plan.Plan, error) {
	models, err := e.builder().Models(docs, o.LifecycleOverrides)
	if err != nil {
		return nil, err
	}
	store, err := e.Store(ctx)
	if err != nil {
		return nil, err
	}
	client, err := e.client(ctx)
	if err != nil {
		return nil, err
	}
	p, err := planning.Plan(ctx, planning.Request{
		Models: models, Client: client, Store: store, Only: o.Only, LifecycleOverrides: o.LifecycleOverrides, Policy: policy,
	})
	if err != nil {
		return nil, err
	}
	p.Endpoint = e.endpoint
	return p, nil
}

// checkPolicy refuses a misspelt policy, which would otherwise pass for Merge.
func checkPolicy(policy plan.OnConflict) error {
	switch policy {
	case "", plan.Merge, plan.Fail, plan.Overwrite:
		return nil
	}
	return fmt.Errorf("OnConflict is %q; use %s, %s or %s", policy, plan.Merge, plan.Fail, plan.Overwrite)
}

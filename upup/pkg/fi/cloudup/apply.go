package cloudup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/admission"
	"github.com/gkeup/gkeup/upup/internal/applying"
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
	return applying.Apply(ctx, applying.Request{
		Options: admission.Options(o), Plan: p, Client: client, Store: store,
		Builder: e.builder(), Parallelism: e.options.Parallelism, Events: e.options.Events,
	})
}

package cloudup

import (
	"context"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
)

// spare calls off or refuses the removals that are no longer allowed. It runs when the
// resource's turn has come: the plan may be old, or have counted on a manifest that was refused.
func (c *applying) spare(ctx context.Context, r *plan.Resource) (err error) {
	book := c.book(ctx)
	switch {
	case r.Action == plan.Replace:
		// An update is vetted before each write, but a replacement takes its changes along whole.
		r.Changes, err = reconcile.Vet(book, r, r.Observed, r.Changes, c.options.OnConflict)
		return err
	case !r.Leftover, r.Kind == schema.Cluster, r.Kind == schema.TargetPoolMembers:
		return nil // The cluster goes by name, and the members are its own nodes.
	}
	reason, err := c.reasonToSpare(book, r)
	switch {
	case err != nil:
		return err
	case reason != "":
		r.Action, r.Changes, r.Steps, r.Warnings = plan.None, nil, nil, append(r.Warnings, reason)
		return nil
	}
	return c.checkAccount(ctx, book, r)
}

// reasonToSpare says why the records keep a leftover as it is, or returns "".
// Where only entries go, each is vetted again before its write.
func (c *applying) reasonToSpare(book *claims.Book, r *plan.Resource) (string, error) {
	id := r.ID
	if cloudapi.Attachment(r.Kind) {
		id = cloudapi.Owner(r.Kind, id)
	} else if r.Action == plan.Delete {
		if who, err := book.Declarer(r.Kind, id); who != "" || err != nil {
			return "kept: " + reconcile.DeclaredBy(who), err
		}
		if held, err := book.Held(id); held == nil {
			return "not deleted: this manager's record no longer holds it", err
		}
	}
	who, err := c.relier(id)
	if who == "" {
		return "", err
	}
	return "kept: " + reconcile.DeclaredBy(who), nil
}

// doomedAccount returns the plan of the service account that r is, or holds the roles of, if that is to be deleted.
// An account's turn comes after that of its roles, so both may use its plan.
func (c *applying) doomedAccount(r *plan.Resource) *plan.Resource {
	if r.Kind == schema.ProjectIAMMember {
		r = resourceOf(c.out, cloudapi.Owner(r.Kind, r.ID))
	}
	if r == nil || r.Kind != schema.ServiceAccount || r.Action != plan.Delete {
		return nil
	}
	return r
}

// checkAccount refuses to take an account, or before that its roles, from nodes that still run as it.
func (c *applying) checkAccount(ctx context.Context, book *claims.Book, r *plan.Resource) error {
	account := c.doomedAccount(r)
	if account == nil {
		return nil
	}
	if account != r {
		if reason, err := c.reasonToSpare(book, account); reason != "" || err != nil {
			return err
		}
	}
	if ids := users(ctx, c.api, c.out, account); len(ids) > 0 {
		return accountInUse(ids)
	}
	return nil
}

package reconcile

import (
	"context"
	"fmt"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Delete deletes the resource that the job observed, and no other of its name.
// No API guards a deletion, so each attempt follows a read.
func (a *Applier) Delete(ctx context.Context, job Job) error {
	s := &sender{Applier: a, job: job}
	defer s.turn.leave()
	request := route.Delete(job.Kind, job.ID)
	for {
		if _, err := s.queue(ctx, request); err != nil {
			return err
		}
		live, err := job.Read(ctx)
		if live == nil {
			return err
		}
		if unsettled(live) {
			if err := s.awaitOperations(ctx, job.ID, stateOf(live)); err != nil {
				return err
			}
			continue
		}
		if err := Deletable(job.Kind, job.Observed, live); err != nil {
			return err
		}
		_, err = s.send(ctx, request)
		switch gcp.Classify(err) {
		case gcp.NotFound:
			return nil
		case gcp.InUse:
			return fmt.Errorf("%w; gkeup deletes only what it created, so remove or detach that and run again", err)
		}
		if err == nil {
			return nil
		}
		if err := s.sitOut(ctx, request, err); err != nil {
			return err
		}
	}
}

// Deletable returns a *ConflictError if live is no longer the resource whose
// deletion was planned, or has gained something that would go with it unseen.
func Deletable(kind string, observed, live tree.Tree) error {
	if live == nil {
		return nil
	}
	if err := sameResource(observed, live); err != nil {
		return err
	}
	var conflicts []plan.Conflict
	for _, entry := range sharedEntries(kind, live) {
		if diff.Get(kind, observed, entry.Path) == nil {
			conflicts = append(conflicts, plan.Conflict{Path: entry.Path, Found: entry.Value})
		}
	}
	if kind == schema.NodePool && !unsettled(observed) {
		// A pool has no id. One that differs in what cannot be updated is another pool.
		for _, change := range diff.Between(kind, observed, live) {
			if route.CreateOnly(kind, observed, change) {
				conflicts = append(conflicts, plan.Conflict{Path: change.Path, Saw: change.Before, Found: change.After})
			}
		}
	}
	return conflictError(conflicts)
}

package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/claims"
)

// Vet holds changes against the records as they are now, since a manager may
// claim a value without writing to the cloud, and so without moving a guard.
// It returns the changes that may still be made to live, or a *ConflictError.
// A removal that is called off is noted in r.
func Vet(book *claims.Book, r *plan.Resource, live tree.Tree, changes []plan.Change, onConflict plan.OnConflict) ([]plan.Change, error) {
	changes, stays, err := book.Spare(r.Kind, r.ID, changes)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(stays)) {
		r.Changes = slices.DeleteFunc(slices.Clone(r.Changes), func(change plan.Change) bool { return change.Path == path })
		r.Warnings = append(r.Warnings, stays[path])
		r.Kept = append(r.Kept, plan.Entry{Path: path, Value: diff.Get(r.Kind, live, path)})
	}
	if onConflict == plan.Overwrite {
		return changes, nil
	}
	conflicts, err := book.Conflicts(r.Kind, r.ID, live, changes)
	if err != nil {
		return nil, err
	}
	return changes, conflictError(conflicts)
}

// vet comes before each attempt at a write. It reports whether the request must be built again.
func (c *convergence) vet(ctx context.Context) (again bool, err error) {
	c.vetted = true
	job := &c.job
	// What this run has just created holds nothing of anyone's.
	if c.terms.Book == nil || job.ID != c.planned.ID || c.origin == confirmed || !claims.Contestable(job.Kind, c.live, job.Changes) {
		return false, nil
	}
	before := len(job.Changes)
	job.Changes, err = Vet(c.terms.Book(ctx), c.planned, c.live, job.Changes, c.terms.OnConflict)
	// A claim counts only while its value is live, which an old read cannot tell.
	if _, conflict := errors.AsType[*ConflictError](err); conflict && !c.fresh {
		c.vetted = false
		return true, c.read(ctx)
	}
	c.fresh = false
	return len(job.Changes) != before, err
}

// takeOver plans again the paths that the operation of an earlier run of this
// manager has just written. The manifest may have changed since that run, and
// its values are neither someone else's change nor what is wanted now.
func (c *convergence) takeOver(ctx context.Context, live tree.Tree) error {
	c.attaching = false
	job := &c.job
	if c.terms.Book == nil || live == nil {
		return nil
	}
	book := c.terms.Book(ctx)
	held, err := book.Held(job.ID)
	landed := claims.Landed(held, job.Observed, live)
	if len(landed) == 0 {
		return err
	}
	if c.terms.Saved {
		// The file does not hold their removal, so their claims stay for the next plan.
		c.planned.Released = slices.DeleteFunc(slices.Clone(c.planned.Released), func(e plan.Entry) bool { return slices.Contains(landed, e.Path) })
		return nil
	}
	dropped, err := book.Drop(job.Kind, job.ID, job.Settings, live)
	if err != nil {
		return err
	}
	job.Changes = slices.DeleteFunc(slices.Clone(job.Changes), func(change plan.Change) bool { return slices.Contains(landed, change.Path) })
	changes, _ := compare(job.Subject, live, dropped.Remove)
	for _, change := range changes {
		if slices.Contains(landed, change.Path) {
			job.Changes = append(job.Changes, change)
		}
	}
	for _, path := range landed {
		job.Observed = diff.Apply(job.Kind, job.Observed, []plan.Change{{Path: path, After: diff.Get(job.Kind, live, path)}})
	}
	c.planned.Changes = job.Changes // The run's report shows what was written.
	return nil
}

// compare is diff.Compare with the dropped entries at the given paths removed, and marked as such.
func compare(s Subject, live tree.Tree, remove []string) ([]plan.Change, []plan.Entry) {
	changes, kept := diff.Compare(s.Kind, live, s.Settings, diff.Options{Exclusive: s.Exclusive, Remove: remove})
	for i := range changes {
		changes[i].Dropped = slices.Contains(remove, changes[i].Path)
	}
	return changes, kept
}

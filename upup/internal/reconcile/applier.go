package reconcile

import (
	"context"
	"sync"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/claims"
)

// Driver is how one resource is read and written.
type Driver struct {
	// Read returns the resource, or nil if it does not exist.
	Read   func(context.Context) (tree.Tree, error)
	Create func(context.Context) (route.Request, error)
	// Update returns the requests that make the changes to live, each with live's guard.
	Update func(ctx context.Context, live tree.Tree, changes []plan.Change) ([]route.Request, error)
	// Passing reports whether a refusal that is usually final will pass by itself. It may be nil.
	Passing func(error) bool
}

// Job is the work on one resource.
type Job struct {
	Subject
	Driver
	// Observed is the resource as Find saw it, or nil if it is to be created.
	Observed tree.Tree
	Changes  []plan.Change
	// Included marks a resource that the creation of another has just brought along.
	Included bool
}

// Shared is what the tasks of one run know of each other. The zero value is ready to use.
type Shared struct {
	gates gates
	// begun holds the IDs of the resources whose creation may be this run's doing.
	begun sync.Map
}

// Terms is what a run allows its tasks and learns from them.
type Terms struct {
	Client     *gcp.Client
	Shared     *Shared
	OnConflict plan.OnConflict
	Allow      []plan.Consent
	// Saved confines the writes to what the plan lists, even for a resource that was read half-made.
	Saved bool

	// Emit, Book and Created may be nil.
	Emit func(plan.Event)
	// Book returns a view of the records as they are now.
	Book func(context.Context) *claims.Book
	// Created is called when the run's own operation has made a resource.
	Created func(id, serverID string)
	// RequestPrefix is what the record says that the request ids of an insert start with.
	RequestPrefix string
}

// Applier carries out the plan of one resource.
type Applier struct {
	planned *plan.Resource
	terms   Terms
}

// NewApplier returns an applier. If planned is nil, the task must plan for itself and call With.
func NewApplier(planned *plan.Resource, terms Terms) *Applier {
	return &Applier{planned: planned, terms: terms}
}

// Planned returns the plan that is being applied, or nil.
func (a *Applier) Planned() *plan.Resource { return a.planned }

// With returns an applier, on the same terms, for a plan that was made just now. It checks consent.
func (a *Applier) With(planned *plan.Resource) (*Applier, error) {
	return NewApplier(planned, a.terms), Admit(planned, a.terms.Allow)
}

// Judge returns the job's changes that are still to be made to live, or a *ConflictError.
func (a *Applier) Judge(job Job, live tree.Tree) ([]plan.Change, error) {
	return Trial{
		Subject: job.Subject, Observed: job.Observed, Changes: job.Changes,
		OnConflict: a.terms.OnConflict, Staged: Staged(a.planned.Steps),
	}.Judge(live)
}

// Ensure reads a resource that exists and gives it the job's settings. It
// serves the steps of a replacement, which have no observation of their own.
func (a *Applier) Ensure(ctx context.Context, job Job) (tree.Tree, error) {
	live, err := job.Read(ctx)
	if live == nil {
		return nil, err
	}
	job.Observed = live
	job.Changes, _ = diff.Compare(job.Kind, live, job.Settings, diff.Options{Exclusive: job.Exclusive})
	return a.Converge(ctx, job)
}

// Settle reads a resource once nothing is creating or deleting it.
func (a *Applier) Settle(ctx context.Context, job Job) (tree.Tree, error) {
	s := &sender{Applier: a, job: job}
	for {
		live, err := job.Read(ctx)
		if err != nil || !unsettled(live) {
			return live, err
		}
		if err := s.awaitOperations(ctx, job.ID, stateOf(live)); err != nil {
			return nil, err
		}
	}
}

func (a *Applier) emit(event plan.Event) {
	if a.terms.Emit != nil {
		a.terms.Emit(event)
	}
}

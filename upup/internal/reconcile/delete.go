package reconcile

import (
	"context"
	"fmt"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/upup/internal/gate"
)

// Kept is the error of a removal that the gate has called off. It is no failure.
type Kept struct{ Reason string }

func (k *Kept) Error() string { return "kept: " + k.Reason }

// Removal returns the deletion of the resource that a job observed.
func (j Job) Removal(reason gate.Reason) gate.Removal {
	return gate.Removal{Kind: j.Kind, ID: j.ID, RecordID: j.ID, Reason: reason, Shown: j.Observed, Read: j.Read}
}

// Delete deletes a resource. No API guards that, so each attempt passes the gate first.
// If accepted is not nil, it is called once the service has taken the request.
func (a *Applier) Delete(ctx context.Context, r gate.Removal, accepted func()) error {
	s := &sender{Applier: a, job: Job{Subject: Subject{Kind: r.Kind, ID: r.ID}}, accepted: accepted}
	defer s.release(ctx)
	w := deleting(r.Kind, r.ID)
	for {
		if _, err := s.clear(ctx, w); err != nil {
			return err
		}
		verdict, decided, err := s.ask(ctx, r)
		switch {
		case err != nil || verdict.Gone:
			return err
		case !decided, !s.leasesUsable():
			continue
		}
		_, err = s.send(ctx, w.Request)
		switch class := gcp.Classify(err); {
		case err == nil, class == gcp.NotFound:
			return nil
		case class == gcp.InUse:
			return fmt.Errorf("%w; gkeup deletes only what it created, so remove or detach that and run again", err)
		}
		if err := s.waitToRetry(ctx, w.Request, err); err != nil {
			return err
		}
	}
}

// Allows returns what Delete would if it were refused now. It comes before a write that only prepares a deletion.
func (a *Applier) Allows(ctx context.Context, r gate.Removal) error {
	s := &sender{Applier: a}
	for {
		if _, decided, err := s.ask(ctx, r); decided || err != nil {
			return err
		}
	}
}

// ask puts a removal before the gate. If that cannot decide yet, ask waits and gives up the clearance.
func (s *sender) ask(ctx context.Context, r gate.Removal) (v gate.Verdict, decided bool, err error) {
	v, err = s.env.Gate.Check(s.permitted(ctx), r)
	switch {
	case err != nil, v.Gone:
		return v, true, err
	case v.Kept != "":
		return v, true, &Kept{Reason: v.Kept}
	case v.Busy != "":
		return v, false, s.awaitOperations(ctx, v.Busy, v.Busy+" is being changed")
	case v.Expired():
		return v, false, s.pause(ctx, "the checks took too long to act on; making them again")
	}
	return v, true, nil
}

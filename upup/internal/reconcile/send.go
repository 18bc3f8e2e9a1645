package reconcile

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/retry"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// sender sends the writes of one job, and sits out what makes the service refuse them.
type sender struct {
	*Applier
	job     Job
	turn    turn
	backoff retry.Backoff
	// lost is the last call whose answer never came.
	lost gcp.Call
}

// queue waits until no other task of this run is in the way of a request.
func (s *sender) queue(ctx context.Context, request route.Request) (waited bool, err error) {
	return s.turn.take(ctx, &s.terms.Shared.gates, request.Call, func() {
		s.emit(plan.Event{Type: plan.Waiting, Message: "waiting for this run's other operations"})
	})
}

// send makes one attempt at a request and waits for its operation.
func (s *sender) send(ctx context.Context, request route.Request) (*gcp.Operation, error) {
	defer s.turn.leave()
	call := request.Call
	call.RequestID = claims.RequestID(s.terms.RequestPrefix)
	if call.Method == s.lost.Method && call.Name == s.lost.Name && tree.Equal(call.Body, s.lost.Body) {
		call.RequestID = s.lost.RequestID // If the first one landed, Compute answers with its operation.
	}
	op, err := s.terms.Client.Write(ctx, call)
	if err == nil {
		message := strings.TrimSuffix(call.Method+": "+request.Detail, ": ")
		err = s.follow(ctx, op, plan.Event{Type: plan.Operating, Message: message})
	}
	switch {
	case gcp.Classify(err) == gcp.Unknown:
		s.lost = call
	case op != nil:
		s.lost = gcp.Call{}
	}
	if err == nil {
		s.backoff.Reset()
	}
	return op, err
}

// follow waits for an operation, and reports it whenever its progress changes.
func (s *sender) follow(ctx context.Context, op *gcp.Operation, event plan.Event) error {
	event.Operation, event.Progress = op.Name, op.Progress
	s.emit(event)
	return s.terms.Client.Wait(ctx, op, func(op *gcp.Operation) {
		if op.Progress != event.Progress && !op.Done {
			event.Progress = op.Progress
			s.emit(event)
		}
	})
}

// sitOut waits until a failed request is worth building again from a new read.
// It returns the failure if that is final.
func (s *sender) sitOut(ctx context.Context, request route.Request, failure error) error {
	switch class := gcp.Classify(failure); {
	case ctx.Err() != nil:
		return failure
	case class == gcp.Busy:
		return s.awaitOperations(ctx, request.Call.Name, failure.Error())
	case class == gcp.Stale:
		return s.pause(ctx, "it has changed since it was read; reading it again")
	case class == gcp.Unknown, class == gcp.RateLimited, class == gcp.NotReady, s.job.Passing != nil && s.job.Passing(failure):
		return s.pause(ctx, failure.Error())
	}
	return failure
}

func (s *sender) pause(ctx context.Context, reason string) error {
	s.turn.leave()
	s.emit(plan.Event{Type: plan.Waiting, Message: reason})
	if err := s.backoff.Wait(ctx); err != nil {
		return &retry.Expired{Err: err, Obstacle: reason}
	}
	return nil
}

// awaitOperations waits for an operation that holds a cluster or a pool. If it finds none, it backs off.
func (s *sender) awaitOperations(ctx context.Context, id, reason string) error {
	s.turn.leave()
	cluster := cloudapi.ClusterOf(id)
	// The list only makes the wait prompt and names the blocker, so one who may not read it just backs off.
	running, _ := s.terms.Client.Running(ctx, cluster)
	i := slices.IndexFunc(running, func(op *gcp.Operation) bool { return id == cluster || op.Target == id || op.Target == cluster })
	if i < 0 {
		return s.pause(ctx, reason)
	}
	blocker := running[i]
	reason = fmt.Sprintf("waiting for %s on %s (%s)", blocker.Type, path.Base(blocker.Target), blocker.Name)
	// How another's operation ends is not our error: the next read shows what it left.
	_ = s.follow(ctx, blocker, plan.Event{Type: plan.Waiting, Message: reason})
	if !blocker.Done {
		return s.pause(ctx, reason)
	}
	return nil
}

// unsettled reports whether a cluster or a pool is being created or deleted.
func unsettled(live tree.Tree) bool {
	status := cloudapi.Status(live)
	return status == cloudapi.Provisioning || status == cloudapi.Stopping
}

func stateOf(live tree.Tree) string { return "it is " + cloudapi.Status(live) }

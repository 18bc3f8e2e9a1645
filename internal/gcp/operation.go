package gcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/container/v1"

	"github.com/gkeup/gkeup/internal/retry"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Operation is a change that the server has accepted. Only Write and Running
// make ones that can be waited for.
type Operation struct {
	// Name is the operation's bare id. IAM calls have none.
	Name string
	// Type is the API's word for it, such as UPGRADE_NODES or insert.
	Type string
	// Target is the relative path of what it changes. It has the project as the
	// caller named it, and /locations/ for all GKE resources.
	Target string
	// TargetID is the server's id of a Compute resource or a service account.
	TargetID string
	Done     bool
	// Progress is one short line for people, or empty.
	Progress string
	// Result is the response of a call that has no operation of its own.
	Result tree.Tree

	origin  Call // names the operation in errors
	api     *api
	poll    Call
	started time.Time
	failure *Error // why a finished operation failed
	// patched holds the fields that a patch gave a service account.
	patched tree.Tree
}

// Write sends a call exactly once. After an error of class Unknown the write
// may have landed: read before deciding to send it again. An operation that has
// already failed is returned together with its error.
func (c *Client) Write(ctx context.Context, call Call) (*Operation, error) {
	r, err := c.newRequest(call, writes)
	if err != nil {
		return nil, err
	}
	body, failure := c.attemptWrite(ctx, r)
	if failure != nil {
		return nil, failure
	}
	op := &Operation{Target: call.Name, origin: Call{Method: call.Method, Name: call.Name}, api: r.api, started: time.Now()}
	if r.api == gkeAPI || r.api == computeAPI {
		err = op.update(body)
	} else {
		err = decodeObject(body, &op.Result)
		op.Done, op.Type, op.TargetID = true, r.verb, tree.As[string](op.Result, "uniqueId")
		if call.Method == "serviceAccounts.patch" {
			op.patched = tree.As[tree.Tree](call.Body, "serviceAccount")
		}
	}
	if err != nil {
		return nil, r.fail(Unknown, err)
	}
	return op, op.err()
}

// Wait updates op until it is done, and returns the error that it ended with.
// If progress is not nil, it is called after each poll.
func (c *Client) Wait(ctx context.Context, op *Operation, progress func(*Operation)) error {
	crowd, leave := c.join(op)
	defer leave()
	var asked, next time.Time
	for !op.Done {
		err := retry.Sleep(ctx, time.Until(next))
		if err == nil {
			var listed bool
			if asked, listed = crowd.refresh(ctx, c, op, asked); !listed {
				asked, err = time.Now(), c.refresh(ctx, op)
			}
			// Counted from the start of a poll, so that latency does not add to it.
			next = asked.Add(pollInterval(asked.Sub(op.started)))
		}
		if err != nil {
			// Failing to follow an operation says nothing of its target or outcome.
			class := Classify(err)
			if class == NotFound {
				class = Unknown
			}
			if _, explained := errors.AsType[*retry.Expired](err); ctx.Err() != nil && !explained {
				return op.origin.fail(class, &retry.Expired{Err: ctx.Err(), Obstacle: op.Name + " has not finished"})
			}
			return op.origin.fail(class, fmt.Errorf("waiting for %s: %w", op.Name, err))
		}
		if progress != nil {
			progress(op)
		}
	}
	if op.patched != nil {
		c.awaitPatch(ctx, op)
	}
	return op.err()
}

// patchLag is how long IAM may go on showing an account as it was before a patch.
const patchLag = 10 * time.Second

// awaitPatch waits until a read shows a patch. The patch has succeeded, so
// whatever else goes wrong is left for the caller's next read to find.
func (c *Client) awaitPatch(ctx context.Context, op *Operation) {
	var backoff retry.Backoff
	for time.Since(op.started) < patchLag {
		account, _ := c.Read(ctx, Call{Method: "serviceAccounts.get", Name: op.Target})
		behind := false
		for field := range op.patched {
			behind = behind || tree.As[string](account, field) != tree.As[string](op.patched, field)
		}
		if account == nil || !behind || backoff.Wait(ctx) != nil {
			return
		}
	}
}

// pollInterval keeps the delay in noticing an operation's end to 5% of its time.
func pollInterval(elapsed time.Duration) time.Duration {
	return min(max(elapsed/20, 100*time.Millisecond), 10*time.Second)
}

func (c *Client) refresh(ctx context.Context, op *Operation) error {
	r, err := c.newRequest(op.poll, reads)
	if err != nil {
		return err
	}
	var body json.RawMessage
	if err := r.fetch(ctx, &body); err != nil {
		return err
	}
	return op.update(body)
}

// Running returns the unfinished operations on a cluster and its pools, whoever
// started them. The id is projects/P/locations/L/clusters/C.
func (c *Client) Running(ctx context.Context, clusterID string) ([]*Operation, error) {
	operations, err := c.Operations(ctx, clusterID)
	return slices.DeleteFunc(operations, func(op *Operation) bool { return op.Done }), err
}

// Operations is Running with the finished operations that GKE still lists.
func (c *Client) Operations(ctx context.Context, clusterID string) ([]*Operation, error) {
	call := Call{Method: "operations.list", Name: path.Dir(path.Dir(clusterID)) + "/operations"}
	all, _, err := list[container.Operation](ctx, c, call)
	if err != nil {
		return nil, err
	}
	var operations []*Operation
	for i := range all {
		op := &Operation{origin: Call{Method: all[i].OperationType, Name: clusterID}, api: gkeAPI, started: time.Now()}
		op.fromGKE(&all[i])
		if !strings.HasPrefix(op.Target+"/", clusterID+"/") {
			continue
		}
		op.origin.Name = op.Target
		if started, err := time.Parse(time.RFC3339, all[i].StartTime); err == nil && started.Before(op.started) {
			op.started = started
		}
		operations = append(operations, op)
	}
	return operations, nil
}

func (op *Operation) err() error {
	if op.failure == nil {
		return nil
	}
	return op.failure
}

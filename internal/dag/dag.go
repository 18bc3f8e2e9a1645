// Package dag runs functions in the order of their dependencies. It is a ready
// queue, not a series of waves: a node starts as soon as its own dependencies
// are done, so a run takes as long as its longest chain.
package dag

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

// Node is one piece of work.
type Node struct {
	// Name stands for the node in errors.
	Name string
	// After holds the indexes of the nodes that must be done first.
	After []int
	// Run does the work. A node without one only orders others.
	Run func(context.Context) error
}

// State is how a node ended.
type State int

const (
	// Done means that the node ran and returned nil.
	Done State = iota + 1
	// Failed means that the node returned an error of its own, or panicked.
	Failed
	// Skipped means that the node depends, directly or not, on one that failed.
	Skipped
	// Cancelled means that the context ended before the node started, or that
	// the node returned the context's error.
	Cancelled
)

// String returns the state as a lower-case word.
func (s State) String() string {
	switch s {
	case Done:
		return "done"
	case Failed:
		return "failed"
	case Skipped:
		return "skipped"
	case Cancelled:
		return "cancelled"
	}
	return "pending"
}

// Result is the outcome of the node with the same index.
type Result struct {
	State State
	// Err is set for Failed and Cancelled.
	Err error
	// Cause is, for Skipped, the index of the node that failed.
	Cause int
}

// PanicError is the error of a node that panicked.
type PanicError struct {
	// Value is the text of what was passed to panic.
	Value string
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %s\n%s", e.Value, e.Stack) }

// Run runs the nodes, at most limit at once; a limit of zero or less is none.
// Once ctx has ended it starts nothing new, and it always waits for the nodes
// that it started.
//
// The error is that of Check, and then nothing has run. What becomes of the
// nodes, failure and cancellation included, is in the results alone.
func Run(ctx context.Context, nodes []Node, limit int) ([]Result, error) {
	g, err := newGraph(nodes)
	if err != nil {
		return nil, err
	}
	if limit <= 0 {
		limit = len(nodes)
	}
	r := &run{graph: g, limit: limit, results: make([]Result, len(nodes))}
	r.waiting, r.ready = g.start()

	r.mu.Lock()
	r.dispatch(ctx)
	r.mu.Unlock()
	r.workers.Wait()

	for i := range r.results {
		if r.results[i].State == 0 {
			r.results[i] = Result{State: Cancelled, Err: ctx.Err()}
		}
	}
	return r.results, nil
}

// run is the state of one call of Run. It has no scheduling goroutine: the
// worker that finishes a node takes the next, so a chain costs no hand-over.
type run struct {
	*graph
	limit   int
	workers sync.WaitGroup

	mu      sync.Mutex // guards the rest
	waiting []int      // by node: dependencies that are not done
	ready   []int      // first in, first out
	running int
	results []Result
}

// take claims a ready node, if one may start. The caller holds mu.
func (r *run) take(ctx context.Context) (node int, ok bool) {
	if len(r.ready) == 0 || r.running == r.limit || ctx.Err() != nil {
		return 0, false
	}
	node, r.ready = r.ready[0], r.ready[1:]
	r.running++
	return node, true
}

// dispatch gives each node that may start a new worker. The caller holds mu.
func (r *run) dispatch(ctx context.Context) {
	for node, ok := r.take(ctx); ok; node, ok = r.take(ctx) {
		r.workers.Go(func() { r.work(ctx, node) })
	}
}

// work runs node, and then others for as long as one is ready.
func (r *run) work(ctx context.Context, node int) {
	growStack(0)
	more := true
	defer func() {
		if !more {
			return
		}
		// The node took this goroutine down with it.
		err := errors.New("the task ended its goroutine without returning")
		if v := recover(); v != nil {
			err = &PanicError{Value: fmt.Sprint(v), Stack: debug.Stack()}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.finish(ctx, node, err)
		r.dispatch(ctx)
	}()
	for more {
		var err error
		if do := r.nodes[node].Run; do != nil {
			err = do(ctx)
		}
		r.mu.Lock()
		r.finish(ctx, node, err)
		node, more = r.take(ctx)
		r.dispatch(ctx)
		r.mu.Unlock()
	}
}

// finish records how a node ended and what follows from it. The caller holds mu.
func (r *run) finish(ctx context.Context, node int, err error) {
	r.running--
	switch {
	case err == nil:
		r.results[node].State = Done
		r.ready = r.release(node, r.waiting, r.ready)
	case ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))):
		r.results[node] = Result{State: Cancelled, Err: err}
	default:
		r.results[node] = Result{State: Failed, Err: err}
		r.skipAfter(node)
	}
}

// skipAfter marks all that depends on a failed node. Each node is marked once,
// whatever the number of failures above it.
func (r *run) skipAfter(failed int) {
	for stack := []int{failed}; len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, next := range r.dependents(node) {
			if r.results[next].State == 0 {
				r.results[next] = Result{State: Skipped, Cause: failed}
				stack = append(stack, next)
			}
		}
	}
}

// Each runs work for 0 to n-1, at most limit at once, and returns the error of each.
func Each(ctx context.Context, n, limit int, work func(ctx context.Context, i int) error) []error {
	nodes, errs := make([]Node, n), make([]error, n)
	for i := range nodes {
		nodes[i].Run = func(ctx context.Context) error { return work(ctx, i) }
	}
	results, _ := Run(ctx, nodes, limit) // Nodes without edges make no bad graph.
	for i, result := range results {
		errs[i] = result.Err
	}
	return errs
}

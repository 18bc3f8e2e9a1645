package gcp

import (
	"context"
	"path"
	"sync"
	"time"

	"google.golang.org/api/container/v1"
)

// sharePollsFrom is how many awaited operations of one location share their polls.
// A list holds all recent operations, so for the five of one cluster it would not pay.
const sharePollsFrom = 8

// pollGroup is the GKE operations that are awaited in one location. Polled one by
// one, a fleet's operations would use up the quota that its writes need.
type pollGroup struct {
	mu      sync.Mutex
	waiting int
	// refused is set once listing has turned out to be forbidden.
	refused bool
	latest  *operationList
}

// operationList is one list of a location's operations.
type operationList struct {
	started time.Time
	// done is closed once byName is set. A list that failed leaves it empty.
	done   chan struct{}
	byName map[string]*container.Operation
}

// join counts an operation to the group of its location until leave is called.
func (c *Client) join(op *Operation) (joined *pollGroup, leave func()) {
	if !op.collection.api.sharesPolls {
		return nil, func() {}
	}
	stored, _ := c.pollGroups.LoadOrStore(path.Dir(op.poll.Name), &pollGroup{})
	joined = stored.(*pollGroup)
	count := func(n int) {
		joined.mu.Lock()
		defer joined.mu.Unlock()
		joined.waiting += n
	}
	count(1)
	return joined, func() { count(-1) }
}

// refresh updates op from a list that was asked for after since, and returns
// when that was. If ok is false, the operation has to be polled by itself.
func (g *pollGroup) refresh(ctx context.Context, c *Client, op *Operation, since time.Time) (asked time.Time, ok bool) {
	if g == nil {
		return asked, false
	}
	g.mu.Lock()
	current := g.latest
	stale := current == nil || !current.started.After(since)
	if g.refused || stale && g.waiting < sharePollsFrom {
		g.mu.Unlock()
		return asked, false
	}
	if stale {
		current = &operationList{started: time.Now(), done: make(chan struct{}), byName: map[string]*container.Operation{}}
		g.latest = current
	}
	g.mu.Unlock()

	if stale {
		all, _, err := list[container.Operation](ctx, c, Call{Method: "operations.list", Name: path.Dir(op.poll.Name)})
		for i := range all {
			current.byName[all[i].Name] = &all[i]
		}
		g.mu.Lock()
		g.refused = Classify(err) == Forbidden
		g.mu.Unlock()
		close(current.done)
	}
	select {
	case <-ctx.Done():
		return asked, false
	case <-current.done:
	}
	wire := current.byName[op.Name]
	if wire != nil {
		op.fromGKE(wire)
	}
	return current.started, wire != nil
}

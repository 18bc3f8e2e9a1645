// Package freshread lets concurrent callers share a read without getting older
// facts for it: each gets the result of a read that began after it asked.
package freshread

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gkeup/gkeup/internal/retry"
)

// Group shares the reads of each key. Its zero value is ready to use.
// A result goes to several callers, so none may modify it.
type Group[K comparable, V any] struct {
	// Pause, if set, says how long after a read the next one of its key may begin.
	// With a pause that grows with the result, more callers share each large read.
	Pause func(V) time.Duration

	mu     sync.Mutex
	queues map[K]*queue[V]
}

// queue orders the reads of one key.
type queue[V any] struct {
	// reading has one slot, which guards notBefore.
	reading   chan struct{}
	notBefore time.Time
	// next is the read that has callers and has not begun. Group.mu guards it.
	next *call[V]
}

type call[V any] struct {
	done  chan struct{}
	value V
	err   error
}

// errAbandoned tells those who joined a read that its caller has left.
var errAbandoned = errors.New("the read was abandoned")

// Do returns the result of a call of read, by this or another caller, that began after Do did.
func (g *Group[K, V]) Do(ctx context.Context, key K, read func() (V, error)) (V, error) {
	for {
		q, c, first := g.join(key)
		if first {
			return g.run(ctx, q, c, read)
		}
		select {
		case <-c.done:
			if !errors.Is(c.err, errAbandoned) {
				return c.value, c.err
			}
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		}
	}
}

// join returns the next read of a key. Its first caller has to run it.
func (g *Group[K, V]) join(key K) (q *queue[V], c *call[V], first bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if q = g.queues[key]; q == nil {
		if g.queues == nil {
			g.queues = map[K]*queue[V]{}
		}
		q = &queue[V]{reading: make(chan struct{}, 1)}
		g.queues[key] = q
	}
	if first = q.next == nil; first {
		q.next = &call[V]{done: make(chan struct{}), err: errAbandoned}
	}
	return q, q.next, first
}

func (g *Group[K, V]) run(ctx context.Context, q *queue[V], c *call[V], read func() (V, error)) (value V, err error) {
	defer close(c.done)
	select {
	case q.reading <- struct{}{}:
		defer func() { <-q.reading }()
		err = retry.Sleep(ctx, time.Until(q.notBefore))
	case <-ctx.Done():
		err = ctx.Err()
	}
	// Whoever asks from here on has to wait for a later read.
	g.mu.Lock()
	q.next = nil
	g.mu.Unlock()
	if err != nil {
		return value, err
	}

	value, err = read()
	if ctx.Err() == nil {
		c.value, c.err = value, err
	}
	if g.Pause != nil {
		q.notBefore = time.Now().Add(g.Pause(value))
	}
	return value, err
}

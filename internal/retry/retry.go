// Package retry is the project's one backoff. A loop that uses it ends when its
// context does and never after a count, so a run that keeps losing a race has
// until its timeout to win one.
package retry

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"
)

const (
	defaultInitial = 50 * time.Millisecond
	defaultMax     = 10 * time.Second
)

// Backoff spaces the attempts of one loop. Its zero value is ready to use.
// It is not safe for concurrent use.
type Backoff struct {
	// Initial bounds the first wait; zero means 50 ms.
	Initial time.Duration
	// Max bounds every wait; zero means 10 s.
	Max time.Duration

	bound time.Duration // of the previous wait; zero before the first
}

// Wait sleeps for between half and all of a bound that doubles with each call,
// so that writers who collided once drift apart. It returns an error only when
// ctx has ended.
func (b *Backoff) Wait(ctx context.Context) error {
	most := cmp.Or(max(b.Max, 0), defaultMax)
	switch {
	case b.bound == 0:
		b.bound = min(cmp.Or(max(b.Initial, 0), defaultInitial), most)
	case b.bound > most/2:
		b.bound = most
	default:
		b.bound *= 2
	}
	return Sleep(ctx, b.bound-rand.N(b.bound/2+1))
}

// Reset makes the next wait as short as the first.
func (b *Backoff) Reset() { b.bound = 0 }

// Sleep waits for d. It returns ctx's error if ctx ends first or has already ended.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Expired is the error of a wait that its context ended. It keeps what was waited
// for apart from the calls that wrap it, which say nothing once time is up.
type Expired struct {
	// Err is the context's error.
	Err error
	// Obstacle says what stood in the way.
	Obstacle string
}

func (e *Expired) Error() string { return e.Err.Error() + "; " + e.Obstacle }

// Unwrap returns the context's error.
func (e *Expired) Unwrap() error { return e.Err }

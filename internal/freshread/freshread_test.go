package freshread

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersShareOnlyAReadThatBeganAfterTheyAsked(t *testing.T) {
	for name, c := range map[string]struct {
		pause time.Duration
		most  int64
	}{"no pause": {0, 11}, "a pause": {4 * time.Second, 3}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := Group[string, time.Time]{Pause: func(time.Time) time.Duration { return c.pause }}
				var reads atomic.Int64
				var callers sync.WaitGroup
				for range 100 {
					callers.Go(func() {
						asked := time.Now()
						began, err := g.Do(t.Context(), "key", func() (time.Time, error) {
							reads.Add(1)
							defer time.Sleep(time.Second)
							return time.Now(), nil
						})
						if err != nil || began.Before(asked) {
							t.Errorf("asked at %v, and got a read from %v: %v", asked, began, err)
						}
					})
					time.Sleep(99 * time.Millisecond)
				}
				callers.Wait()
				if n := reads.Load(); n > c.most {
					t.Errorf("%d reads, want at most %d", n, c.most)
				}
			})
		})
	}
}

func TestACallerWhoLeavesFailsNoOther(t *testing.T) {
	for name, patience := range map[string]time.Duration{"before its read": time.Second, "during its read": 3 * time.Second} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var g Group[string, bool]
				impatient, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				var callers sync.WaitGroup
				for _, ctx := range []context.Context{t.Context(), impatient, t.Context()} {
					callers.Go(func() {
						_, err := g.Do(ctx, "key", func() (bool, error) {
							time.Sleep(2 * time.Second)
							return true, ctx.Err()
						})
						if !errors.Is(err, ctx.Err()) {
							t.Errorf("got %v, want %v", err, ctx.Err())
						}
					})
					synctest.Wait()
				}
				callers.Wait()
			})
		})
	}
}

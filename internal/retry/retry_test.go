package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func timeWait(t *testing.T, b *Backoff) time.Duration {
	t.Helper()
	start := time.Now()
	if err := b.Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	return time.Since(start)
}

func TestWaitsDoubleUpToMaxAndNeverRunOut(t *testing.T) {
	for name, c := range map[string]struct {
		backoff     Backoff
		first, most time.Duration
	}{
		"zero value":        {Backoff{}, 50 * time.Millisecond, 10 * time.Second},
		"set":               {Backoff{Initial: time.Second, Max: 3 * time.Second}, time.Second, 3 * time.Second},
		"initial above max": {Backoff{Initial: time.Minute}, 10 * time.Second, 10 * time.Second},
		"negative":          {Backoff{Initial: -1, Max: -1}, 50 * time.Millisecond, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				distinct := map[time.Duration]bool{}
				for i, bound := 0, c.first; i < 200; i, bound = i+1, min(2*bound, c.most) {
					took := timeWait(t, &c.backoff)
					if took < bound/2 || took > bound {
						t.Fatalf("wait %d took %s, want %s to %s", i, took, bound/2, bound)
					}
					distinct[took] = true
				}
				if len(distinct) < 100 {
					t.Errorf("only %d different waits in 200: no jitter", len(distinct))
				}
				c.backoff.Reset()
				if took := timeWait(t, &c.backoff); took > c.first {
					t.Errorf("after Reset the wait took %s, want at most %s", took, c.first)
				}
			})
		})
	}
}

func TestWaitsEndWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		b := Backoff{Initial: time.Hour, Max: time.Hour}
		if err := b.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Errorf("Wait = %v after %s, want the deadline after 1s", err, time.Since(start))
		}
		if err := Sleep(ctx, 0); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Sleep(0) on an ended context = %v", err)
		}
	})
}

package lease

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// memory is a store of one lease that cannot tell a dead holder.
type memory struct {
	mu     sync.Mutex
	data   []byte
	writes int
	// loseAnswer makes the next swap land and be refused, as a repeated request is.
	loseAnswer bool
}

func (m *memory) version() string {
	if m.data == nil {
		return ""
	}
	return fmt.Sprint(m.writes)
}

func (m *memory) Read(context.Context, string) ([]byte, string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.data, m.version(), nil
}

func (m *memory) Swap(_ context.Context, _, from string, data []byte) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if from != m.version() {
		return "", ErrChanged
	}
	m.data, m.writes = data, m.writes+1
	if m.loseAnswer {
		m.loseAnswer = false
		return "", ErrChanged
	}
	return m.version(), nil
}

func (*memory) Announce(context.Context, string) (func(), error) { return func() {}, nil }
func (*memory) Dead(context.Context, string) bool                { return false }

// acquire returns the lease and how long that took on the fake clock.
func acquire(t *testing.T, store Store) (*Lease, time.Duration) {
	start := time.Now()
	l, err := Acquire(t.Context(), store, "router", func() {})
	if err != nil {
		t.Fatal(err)
	}
	return l, time.Since(start)
}

func TestAnAbandonedLeaseEndsWithinThirtySeconds(t *testing.T) {
	for name, abandon := range map[string]func(*testing.T, *memory){
		"by its time":               func(t *testing.T, m *memory) { acquire(t, m) },
		"from a clock that is fast": func(_ *testing.T, m *memory) { m.data = []byte(`{"holder": "x", "expires": "2999-01-01T00:00:00Z"}`) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := &memory{}
				abandon(t, m)
				if _, waited := acquire(t, m); waited < Term || waited > 30*time.Second {
					t.Errorf("waited %s", waited)
				}
			})
		})
	}
}

func TestALeaseIsFreeAtOnceIfItIsDamagedOrItsOwnWriteLostItsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, m := range []*memory{{data: []byte(`{"hol`)}, {loseAnswer: true}} {
			l, waited := acquire(t, m)
			if l.Release(t.Context()); waited > 0 || m.data != nil {
				t.Errorf("waited %s, and left %s", waited, m.data)
			}
		}
	})
}

func TestOnlyALeaseThatIsKeptLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &memory{}
		first, _ := acquire(t, m)
		stop := first.Keep(t.Context())
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := Acquire(ctx, m, "router", func() {}); !errors.Is(err, ErrHeld) || !first.Usable() {
			t.Errorf("got %v, and the holder's lease is usable: %t", err, first.Usable())
		}
		stop()
		second, _ := acquire(t, m)
		if first.Release(t.Context()); first.Usable() || !second.Usable() || m.data == nil {
			t.Error("a lease that has expired is still usable, or its release has ended the next one")
		}
	})
}

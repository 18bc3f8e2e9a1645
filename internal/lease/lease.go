// Package lease lets runs that share a state store take turns at a resource
// whose API has no guard. A lease ends by itself, so nobody ever has to break one.
package lease

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/gkeup/gkeup/internal/retry"
)

const (
	// Term is how long a lease lasts after it was taken or renewed.
	Term = 25 * time.Second
	// usableFor leaves the rest of the term to the write's journey and to clocks that disagree.
	usableFor  = 15 * time.Second
	renewEvery = 5 * time.Second
	// releaseTimeout bounds the giving back, which goes on after the run was cancelled.
	releaseTimeout = 5 * time.Second
)

// ErrChanged means that an object is no longer of the version that a swap starts from.
var ErrChanged = errors.New("the lease has changed since it was read")

// ErrHeld means that the wait for a lease ended while someone else had it.
var ErrHeld = errors.New("the lease is held")

// Store keeps leases as small objects.
type Store interface {
	// Read returns an object and its version, which is empty if there is none.
	Read(ctx context.Context, name string) (data []byte, version string, err error)
	// Swap replaces that version of an object, or returns ErrChanged. Nil data deletes it.
	Swap(ctx context.Context, name, from string, data []byte) (version string, err error)
	// Announce shows that a holder is alive, until leave is called or its process dies.
	Announce(ctx context.Context, holder string) (leave func(), err error)
	// Dead reports whether a holder is known to have died. A store that cannot tell says no.
	Dead(ctx context.Context, holder string) bool
}

// Provider is a state store that also keeps leases.
type Provider interface{ Leases() Store }

// object is a stored lease. Readers ignore keys that they do not know, and take a damaged one for expired.
type object struct {
	FormatVersion int       `json:"formatVersion"`
	Resource      string    `json:"resource"`
	Holder        string    `json:"holder"`
	Expires       time.Time `json:"expires"`
}

func decode(data []byte) (stored object) {
	_ = json.Unmarshal(data, &stored) // A damaged lease has no time left.
	return stored
}

// Lease is one holder's turn at a resource.
type Lease struct {
	store                  Store
	resource, name, holder string
	leave                  func()

	// version belongs to the holder, or to Keep while that runs.
	version string

	mu      sync.Mutex // guards renewed
	renewed time.Time
}

// Acquire waits for the lease on a resource until ctx ends. It calls waiting once if someone else has it.
func Acquire(ctx context.Context, store Store, resource string, waiting func()) (*Lease, error) {
	sum := sha256.Sum256([]byte(resource))
	l := &Lease{store: store, resource: resource, name: fmt.Sprintf("%x.lease", sum[:16]), holder: rand.Text()}
	var held bool
	var err error
	if l.leave, err = store.Announce(ctx, l.holder); err == nil {
		if err = l.take(ctx, sync.OnceFunc(func() { held = true; waiting() })); err != nil {
			l.leave()
		}
	}
	if err != nil && held && ctx.Err() != nil {
		return nil, &retry.Expired{Err: fmt.Errorf("%w: %w", ErrHeld, ctx.Err()), Obstacle: "another run is writing " + resource}
	}
	if err != nil {
		return nil, fmt.Errorf("taking the lease on %s in the state store: %w", resource, err)
	}
	return l, nil
}

func (l *Lease) take(ctx context.Context, waiting func()) error {
	for {
		if err := l.write(ctx); !errors.Is(err, ErrChanged) {
			return err
		}
		if err := l.awaitVacancy(ctx, waiting); err != nil {
			return err
		}
	}
}

// awaitVacancy returns once the stored lease is gone or has ended, and notes its version.
func (l *Lease) awaitVacancy(ctx context.Context, waiting func()) error {
	backoff := retry.Backoff{Initial: 20 * time.Millisecond, Max: time.Second}
	var seenSince time.Time
	for {
		data, version, err := l.store.Read(ctx, l.name)
		if err != nil {
			return err
		}
		if version != l.version || seenSince.IsZero() {
			l.version, seenSince = version, time.Now()
		}
		stored := decode(data)
		// The second test ends the lease of a holder whose clock is ahead of ours.
		expired := !time.Now().Before(stored.Expires) || time.Since(seenSince) >= Term
		if expired || l.store.Dead(ctx, stored.Holder) {
			return nil
		}
		waiting()
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

// write starts a new term, if the stored lease is the one that was last seen.
func (l *Lease) write(ctx context.Context) error {
	start := time.Now()
	mine := object{FormatVersion: 1, Resource: l.resource, Holder: l.holder, Expires: start.Add(Term).UTC()}
	data, err := json.Marshal(mine)
	if err != nil {
		return err
	}
	version, err := l.store.Swap(ctx, l.name, l.version, data)
	if errors.Is(err, ErrChanged) {
		// A write that landed and lost its answer is refused when it is repeated.
		var found []byte
		if found, version, err = l.store.Read(ctx, l.name); err == nil && decode(found).Holder != l.holder {
			return ErrChanged
		}
		start = decode(found).Expires.Add(-Term)
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.version, l.renewed = version, start
	return nil
}

// Usable reports whether a write that is sent now arrives well within the lease.
func (l *Lease) Usable() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.renewed) < usableFor
}

// Keep renews the lease until stop is called. Call that before Release.
func (l *Lease) Keep(ctx context.Context) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				return
			case <-time.After(renewEvery):
			}
			renewal, cancel := context.WithTimeout(ctx, renewEvery)
			err := l.write(renewal)
			cancel()
			if err != nil {
				klog.V(2).InfoS("The lease was not renewed", "resource", l.resource, "err", err)
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

// Release gives the lease back. If that fails, it expires.
func (l *Lease) Release(ctx context.Context) {
	defer l.leave()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if _, err := l.store.Swap(ctx, l.name, l.version, nil); err != nil {
		klog.V(2).InfoS("The lease is left to expire", "resource", l.resource, "err", err)
	}
}

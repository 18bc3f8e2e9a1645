package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gkeup/gkeup/internal/retry"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Updater changes one part of a record and keeps what others write meanwhile.
//
// Each write reads the record, or starts from an empty one, changes it and
// stores it. On a conflict it starts again, until its context ends; any other
// error ends it at once. A write that changes nothing stores nothing, not even
// an empty record. A function passed in may be called more than once, and must
// not itself write the same record through the same Updater.
type Updater interface {
	// UpdateSpec replaces the spec.
	UpdateSpec(ctx context.Context, key Key, spec tree.Tree) (*Record, error)
	// UpdateStatus lets change edit the latest status in place.
	UpdateStatus(ctx context.Context, key Key, change func(*Status) error) (*Record, error)
	// UpdateStatusIfNoOperation is UpdateStatus, but gives up while an operation
	// is active. Only then, or with an error, is written false.
	UpdateStatusIfNoOperation(ctx context.Context, key Key, change func(*Status) error) (written bool, err error)
	// UpdateLabels replaces the labels by what change makes of the latest. It may edit the map, which is never nil.
	UpdateLabels(ctx context.Context, key Key, change func(map[string]string) (map[string]string, error)) (*Record, error)
}

// NewUpdater returns an Updater for the store. It is safe for concurrent use.
func NewUpdater(s Store) Updater { return &updater{store: s} }

type updater struct {
	store Store
	// turns holds a channel of one slot for each key. The tasks of a run share a
	// record, and queueing for it is much cheaper than colliding and backing off.
	turns sync.Map
}

func (u *updater) UpdateSpec(ctx context.Context, key Key, spec tree.Tree) (*Record, error) {
	return u.update(ctx, key, func(r *Record) error {
		r.Spec = tree.Clone(spec)
		return nil
	})
}

func (u *updater) UpdateStatus(ctx context.Context, key Key, change func(*Status) error) (*Record, error) {
	return u.update(ctx, key, func(r *Record) error { return change(&r.Status) })
}

func (u *updater) UpdateStatusIfNoOperation(ctx context.Context, key Key, change func(*Status) error) (bool, error) {
	var running bool
	_, err := u.UpdateStatus(ctx, key, func(s *Status) error {
		if running = s.LastOperation.Active(time.Now()); running {
			return nil
		}
		return change(s)
	})
	return err == nil && !running, err
}

func (u *updater) UpdateLabels(ctx context.Context, key Key, change func(map[string]string) (map[string]string, error)) (*Record, error) {
	return u.update(ctx, key, func(r *Record) (err error) {
		if r.Metadata.Labels == nil {
			r.Metadata.Labels = map[string]string{}
		}
		r.Metadata.Labels, err = change(r.Metadata.Labels)
		return err
	})
}

func (u *updater) update(ctx context.Context, key Key, change func(*Record) error) (*Record, error) {
	value, _ := u.turns.LoadOrStore(key, make(chan struct{}, 1))
	lock := value.(chan struct{})
	select {
	case lock <- struct{}{}:
		defer func() { <-lock }()
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting to write the record of cluster %q: %w", key.Cluster, ctx.Err())
	}
	var r *Record
	err := untilStored(ctx, key, func() (err error) {
		if r, err = u.store.Get(ctx, key); errors.Is(err, ErrNotFound) {
			r = emptyRecord(key)
		} else if err != nil {
			return err
		}
		if changed, err := applyChange(r, change); err != nil || !changed {
			return err
		}
		return u.store.Put(ctx, r)
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func emptyRecord(key Key) *Record { return &Record{Metadata: Metadata{FormatVersion: 1, Key: key}} }

// untilStored repeats an attempt at a write for as long as that ends in a conflict.
func untilStored(ctx context.Context, key Key, attempt func() error) error {
	backoff := retry.Backoff{Initial: 10 * time.Millisecond, Max: 2 * time.Second}
	for {
		err := attempt()
		if failed, ok := errors.AsType[changeError](err); ok {
			return failed.error
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
		if err := backoff.Wait(ctx); err != nil {
			return fmt.Errorf("others kept changing the record of cluster %q: %w", key.Cluster, err)
		}
	}
}

// changeError is the error of a caller's function, which ends a write even if it is a conflict.
type changeError struct{ error }

// applyChange compares encodings, to which a nil map and an empty one are alike.
func applyChange(r *Record, change func(*Record) error) (changed bool, err error) {
	before, err := json.Marshal(r)
	if err != nil {
		return false, err
	}
	if err := change(r); err != nil {
		return false, changeError{err}
	}
	after, err := json.Marshal(r)
	if err != nil {
		return false, fmt.Errorf("cannot store the record of cluster %q: %w", r.Metadata.Cluster, err)
	}
	return !bytes.Equal(before, after), nil
}

package state

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gkeup/gkeup/internal/lease"
)

var (
	// ErrNotFound means that the store has no record under the key.
	ErrNotFound = errors.New("no such record")
	// ErrConflict means that the record has changed since it was read, and that nothing was written.
	ErrConflict = errors.New("the record has changed since it was read")
)

// Store holds records. It is safe for use by many goroutines and processes at
// once. A record that is damaged, out of its place or of a newer format is an
// error that names its file, and is never overwritten or deleted.
type Store interface {
	// Get returns the record, or ErrNotFound.
	Get(ctx context.Context, key Key) (*Record, error)
	// List returns the records that match filter, sorted by key. If some cannot
	// be read, it returns the others together with an error that names each.
	List(ctx context.Context, filter Key) ([]*Record, error)
	// Put stores r if the stored record has r's ResourceVersion, or if that is
	// empty and there is none, and gives r its new version. Otherwise it returns ErrConflict.
	Put(ctx context.Context, r *Record) error
	// Delete removes the record if it has r's ResourceVersion, and otherwise
	// returns ErrConflict. A record that is already gone is no error.
	Delete(ctx context.Context, r *Record) error
}

// Options configure a store.
type Options struct {
	// Emulator selects the records of emulated clusters, which a store keeps apart from Google Cloud's.
	Emulator bool
	// HTTPClient returns an authenticated client for Cloud Storage. If it is nil,
	// application default credentials are used. Neither is consulted for a
	// folder, or when STORAGE_EMULATOR_HOST is set.
	HTTPClient func(context.Context) (*http.Client, error)
	// EmulatorTransport, if set, carries the requests to STORAGE_EMULATOR_HOST.
	EmulatorTransport http.RoundTripper
}

// Open returns the store at location: a folder, gs://BUCKET/PREFIX, or "" for
// $XDG_STATE_HOME/gkeup. Nothing is created before the first write.
func Open(ctx context.Context, location string, o Options) (Store, error) {
	area := "records"
	if o.Emulator {
		area = "emulator-records"
	}
	var b backend
	var err error
	switch rest, isBucket := strings.CutPrefix(location, "gs://"); {
	case isBucket:
		b, err = openBucket(ctx, rest, area, o)
	case strings.Contains(location, "://") || strings.HasPrefix(strings.ToLower(location), "gs:"):
		// Taken for a folder, a mistyped URL would quietly be a private, empty store.
		err = errors.New("give a folder or gs://BUCKET/PREFIX")
	default:
		b, err = openDisk(location, area)
	}
	if err != nil {
		return nil, fmt.Errorf("state store %q: %w", location, err)
	}
	return store{b}, nil
}

// backend keeps records under the names that Key.name gives them.
type backend interface {
	// get returns nil if there is no such record.
	get(ctx context.Context, name string) (*stored, error)
	// names lists at least the names that start with the folders of the prefix.
	names(ctx context.Context, prefix []string) ([]string, error)
	// swap makes the change if the stored version is the one it starts from, and returns the new one.
	swap(ctx context.Context, c change) (version string, err error)
	leases() lease.Store
}

// change is one compare-and-swap.
type change struct {
	name string
	// from is the version to replace; empty if there must be no record.
	from string
	// to is nil for a deletion.
	to *Record
}

// applies reports whether the change must be made to current, which is nil if there is no record.
func (c change) applies(current *stored) (bool, error) {
	switch {
	case current == nil && c.to == nil:
		return false, nil
	case current == nil && c.from == "", current != nil && current.Metadata.ResourceVersion == c.from:
		return true, nil
	}
	return false, c.conflict()
}

func (c change) conflict() error { return fmt.Errorf("%s: %w", c.name, ErrConflict) }

// parallelReads bounds the open files or connections of one List.
const parallelReads = 32

type store struct{ backend backend }

func (s store) Get(ctx context.Context, key Key) (*Record, error) {
	name, err := key.name()
	if err != nil {
		return nil, err
	}
	found, err := s.backend.get(ctx, name)
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	return &found.Record, nil
}

func (s store) List(ctx context.Context, filter Key) ([]*Record, error) {
	pattern := filter.pattern()
	names, err := s.backend.names(ctx, pattern.folders())
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !pattern.matches(name) })

	records, errs := make([]*Record, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, name := range names {
		group.Go(func() error {
			var found *stored
			if found, errs[i] = s.backend.get(ctx, name); found != nil {
				records[i] = &found.Record
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("listing records: %w", err)
	}
	// The gaps are records that could not be read, or were deleted after the listing.
	records = slices.DeleteFunc(records, func(r *Record) bool { return r == nil })
	slices.SortFunc(records, func(a, b *Record) int {
		return slices.Compare(a.Metadata.parts(), b.Metadata.parts())
	})
	return records, errors.Join(errs...)
}

func (s store) Put(ctx context.Context, r *Record) error {
	version, err := s.swap(ctx, r.Metadata, r)
	if err == nil {
		r.Metadata.FormatVersion, r.Metadata.ResourceVersion = r.lowestFormat(), version
	}
	return err
}

func (s store) Delete(ctx context.Context, r *Record) error {
	_, err := s.swap(ctx, r.Metadata, nil)
	return err
}

func (s store) swap(ctx context.Context, from Metadata, to *Record) (string, error) {
	name, err := from.name()
	if err != nil {
		return "", err
	}
	return s.backend.swap(ctx, change{name: name, from: from.ResourceVersion, to: to})
}

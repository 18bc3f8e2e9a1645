// Package claims applies the rules of the record: what is this manager's to
// remove, what is another's to keep, and when a claim begins and ends.
package claims

import (
	"context"
	"errors"
	"fmt"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// Shelf reads a store for the books of one moment. It lists the whole store at most once.
type Shelf struct {
	store state.Store
	cloud *gcp.Client
	all   func() ([]*state.Record, error)
}

// NewShelf returns a shelf whose list, if one is needed, is made under ctx.
// If cloud is not nil, it is asked what became of a manager's unconfirmed creations.
func NewShelf(ctx context.Context, store state.Store, cloud *gcp.Client) *Shelf {
	return &Shelf{store: store, cloud: cloud, all: cloudapi.Once(func() ([]*state.Record, error) {
		return store.List(ctx, state.Key{})
	})}
}

// Book is one manager's view of the records. Each part is read once, when it
// is first needed. A nil Book stands for a run without a store: nobody holds anything.
type Book struct {
	key       state.Key
	own       func() (*state.Record, error)
	siblings  func() ([]*state.Record, error)
	all       func() ([]*state.Record, error)
	clusterID func() (string, error)
	// proven holds the creations that the cloud confirmed when the own record was read.
	proven []proof
}

// Book returns the view of the manager with that key. The function gives the
// server's id of the cluster, or "" if it does not exist.
func (s *Shelf) Book(ctx context.Context, key state.Key, clusterID func(context.Context) (string, error)) *Book {
	b := &Book{
		key: key,
		siblings: cloudapi.Once(func() ([]*state.Record, error) {
			return s.store.List(ctx, state.Key{Project: key.Project, Location: key.Location, Cluster: key.Cluster})
		}),
		all:       s.all,
		clusterID: cloudapi.Once(func() (string, error) { return clusterID(ctx) }),
	}
	b.own = cloudapi.Once(func() (*state.Record, error) {
		record, err := s.store.Get(ctx, key)
		if errors.Is(err, state.ErrNotFound) {
			return &state.Record{}, nil
		}
		if err != nil || s.cloud == nil {
			return record, err
		}
		b.proven = prove(ctx, s.cloud, record.Status)
		b.ConfirmCreations(&record.Status)
		return record, ctx.Err()
	})
	return b
}

// Record returns the manager's own record, which is empty if there is none.
func (b *Book) Record() (*state.Record, error) { return b.own() }

// Held returns what this manager holds in a resource, or nil.
func (b *Book) Held(id string) (*state.Resource, error) {
	if b == nil {
		return nil, nil
	}
	record, err := b.own()
	if err != nil {
		return nil, err
	}
	return b.heldBy(record, id)
}

func (b *Book) heldBy(record *state.Record, id string) (*state.Resource, error) {
	held := record.Status.Resources[id]
	if held == nil || !cloudapi.InCluster(held.Kind) {
		return held, nil
	}
	if current, err := b.current(record); !current {
		return nil, err
	}
	return held, nil
}

// current reports whether a record is about the live cluster, not an earlier one of its name.
func (b *Book) current(record *state.Record) (bool, error) {
	if record.Status.ClusterID == "" {
		return true, nil
	}
	id, err := b.clusterID()
	return err == nil && id == record.Status.ClusterID, err
}

// Holder is another record that declares a resource.
type Holder struct {
	state.Key
	*state.Resource
}

// Who names the holder for a reader who is looking at the cluster with that key.
func (h Holder) Who(from state.Key) string {
	if from.Manager = h.Manager; from == h.Key {
		return h.Manager
	}
	return ManagerOf(h.Manager, h.Cluster)
}

// ManagerOf names a manager for a reader who may be looking at another cluster.
func ManagerOf(manager, cluster string) string { return manager + " of cluster " + cluster }

// Others returns the other records, of any cluster, that declare a resource.
func (b *Book) Others(kind, id string) ([]Holder, error) {
	if b == nil {
		return nil, nil
	}
	list := b.all
	if cloudapi.InCluster(kind) {
		list = b.siblings
	}
	records, err := list()
	if err != nil {
		return nil, fmt.Errorf("reading the other managers' claims: %w", err)
	}
	var holders []Holder
	for _, record := range records {
		held, err := b.heldBy(record, id)
		if err != nil {
			return nil, err
		}
		if held != nil && record.Metadata.Key != b.key {
			holders = append(holders, Holder{Key: record.Metadata.Key, Resource: held})
		}
	}
	return holders, nil
}

// Protectors returns the managers whose stored spec protects the live cluster from deletion.
func (b *Book) Protectors() ([]string, error) {
	records, err := b.siblings()
	if err != nil {
		return nil, err
	}
	var managers []string
	for _, record := range records {
		current, err := b.current(record)
		if err != nil {
			return nil, err
		}
		if current && record.Spec["deletionProtection"] == true {
			managers = append(managers, record.Metadata.Manager)
		}
	}
	return managers, nil
}

// covers reports whether a live value is one that a claim gave, or set out to give, a path.
func covers(kind, path string, claim state.Claim, live any) bool {
	for _, value := range append([]any{claim.Value}, claim.Pending...) {
		if value != nil && diff.Same(kind, path, value, live) {
			return true
		}
	}
	return false
}

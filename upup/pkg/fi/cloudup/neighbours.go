package cloudup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/stored"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
)

// forecast is a store whose lists show the records of a run's manifests as the
// run will leave them. By their old records, manifests that change or drop
// something together would stand in each other's way, and one that takes
// something over would not yet protect it.
type forecast struct {
	state.Store
	// holdings is by cluster, which is a key without its manager, and then by manager.
	holdings map[state.Key]map[string]func() map[string]*state.Resource
	// models holds the run's manifests. That of a manager who holds on to nothing is nil.
	models map[state.Key]*gkemodel.Model
}

func newForecast(store state.Store) *forecast {
	return &forecast{Store: store, holdings: map[state.Key]map[string]func() map[string]*state.Resource{}, models: map[state.Key]*gkemodel.Model{}}
}

// add counts a manifest to the run. One that is being taken down holds on to nothing.
func (f *forecast) add(m *gkemodel.Model, teardown bool) {
	if teardown {
		f.set(m.Key(), nil)
	} else {
		f.set(m.Key(), m)
	}
}

func (f *forecast) set(key state.Key, m *gkemodel.Model) {
	cluster := key
	f.models[key], cluster.Manager = m, ""
	if f.holdings[cluster] == nil {
		f.holdings[cluster] = map[string]func() map[string]*state.Resource{}
	}
	f.holdings[cluster][key.Manager] = sync.OnceValue(func() map[string]*state.Resource {
		if m == nil {
			return nil
		}
		return holdings(m)
	})
}

// holdings returns what a manifest claims.
func holdings(m *gkemodel.Model) map[string]*state.Resource {
	resources := map[string]*state.Resource{}
	for _, task := range m.Tasks {
		if base := task.Base(); base.Lifecycle == fi.LifecycleSync && !gkemodel.Idle(task) {
			held := &state.Resource{Kind: base.Kind, Name: base.Name, Claims: map[string]state.Claim{}}
			for _, leaf := range diff.Leaves(base.Kind, base.Settings) {
				if leaf.Value != nil {
					held.Claims[leaf.Path] = state.Claim{Value: leaf.Value}
				}
			}
			resources[base.ID] = held
		}
	}
	return resources
}

// List implements state.Store for the two filters that claims use: none, and one cluster.
// Records that are not stored yet come last.
func (f *forecast) List(ctx context.Context, filter state.Key) ([]*state.Record, error) {
	records, err := f.Store.List(ctx, filter)
	byKey := make(map[state.Key]*state.Record, len(records))
	for _, record := range records {
		byKey[record.Metadata.Key] = record
	}
	clusters := f.holdings
	if filter != (state.Key{}) {
		clusters = map[state.Key]map[string]func() map[string]*state.Resource{filter: f.holdings[filter]}
	}
	var unstored []*state.Record
	for key, managers := range clusters {
		for manager, held := range managers {
			key.Manager = manager
			record := byKey[key]
			if record == nil {
				record = &state.Record{Metadata: state.Metadata{Key: key}}
				unstored = append(unstored, record)
			}
			record.Status.Resources = held()
		}
	}
	slices.SortFunc(unstored, func(a, b *state.Record) int { return compareKeys(a.Metadata.Key, b.Metadata.Key) })
	return append(records, unstored...), err
}

func compareKeys(a, b state.Key) int {
	return slices.Compare([]string{a.Project, a.Location, a.Cluster, a.Manager}, []string{b.Project, b.Location, b.Cluster, b.Manager})
}

// reliers returns a function that names a manager who declares a resource and
// claims nothing in it: its lifecycle there is not Sync, or that spec was stored
// and never applied. The store is read when the function is first called.
func (f *forecast) reliers(ctx context.Context) func(id string) (string, error) {
	index := cloudapi.Once(func() (map[string]string, error) {
		who := map[string]string{}
		for _, key := range slices.SortedFunc(maps.Keys(f.models), compareKeys) {
			if m := f.models[key]; m != nil {
				maps.Copy(who, unclaimed(m, holdings(m)))
			}
		}
		records, err := f.Store.List(ctx, state.Key{})
		if err != nil {
			return nil, fmt.Errorf("reading what the other managers declare: %w", err)
		}
		for _, record := range records {
			if _, inRun := f.models[record.Metadata.Key]; inRun || record.Spec == nil {
				continue
			}
			m, err := storedModel(record)
			if err != nil {
				return nil, fmt.Errorf("reading what the other managers declare: %w", err)
			}
			maps.Copy(who, unclaimed(m, record.Status.Resources))
		}
		return who, nil
	})
	return func(id string) (string, error) {
		who, err := index()
		return who[id], err
	}
}

// unclaimed maps the resources that a model declares and does not hold to its manager.
func unclaimed(m *gkemodel.Model, held map[string]*state.Resource) map[string]string {
	who := map[string]string{}
	for _, task := range m.Tasks {
		if base := task.Base(); base.Lifecycle != fi.LifecycleIgnore && held[base.ID] == nil && !cloudapi.Attachment(base.Kind) {
			who[base.ID] = claims.ManagerOf(m.Document.Manager, m.Document.Name)
		}
	}
	return who
}

func storedModel(record *state.Record) (*gkemodel.Model, error) {
	key := record.Metadata.Key
	doc, err := stored.Document("the spec of manager "+claims.ManagerOf(key.Manager, key.Cluster), key.Cluster, nil, record.Spec)
	if err != nil {
		return nil, err
	}
	return gkemodel.Build(doc)
}

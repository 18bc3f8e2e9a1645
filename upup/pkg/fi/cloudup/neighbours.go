package cloudup

import (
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

// forecast shows the records of a run's manifests as the run will leave them.
// By their old records, manifests that change or drop something together would
// stand in each other's way, and one that takes something over would not yet protect it.
type forecast struct {
	// holdings is by cluster, which is a key without its manager, and then by manager.
	holdings map[state.Key]map[string]func() map[string]*state.Resource
	// models holds the run's manifests. That of a manager who holds on to nothing is nil.
	models map[state.Key]*gkemodel.Model
	// specs holds the digest of the spec that an apply has left in each of its records. Another one is a later run's.
	specs map[state.Key]string
	// parsed holds the *gkemodel.Model of each stored spec that was needed, by cluster and digest.
	parsed sync.Map
}

func newForecast() *forecast {
	return &forecast{
		holdings: map[state.Key]map[string]func() map[string]*state.Resource{},
		models:   map[state.Key]*gkemodel.Model{},
		specs:    map[state.Key]string{},
	}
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

// overtaken reports whether someone has stored a spec in one of the run's records since the run did.
func (f *forecast) overtaken(record *state.Record) bool {
	left, applying := f.specs[record.Metadata.Key]
	return applying && record.Spec != nil && digest(record.Spec) != left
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

// Project implements claims.Run for the two filters that claims use: none, and one cluster.
// Records that are not stored yet come last.
func (f *forecast) Project(records []*state.Record, filter state.Key) []*state.Record {
	records = slices.Clone(records)
	index := make(map[state.Key]int, len(records))
	for i, record := range records {
		index[record.Metadata.Key] = i
	}
	clusters := f.holdings
	if filter != (state.Key{}) {
		clusters = map[state.Key]map[string]func() map[string]*state.Resource{filter: f.holdings[filter]}
	}
	var unstored []*state.Record
	for key, managers := range clusters {
		for manager, held := range managers {
			key.Manager = manager
			switch i, found := index[key]; {
			case !found:
				unstored = append(unstored, &state.Record{Metadata: state.Metadata{Key: key}, Status: state.Status{Resources: held()}})
			case !f.overtaken(records[i]):
				projected := *records[i]
				projected.Status.Resources, records[i] = held(), &projected
			}
		}
	}
	slices.SortFunc(unstored, func(a, b *state.Record) int { return compareKeys(a.Metadata.Key, b.Metadata.Key) })
	return append(records, unstored...)
}

func compareKeys(a, b state.Key) int {
	return slices.Compare([]string{a.Project, a.Location, a.Cluster, a.Manager}, []string{b.Project, b.Location, b.Cluster, b.Manager})
}

// Reliers implements claims.Run.
func (f *forecast) Reliers(records []*state.Record) (map[string]string, error) {
	who := map[string]string{}
	for _, key := range slices.SortedFunc(maps.Keys(f.models), compareKeys) {
		if m := f.models[key]; m != nil {
			cluster := key
			cluster.Manager = ""
			maps.Copy(who, unclaimed(m, f.holdings[cluster][key.Manager]()))
		}
	}
	for _, record := range records {
		if _, inRun := f.models[record.Metadata.Key]; inRun && !f.overtaken(record) || record.Spec == nil {
			continue
		}
		m, err := f.storedModel(record)
		if err != nil {
			return nil, err
		}
		held := record.Status.Resources
		// A teardown that has begun has let go of what its status lacks, and is not about to apply it.
		if last := record.Status.LastOperation; last != nil && last.Type == deleteOperation {
			held = holdings(m)
		}
		maps.Copy(who, unclaimed(m, held))
	}
	return who, nil
}

// Later implements claims.Run.
func (f *forecast) Later(record *state.Record) (map[string]*state.Resource, error) {
	if !f.overtaken(record) {
		return nil, nil
	}
	m, err := f.storedModel(record)
	if err != nil {
		return nil, err
	}
	return holdings(m), nil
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

func (f *forecast) storedModel(record *state.Record) (*gkemodel.Model, error) {
	key := record.Metadata.Key
	id := key.Cluster + " " + digest(record.Spec)
	if m, ok := f.parsed.Load(id); ok {
		return m.(*gkemodel.Model), nil
	}
	doc, err := stored.Document("the spec of manager "+claims.ManagerOf(key.Manager, key.Cluster), key.Cluster, nil, record.Spec)
	if err != nil {
		return nil, err
	}
	m, err := gkemodel.Build(doc)
	if err == nil {
		f.parsed.Store(id, m)
	}
	return m, err
}

package property

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

// A slot is one entry's place. Keys 0 and 1 of each collection are open to all
// managers, each manager has two of its own, and the outsider has the rest.
type slot struct {
	*collection
	number int
}

const (
	sharedKeys = 2
	ownKeys    = 2
	outsideKey = 20
)

func (s slot) key() string {
	if s.collection == networks {
		return fmt.Sprintf("192.0.2.%d/32", s.number)
	}
	return fmt.Sprintf("k%d", s.number)
}

func (s slot) String() string { return s.name + " " + s.key() }

// A world is one seed's cluster, and everyone who writes to it.
type world struct {
	t        *testing.T
	cloud    *sandbox.Sandbox
	store    string
	sabotage sabotage
	managers []*manager

	// mu makes a write and its check one step. Nothing sleeps while it is held.
	mu sync.Mutex
	// truth is what each collection holds once the accepted writes are done.
	truth map[*collection]map[string]string
	// outside is the last value that the outsider gave each of its own keys.
	outside    map[slot]string
	serial     int
	violations []string
}

type manager struct {
	name   string
	number int
	wants  map[slot]string
	// asked holds every "slot=value" that the manager has declared, and so may have claimed.
	asked map[string]bool
}

// A run is one gkeup process.
type run struct {
	world   *world
	manager *manager
	wants   map[slot]string
	random  *rand.Rand
	plan    *plan.Plan

	faults             float64
	cancelAt, requests int
	cancel             func()
	// first is for a sabotage: the collection as the run first tried to write it.
	first map[*collection]any
}

func newWorld(t *testing.T, random *rand.Rand, store string, s sabotage) *world {
	cloud, err := sandbox.New(t.Context(), sandbox.Options{OperationTime: time.Duration(random.IntN(3)) * 60 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, cloud: cloud, store: store, sabotage: s, truth: map[*collection]map[string]string{}, outside: map[slot]string{}}
	cluster := tree.Tree{"name": "prod", "nodePools": []any{tree.Tree{"name": "general", "initialNodeCount": 1}}}
	networks.put(cluster, networks.live, nil)
	if answer := w.serve(http.MethodPost, strings.TrimSuffix(clusterPath, "/prod"), tree.Tree{"cluster": cluster}); answer.Code != http.StatusOK {
		t.Fatalf("creating the cluster: %s", answer.Body)
	}
	time.Sleep(time.Second)
	for _, c := range collections {
		w.truth[c] = w.read(c)
	}
	for i := range 2 + random.IntN(2) {
		w.managers = append(w.managers, &manager{name: fmt.Sprintf("m%d", i), number: i, wants: map[slot]string{}, asked: map[string]bool{}})
	}
	return w
}

func (w *world) violate(format string, args ...any) {
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

func anyCollection(random *rand.Rand) *collection { return collections[random.IntN(len(collections))] }

func (m *manager) ownSlot(c *collection, i int) slot {
	return slot{c, sharedKeys + m.number*ownKeys + i}
}

// edit adds, changes and drops a few entries of the manager's manifest.
func (w *world) edit(m *manager, random *rand.Rand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	m.wants = maps.Clone(m.wants)
	for range 1 + random.IntN(3) {
		s, value := m.ownSlot(anyCollection(random), random.IntN(ownKeys)), fmt.Sprintf("v%d", random.IntN(3))
		if random.IntN(5) == 0 {
			s.number, value = random.IntN(sharedKeys), fmt.Sprintf("v%d", random.IntN(2))
		}
		if m.wants[s] != "" && random.IntN(3) > 0 {
			delete(m.wants, s)
			continue
		}
		m.wants[s], m.asked[s.String()+"="+value] = value, true
	}
}

func (w *world) newRun(m *manager, random *rand.Rand) *run {
	return &run{world: w, manager: m, wants: m.wants, random: rand.New(rand.NewPCG(random.Uint64(), 0)), first: map[*collection]any{}}
}

func (r *run) manifest() []byte {
	cluster, pool := tree.Tree{}, tree.Tree{"name": "general"}
	for _, c := range collections {
		values := map[string]string{}
		for s, value := range r.wants {
			if s.collection == c {
				values[s.key()] = value
			}
		}
		if c == nodeLabels {
			c.put(pool, c.live, values)
		} else {
			c.put(cluster, c.live, values)
		}
	}
	text, _ := json.Marshal(tree.Tree{ // A tree holds nothing but JSON.
		"apiVersion": "gkeup/v1alpha1", "kind": "Cluster", "metadata": tree.Tree{"name": "prod"},
		"spec": tree.Tree{"project": "demo-project", "location": "us-central1-a", "manager": r.manager.name, "cluster": cluster, "nodePools": []any{pool}},
	})
	return text
}

// update plans and, unless o is nil, applies after a delay. It returns nil for a run that was cancelled while it planned.
func (r *run) update(o *cloudup.ApplyOptions, delay time.Duration) *plan.Plan {
	t := r.world.t
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	r.cancel = cancel
	docs, err := manifest.Parse(ctx, "prod.json", r.manifest())
	if err != nil {
		t.Error(err)
		return nil
	}
	engine, err := cloudup.Open(ctx, cloudup.Options{Endpoint: "http://127.0.0.1", State: r.world.store, Transport: r})
	var p *plan.Plan
	if err == nil {
		p, err = engine.Plan(ctx, docs, cloudup.PlanOptions{})
	}
	if err == nil && o != nil {
		r.plan = snapshot(p)
		time.Sleep(delay)
		err = engine.Apply(ctx, p, *o)
	}
	if err != nil && ctx.Err() == nil {
		t.Error(err)
	}
	if err != nil {
		return nil
	}
	if p.Outcome() == plan.HasError && ctx.Err() == nil {
		r.world.mu.Lock()
		defer r.world.mu.Unlock()
		r.world.checkFailure(r, p)
	}
	return p
}

// snapshot keeps a plan's changes as they were shown, since an apply writes into the plan.
func snapshot(p *plan.Plan) *plan.Plan {
	shown := &plan.Cluster{}
	for _, r := range p.Clusters[0].Resources {
		shown.Resources = append(shown.Resources, &plan.Resource{Changes: append([]plan.Change(nil), r.Changes...)})
	}
	return &plan.Plan{Clusters: []*plan.Cluster{shown}}
}

// meddle is another tool that uses guards. It sets keys of its own, and now and then overrules a manager.
func (w *world) meddle(random *rand.Rand) {
	s := slot{anyCollection(random), outsideKey + random.IntN(3)}
	if random.IntN(4) == 0 {
		s.number = random.IntN(sharedKeys + len(w.managers)*ownKeys)
	}
	for !w.tryWrite(s) {
		time.Sleep(pause(random, 100*time.Millisecond))
	}
}

func (w *world) tryWrite(s slot) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.serial++
	live, value := w.get(s.resource), fmt.Sprintf("outside%d", w.serial)
	values, body := entries(live, s.live), tree.Tree{}
	values[s.key()] = value
	s.put(body, s.sent, values)
	tree.Set(body, tree.Get(live, s.guard...), s.sentGuard...)
	if w.serve(s.method, s.path, body).Code != http.StatusOK {
		return false
	}
	if w.truth[s.collection] = values; s.number >= outsideKey {
		w.outside[s] = value
	}
	return true
}

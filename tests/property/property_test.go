// Package property runs seeded storms of concurrent runs, outside writes, faults
// and cancellations against the sandbox, inside one process and on a fake clock.
package property

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

// storm plays one seed and returns the violations of the invariants. The seed fixes who
// does what, the delays and the faults, but not gkeup's own jitter, so a rerun may differ.
func storm(t *testing.T, seed int, s sabotage) (violations []string) {
	store := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		w := newWorld(t, random, store, s)
		faults := float64(random.IntN(3)) * 0.1
		var actors sync.WaitGroup
		act := func(times int, turn func(*rand.Rand)) {
			own := rand.New(rand.NewPCG(random.Uint64(), 0))
			actors.Go(func() {
				for range times {
					time.Sleep(pause(own, 400*time.Millisecond))
					turn(own)
				}
			})
		}
		for _, m := range w.managers {
			act(1+random.IntN(3), func(random *rand.Rand) { w.takeTurn(m, random, faults) })
		}
		act(random.IntN(6), w.meddle)
		actors.Wait()
		w.settle(random)
		violations = w.violations
	})
	return violations
}

// takeTurn edits a manager's manifest and applies it: at once or as a saved plan, alone or twice at the same time.
func (w *world) takeTurn(m *manager, random *rand.Rand, faults float64) {
	w.edit(m, random)
	var runs sync.WaitGroup
	for range 1 + random.IntN(8)/7 {
		r := w.newRun(m, random)
		if r.faults = faults; random.IntN(3) == 0 {
			r.cancelAt = 1 + random.IntN(8)
		}
		options, delay := &cloudup.ApplyOptions{Recheck: random.IntN(5) == 0}, time.Duration(0)
		if options.Recheck {
			delay = pause(random, time.Second)
		}
		runs.Go(func() { r.update(options, delay) })
	}
	runs.Wait()
}

// TestNoChangeIsLost plays the seeds 1 to GKEUP_SEEDS. To play one, add -run '/seed=N$'.
func TestNoChangeIsLost(t *testing.T) {
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("GKEUP_SEEDS"), "150"))
	if err != nil || seeds < 1 {
		t.Fatalf("GKEUP_SEEDS must be a positive number, not %q", os.Getenv("GKEUP_SEEDS"))
	}
	for seed := 1; seed <= seeds; seed++ {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			t.Parallel()
			for _, violation := range storm(t, seed, nil) {
				t.Error(violation)
			}
		})
	}
}

// TestInvariantsCatchAnUnsafeClient shows that the storms would notice if a safety mechanism went missing.
func TestInvariantsCatchAnUnsafeClient(t *testing.T) {
	for name, s := range map[string]sabotage{
		"the cluster's etag is left out": func(_ *run, c *collection, body tree.Tree) {
			if c == networks {
				tree.Delete(body, c.sentGuard...)
			}
		},
		"the pool's etag is left out": func(_ *run, c *collection, body tree.Tree) {
			if c == nodeLabels {
				tree.Delete(body, c.sentGuard...)
			}
		},
		"a retry has the new guard and the old body": func(r *run, c *collection, body tree.Tree) {
			if r.first[c] == nil {
				r.first[c] = tree.Get(body, c.sent...)
			}
			tree.Set(body, r.first[c], c.sent...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const seeds = 1000
			for seed := 1; seed <= seeds; seed++ {
				if slices.ContainsFunc(storm(t, seed, s), func(v string) bool { return strings.HasPrefix(v, lost) || strings.HasPrefix(v, unclaimed) }) {
					t.Logf("caught at seed %d", seed)
					return
				}
			}
			t.Errorf("%d seeds lost nothing", seeds)
		})
	}
}

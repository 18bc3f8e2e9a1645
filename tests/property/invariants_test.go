package property

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

const (
	lost      = "an acknowledged change was lost"
	unclaimed = "something unclaimed was removed"
	diverged  = "a rerun did not converge"
)

// checkWrite holds an accepted write against what the collection held just before it.
func (w *world) checkWrite(r *run, c *collection, sent map[string]string) {
	for number := range outsideKey + 3 {
		s := slot{c, number}
		was, now := w.truth[c][s.key()], sent[s.key()]
		ours := r.manager.asked[s.String()+"="+was]
		switch {
		case was == now:
		case now == "" && !ours:
			w.violate("%s: %s removed %s=%s", unclaimed, r.manager.name, s, was)
		case now != r.wants[s]:
			w.violate("%s: %s turned %s from %q to %q, and wanted %q", lost, r.manager.name, s, was, now, r.wants[s])
		case was != "" && !ours && !r.showed(s, was):
			w.violate("%s: %s wrote over %s=%s, which its plan did not show", lost, r.manager.name, s, was)
		}
	}
	w.truth[c] = sent
}

// showed reports whether the run's plan said that it would replace that value.
func (r *run) showed(s slot, value string) bool {
	for _, resource := range r.plan.Clusters[0].Resources {
		for _, change := range resource.Changes {
			block, _ := change.Before.(tree.Tree)
			if s.is(change.Path) && (change.Before == value || block["displayName"] == value) {
				return true
			}
		}
	}
	return false
}

func (s slot) is(path string) bool {
	return strings.HasPrefix(path, s.planned) && strings.HasSuffix(strings.TrimSuffix(path, `"]`), s.key())
}

// checkFailure sees a run that failed and was not cancelled. Every fault passes, so that must not happen.
func (w *world) checkFailure(r *run, p *plan.Plan) {
	w.violate("%s: %s failed: %s", diverged, r.manager.name, problems(p))
}

// settle waits for the cloud, checks that it holds every accepted write, and gives each manager one rerun without faults.
func (w *world) settle(random *rand.Rand) {
	time.Sleep(time.Minute)
	w.checkCloud()
	for _, m := range w.managers {
		p := w.newRun(m, random).update(&cloudup.ApplyOptions{}, 0)
		if p != nil && p.Outcome() == plan.HasConflict && w.disputed(p) {
			p = w.newRun(m, random).update(&cloudup.ApplyOptions{OnConflict: plan.Overwrite}, 0)
		}
		if p != nil && p.Outcome() == plan.UpToDate {
			p = w.newRun(m, random).update(nil, 0)
		}
		if p == nil || p.Outcome() != plan.UpToDate {
			w.violate("%s: %s ended with %s", diverged, m.name, problems(p))
		}
		w.checkManager(m)
	}
	w.checkCloud()
}

func (w *world) checkCloud() {
	for _, c := range collections {
		live := w.read(c)
		if !tree.Equal(live, w.truth[c]) {
			w.violate("%s: the cloud holds %v after a write of %v", lost, live, w.truth[c])
		}
		for s, value := range w.outside {
			if s.collection == c && live[s.key()] != value {
				w.violate("%s: the outsider's %s is %q, not %q", lost, s, live[s.key()], value)
			}
		}
	}
}

// checkManager checks that what a manager declares is there, and that what only it ever set and has dropped is gone.
func (w *world) checkManager(m *manager) {
	for s, value := range m.wants {
		if live := w.truth[s.collection][s.key()]; live != value {
			w.violate("%s: %s is %q, and %s wants %q", diverged, s, live, m.name, value)
		}
	}
	for _, c := range collections {
		for i := range ownKeys {
			s := m.ownSlot(c, i)
			if live := w.truth[c][s.key()]; m.wants[s] == "" && m.asked[s.String()+"="+live] {
				w.violate("%s: %s=%s is still there, though %s dropped it", diverged, s, live, m.name)
			}
		}
	}
}

// disputed reports whether each conflict is with a manager who has asked for the value that is there.
func (w *world) disputed(p *plan.Plan) bool {
	for _, resource := range p.Clusters[0].Resources {
		for _, conflict := range resource.Conflicts {
			if !slices.ContainsFunc(w.managers, func(m *manager) bool { return m.name == conflict.Manager && w.holds(m, conflict.Path) }) {
				return false
			}
		}
	}
	return true
}

func (w *world) holds(m *manager, path string) bool {
	for _, c := range collections {
		for number := range sharedKeys {
			if s := (slot{c, number}); s.is(path) {
				return m.asked[s.String()+"="+w.truth[c][s.key()]]
			}
		}
	}
	return false
}

func problems(p *plan.Plan) string {
	if p == nil {
		return "no plan"
	}
	c := p.Clusters[0]
	parts := []any{c.Error, c.Conflict}
	for _, r := range c.Resources {
		parts = append(parts, r.Result, r.Error, r.Conflicts, r.Changes)
	}
	text, _ := json.Marshal(parts) // A plan holds nothing but JSON.
	return string(text)
}

package simulation

import (
	"bytes"
	"net/http"

	"github.com/gkeup/gkeup/pkg/tree"
)

// faults is what goes wrong for one run.
type faults struct {
	// lifetime counts down the requests until the kill. Zero is no kill.
	lifetime int
	counts   requestClass
	// lastLands says whether the request that the kill meets takes effect.
	lastLands bool
	// flaky is the percentage of requests that are refused, and of writes whose answer is lost.
	flaky int
	// throttled is how many deletions and patches are still to get a 429.
	throttled int
	// planForbidden and applyForbidden say when listing clusters gets a 403.
	planForbidden, applyForbidden bool
}

type requestClass int

const (
	anyRequest requestClass = iota
	anyWrite
	cloudWrite
)

func (w *world) chooseFaults() (f faults) {
	if w.sometimes(kills, 60) {
		f.counts = pick(w.random, anyRequest, anyWrite, cloudWrite, cloudWrite)
		f.lifetime = 1 + w.random.IntN([...]int{anyRequest: 60, anyWrite: 16, cloudWrite: pick(w.random, 2, 7)}[f.counts])
		f.lastLands = w.random.chance(50)
	}
	if w.has(flaky) {
		f.flaky = pick(w.random, 2, 5, 12)
	}
	if w.sometimes(throttling, 70) {
		f.throttled = 1 + w.random.IntN(8)
	}
	f.applyForbidden = w.sometimes(forbiddenList, 70)
	f.planForbidden = f.applyForbidden && w.random.chance(50)
	return f
}

// isFatal counts a request, and reports whether the run is killed at it.
func (f *faults) isFatal(c *call) bool {
	counted := f.counts == anyRequest || c.write && (f.counts == anyWrite || !c.toStore)
	if f.lifetime == 0 || !counted {
		return false
	}
	f.lifetime--
	return f.lifetime == 0
}

// refuse returns the refusal that a request meets on its way, or nil.
func (w *world) refuse(c *call) *answer {
	r := c.run
	forbidden := r.faults.planForbidden || r.faults.applyForbidden && !r.applied.IsZero()
	var a *answer
	switch {
	case forbidden && c.listsClusters():
		r.listRefused = true
		a = refusal(http.StatusForbidden, "PERMISSION_DENIED")
	case r.faults.throttled > 0 && (c.deletes() || c.request.Method == http.MethodPatch):
		r.faults.throttled--
		a = refusal(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED")
	case !w.random.chance(r.faults.flaky):
		return nil
	case w.random.chance(50):
		a = refusal(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED")
	default:
		a = refusal(http.StatusServiceUnavailable, "UNAVAILABLE")
	}
	w.log("%s gets %d for %s", r, a.code, c)
	return a
}

// interfere lets trouble arrive just ahead of a run's write, or soon after it.
func (w *world) interfere(c *call) {
	if !w.stormy {
		return
	}
	if c.createsInGKE() {
		w.spoilCreation(c)
	} else if c.creates() && w.sometimes(takenNames, 25) {
		w.takeName(createdID(c))
	}
	o := w.objects[c.id]
	switch {
	case o != nil && w.random.chance(15):
		w.meddle(o)
	case w.random.chance(20):
		w.later(w.random.upTo(2*w.operationTime), func() { w.meddle(w.anyObject()) })
	}
}

func (w *world) spoilCreation(c *call) {
	id := createdID(c)
	isPool := kindOf(id) == nodePools
	if w.has(ignoredField) {
		c.body = bytes.ReplaceAll(c.body, []byte(cpuPlatform), nil)
	}
	// A name that a replacement has vacated is not for the taking: no client could defend it.
	isNew := isPool && len(w.carriers(id)) == 0 && !bytes.Contains(c.body, []byte(standInLabel))
	if isNew && w.sometimes(takenNames, 50) {
		w.takeName(id)
	}
	if w.sometimes(stockouts, 35) && (isPool || w.random.chance(20)) {
		w.stage(projectPath+":stockout", tree.Tree{"count": 1})
	}
}

// stage posts to one of the sandbox's own routes.
func (w *world) stage(target string, body tree.Tree) bool {
	return outsideCall(http.MethodPost, "/sandbox/v1/"+target, encode(body)).serve(w.sandbox).ok()
}

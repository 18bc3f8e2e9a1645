package reconcile

import (
	"context"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// operationQuota is how many operations GKE runs at once on the pools of one cluster.
const operationQuota = 5

// gates keeps the tasks of one run from sending writes that the service would
// refuse because of each other. Against other runs, the service's refusals do that job.
type gates struct{ byTarget sync.Map }

// turn is a task's place at a gate. The zero value holds none.
type turn struct {
	gate   *semaphore.Weighted
	weight int64
}

// take holds the place that a call needs, and reports whether it had to wait
// for it. A cluster-level operation runs alone, as does a write to any other resource.
func (t *turn) take(ctx context.Context, all *gates, call gcp.Call, waiting func()) (waited bool, err error) {
	target, weight := call.Name, int64(operationQuota)
	if strings.HasPrefix(call.Method, "nodePools.") {
		target, weight = cloudapi.ClusterOf(call.Name), 1
	}
	stored, _ := all.byTarget.LoadOrStore(target, semaphore.NewWeighted(operationQuota))
	want := turn{gate: stored.(*semaphore.Weighted), weight: weight}
	if *t == want {
		return false, nil
	}
	t.leave()
	if waited = !want.gate.TryAcquire(weight); waited {
		waiting()
		if err := want.gate.Acquire(ctx, weight); err != nil {
			return true, err
		}
	}
	*t = want
	return waited, nil
}

func (t *turn) leave() {
	if t.gate != nil {
		t.gate.Release(t.weight)
	}
	*t = turn{}
}

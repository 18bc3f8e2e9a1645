package report

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gkeup/gkeup/pkg/plan"
)

func event(name string, e plan.Event) plan.Event {
	e.Cluster, e.Kind, e.Name, e.ID, e.Action = "prod", "NodePool", name, name, plan.Update
	return e
}

func TestPlainProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b strings.Builder
		p := NewProgress(&b)
		for _, name := range []string{"a", "b"} {
			p.Event(event(name, plan.Event{Type: plan.Started}))
			for range 2 {
				p.Event(event(name, plan.Event{Type: plan.Waiting, Message: "the cluster is busy"}))
				p.Event(event(name, plan.Event{Type: plan.Operating, Message: "nodePools.update", Operation: "op-" + name, Progress: "2 of 6 nodes"}))
			}
		}
		time.Sleep(75 * time.Second)
		p.Event(event("a", plan.Event{Type: plan.Finished, Result: plan.Done}))
		p.Event(event("b", plan.Event{Type: plan.Finished, Result: plan.Interrupted}))
		p.Event(event("c", plan.Event{Type: plan.Finished, Result: plan.Skipped}))
		p.Stop()
		p.Abandoned()
		exactly(t, b.String(), `[prod] NodePool a: updating
[prod] NodePool a: waiting: the cluster is busy
[prod] NodePool a: nodePools.update, 2 of 6 nodes
[prod] NodePool b: updating
[prod] NodePool b: waiting: the cluster is busy
[prod] NodePool b: nodePools.update, 2 of 6 nodes
[prod] NodePool a: updated in 1m15s
[prod] NodePool b: interrupted after 1m15s
[prod] NodePool c: skipped

These operations go on in the cloud:
  [prod] NodePool b: op-b
Run the same command again: it picks up what is still running and does the rest.
`)
	})
}

func TestLiveProgressFitsTheTerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b strings.Builder
		p := &Progress{w: &b, size: func() (int, int) { return 40, 3 }}
		after := func(d time.Duration, want string) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			p.mu.Lock()
			defer p.mu.Unlock()
			exactly(t, b.String(), want)
			b.Reset()
		}
		for _, name := range []string{"a", "b", "c"} {
			p.Event(event(name, plan.Event{Type: plan.Started}))
		}
		after(900*time.Millisecond, "    0s [prod] NodePool a: updating\n       and 2 more\n")
		p.Event(event("a", plan.Event{Type: plan.Finished, Result: plan.Done}))
		p.Event(event("b", plan.Event{Type: plan.Operating, Message: "ノードプールを更新しています"}))
		after(redrawEvery, "\r\x1b[2A\x1b[J[prod] NodePool a: updated in 0s\n"+
			"    1s [prod] NodePool b: ノードプール…\n    1s [prod] NodePool c: updating\n")
		p.Stop()
		after(time.Minute, "\r\x1b[2A\x1b[J")
	})
}

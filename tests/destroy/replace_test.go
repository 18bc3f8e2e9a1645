package destroy_test

import (
	"encoding/json"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func TestAPoolServesThroughoutTwoReplacementsThatOverlap(t *testing.T) {
	t.Parallel()
	for name, sharedStore := range map[string]bool{"with one store": true, "with a store each": false} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			c.Apply(manifest(web))
			c.putToUse("web", 2)
			later := manifest("nodePools: [{name: web, config: {spot: true, localSsdCount: 1}}]")
			flags := []string{replace}
			if !sharedStore {
				flags = append(flags, "--state", t.TempDir())
			}

			// The first run's deletion of its stand-in is held while the second run gets as far as it can.
			held, release := make(chan struct{}), make(chan struct{})
			letGo := sync.OnceFunc(func() { close(release) })
			defer letGo()
			var holding atomic.Bool
			watch := c.watchDeletions(2)
			c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
				deletesWeb := deletes(pools + "/web")(r)
				if deletesPool(r) && !deletesWeb && holding.CompareAndSwap(false, true) {
					close(held)
					<-release
				}
				watch(w, r, forward)
				// With one store the second run waits for the first, once it has read the cloud.
				if holding.Load() && (deletesWeb || sharedStore) {
					letGo()
				}
			})
			first := make(chan harness.Result, 1)
			process := c.updating(manifest(spotWeb), replace)
			go func() { first <- process.Finish() }()
			select {
			case <-held:
			case result := <-first:
				t.Fatalf("the first run deleted no stand-in\n%s", result)
			}
			second := c.updating(later, flags...).Finish()
			letGo()
			wantStatus(t, <-first, 0, 3)
			wantStatus(t, second, 0, 3)

			c.Apply(later, flags...)
			c.wantOnlyPool("web", 2)
		})
	}
}

func TestAFieldThatNeverReadsBackLeavesTheOldPoolUntouched(t *testing.T) {
	c := start(t)
	c.Apply(manifest(web))
	old := c.pool("web")
	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if !posts(pools)(r) {
			forward(w)
			return
		}
		body := r.JSON()
		tree.Delete(body, "nodePool", "config", "localSsdCount")
		status, answer := c.Send(r.Method, r.Path, body)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer) // The run says so if it got no answer.
	})
	for range 2 {
		result := c.Update(manifest("nodePools: [{name: web, config: {localSsdCount: 1}}]"), yes, replace)
		same(t, "the old pool's etag", c.pool("web")["etag"], old["etag"])
		result.Want(1, "localSsdCount")
	}
	c.Apply(manifest(web), replace)
	c.wantPools("web")
	same(t, "the old pool", c.pool("web"), old)
}

func TestALabelThatLandsJustBeforeTheDeletionIsKeptOrReported(t *testing.T) {
	t.Parallel()
	for name, duration := range map[string]time.Duration{"the pool is gone at once": 0, "the pool takes a while to go": 200 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCloud(t, sandbox.Options{OperationTime: duration})
			c.Apply(manifest(web))
			var once sync.Once
			c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
				if deletes(pools + "/web")(r) {
					once.Do(func() { c.label("web", "late") })
				}
				forward(w)
			})
			result := c.Update(manifest(spotWeb), yes, replace)
			wantStatus(t, result, 0, 3)
			if result.Code == 0 {
				same(t, "the successor's label", tree.Get(c.pool("web"), "config", "labels", "late"), "yes")
			}
			c.Apply(manifest(spotWeb), replace)
			c.wantPools("web")
		})
	}
}

func TestAReplacedFirewallKeepsItsUndeclaredSettingsThroughAKill(t *testing.T) {
	const rule = global + "/firewalls/ssh"
	on := func(network string) string {
		return around("net", "networks: [{name: other, autoCreateSubnetworks: false}]",
			"firewalls: [{name: ssh, network: "+network+`, allowed: [{IPProtocol: tcp, ports: ["22"]}]}]`)
	}
	atEveryWrite(t, func(c cloud, kill func(*harness.Process)) {
		c.Apply(on("default"))
		c.Do(http.MethodPatch, rule, `{"sourceRanges": ["192.0.2.0/24"], "targetTags": ["bastion"]}`)
		kill(c.updating(on("other"), replace))
		c.Apply(on("other"), replace)
		live := c.Get(rule)
		same(c.t, "the network", path.Base(tree.As[string](live, "network")), "other")
		same(c.t, "the sources", tree.List[string](live, "sourceRanges"), []string{"192.0.2.0/24"})
		same(c.t, "the targets", tree.List[string](live, "targetTags"), []string{"bastion"})

		c.Apply(around("net"), prune)
		c.wantGone(rule)
	})
}

func TestAPoolThatLeavesATargetPoolAsItIsReplacedDoesNotRejoin(t *testing.T) {
	c := start(t)
	c.Apply(manifest("nodePools: [{name: api}, {name: web}]", "targetPools: [{name: lb, nodePools: [api, web]}]"))
	c.Apply(manifest("nodePools: [{name: api}, {name: web, config: {spot: true}}]", "targetPools: [{name: lb, nodePools: [api]}]"), replace)
	c.wantPools("api", "web")
	for name, want := range map[string]int{"api": 1, "web": 0} {
		for _, group := range groupsOf(c.pool(name)) {
			same(t, "the number of target pools of "+name, len(tree.As[[]any](c.Get(group), "targetPools")), want)
		}
	}
}

func TestOneRunUndoesAKilledReplacementOntoANewAccount(t *testing.T) {
	c := start(t)
	c.Apply(manifest(web))
	c.putToUse("web", 2)
	c.Intercept(c.watchDeletions(2))
	c.kill(c.updating(manifest(webAsAccount, nodesAccount), replace), false, deletesPool)
	same(t, "the number of pools", len(c.names(prod, "nodePools")), 2)

	watch := c.watchDeletions(2)
	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if r.Write() && touchesIAM(r) && len(c.names(prod, "nodePools")) > 1 {
			t.Errorf("the stand-in still runs as the account at %s", r)
		}
		watch(w, r, forward)
	})
	c.Apply(manifest(web), prune, replace)
	c.wantOnlyPool("web", 2)
	same(t, "the pool's account", tree.Get(c.pool("web"), "config", "serviceAccount"), "default")
	same(t, "whether the account stays", c.hasAccount("prod-nodes"), false)
}

func touchesIAM(r harness.Request) bool {
	return r.Path == project+":setIamPolicy" || path.Base(path.Dir(r.Path)) == "serviceAccounts"
}

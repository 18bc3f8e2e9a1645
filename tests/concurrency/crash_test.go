package concurrency

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func stack(version string) string {
	cidr := map[string]string{"old": "192.0.2.0/24", "new": "198.51.100.0/24"}[version]
	return manifest("team",
		"cluster: {network: vpc, subnetwork: nodes, resourceLabels: {"+version+": x}, "+authorized("{cidrBlock: "+cidr+"}")+"}",
		pool("config: {labels: {k: "+version+", "+version+": x}}"),
		"networks: [{name: vpc, autoCreateSubnetworks: false}]",
		"subnetworks: [{name: nodes, network: vpc, ipCidrRange: 10.0.0.0/20, privateIpGoogleAccess: "+fmt.Sprint(version == "new")+"}]",
		"addresses: [{name: web, labels: {"+version+": x}}]")
}

func TestOneRerunConvergesAfterAKillAtAnyRequest(t *testing.T) {
	t.Parallel()
	for _, work := range []string{"create", "update"} {
		for _, lands := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, the request lands: %t", work, lands), func(t *testing.T) {
				t.Parallel()
				for n := 1; killAndRerun(t, work == "update", lands, n); n++ {
					t.Logf("killed at request %d", n)
				}
			})
		}
	}
}

// killAndRerun reports whether the run had an nth request.
func killAndRerun(t *testing.T, update, lands bool, n int) bool {
	var o sandbox.Options
	if lands {
		o.OperationTime = 80 * time.Millisecond // The rerun starts while the operation is running.
	}
	c := cloud{harness.NewCloud(t, o), t}
	if update {
		c.Update(stack("old"), "--yes").Want(0)
	}
	count := 0
	if !c.KillAt(c.apply(stack("new")), lands, func(harness.Request) bool { count++; return count == n }) {
		if n < 10 {
			t.Errorf("the run had only %d requests", n-1)
		}
		return false
	}
	c.Apply(stack("new"))
	c.wantLabels("k=new new=x")
	cluster := c.Get(clusterPath)
	same(t, "cluster labels", tree.As[tree.Tree](cluster, "resourceLabels"), tree.Tree{"new": "x"})
	same(t, "networks", tree.As[[]any](cluster, cidrBlocks...), []any{tree.Tree{"cidrBlock": "198.51.100.0/24"}})
	for id, held := range c.record("team").Status.Resources {
		if !strings.Contains(id, "/clusters/") && !held.Created {
			t.Errorf("after a kill at request %d, %s counts as adopted", n, id)
		}
	}
	return true
}

func TestARerunAttachesToACreation(t *testing.T) {
	c := startWith(t, sandbox.Options{OperationTime: 5 * time.Second})
	text := labelled("team", "k: x")
	c.KillAt(c.apply(text), true, harness.Request.Write)
	c.Requests()
	c.Apply(text).Want(0, "it is still being created", "CREATE_CLUSTER")
	c.wantNoWrites()
	same(t, "status", tree.As[string](c.Get(clusterPath), "status"), "RUNNING")
	c.Apply(labelled("team", "k: x"))
	same(t, "the claim", c.claims("team")["config.labels.k"].Value, any("x"))
}

func TestARerunWithAnotherManifestTakesOverWhatIsUnderWay(t *testing.T) {
	for name, test := range map[string]struct{ rerun, want string }{
		"reverted":      {"changed: a, dropped: x", "changed=a dropped=x"},
		"changed again": {"changed: c, added: z", "changed=c added=z"},
	} {
		t.Run(name, func(t *testing.T) {
			c := startWith(t, sandbox.Options{OperationTime: 4 * time.Second}, labelled("team", "changed: a, dropped: x"))
			c.KillAt(c.apply(labelled("team", "changed: b, added: x")), true, harness.Request.Write)
			c.Apply(labelled("team", test.rerun)).Want(0, "an update from an earlier run is still under way")
			c.wantLabels(test.want)
		})
	}
}

func TestOnlyOurOwnInsertMakesAResourceOurs(t *testing.T) {
	const path = global + "/httpHealthChecks/web"
	text := manifest("team", pool(), "httpHealthChecks: [{name: web}]")
	for name, ours := range map[string]bool{"ours": true, "someone else's": false} {
		t.Run(name, func(t *testing.T) {
			c := start(t, manifest("team", pool()))
			c.KillAt(c.apply(text), ours, harness.Request.Write)
			if !ours {
				c.Do(http.MethodPost, global+"/httpHealthChecks", `{"name": "web"}`)
			}
			c.Run("delete", "cluster", "prod", "--yes").Want(0)
			same(t, "deleted", c.Get(path) == nil, ours)
		})
	}
}

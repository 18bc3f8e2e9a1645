package concurrency

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func pools(n int, fields string) string {
	list := []string{"{name: general" + fields + "}"}
	for i := 1; i < n; i++ {
		list = append(list, fmt.Sprintf("{name: p%d%s}", i, fields))
	}
	return manifest("team", "nodePools: ["+strings.Join(list, ", ")+"]")
}

func TestSomeoneElsesOperationIsNamedAndWaitedFor(t *testing.T) {
	c := start(t, pools(3, ""))
	var blocker atomic.Value
	c.BeforeWrite("", func() {
		_, op := c.Send(http.MethodPost, "/sandbox"+clusterPath+":startOperation", `{"operationType": "UPGRADE_NODES", "duration": "3s"}`)
		blocker.Store(tree.As[string](op, "name"))
	})
	result := c.Apply(pools(3, ", config: {labels: {k: x}}"))
	result.Want(0, "waiting for UPGRADE_NODES on prod ("+blocker.Load().(string), "3 updated")
	if writes := len(c.Writes()); writes > 6 {
		t.Errorf("%d writes: each pool should try once, wait, and write", writes)
	}
}

func TestTwelvePoolsStayWithinTheQuotaOfOperations(t *testing.T) {
	c := startWith(t, sandbox.Options{OperationTime: 200 * time.Millisecond}, pools(1, ""))
	c.Apply(pools(13, "")).Want(0, "12 created")
	// The sandbox refuses a sixth operation, which would show as a repeat.
	same(t, "writes", len(c.Writes()), 12)
}

func TestAForbiddenReadIsNeverACreation(t *testing.T) {
	c := start(t)
	for path, permission := range map[string]string{clusterPath: "container.clusters.get", global + "/networks/vpc": "compute.networks.get"} {
		c.onRequest(func(r harness.Request) bool { return r.Path == path }, func(w http.ResponseWriter, _ func(http.ResponseWriter)) bool {
			harness.Refuse(w, http.StatusForbidden, "PERMISSION_DENIED", "forbidden", `Required "`+permission+`" permission(s) for "`+path+`".`)
			return true
		})
		kind := map[bool]string{true: "+ Cluster", false: "+ Network"}[path == clusterPath]
		c.Update(manifest("team", pool(), "networks: [{name: vpc, autoCreateSubnetworks: false}]"), "--yes").Want(1, permission).Without(kind)
		c.wantNoWrites()
	}
}

var withCheck = manifest("team", pool("config: {labels: {k: x}}"), "httpHealthChecks: [{name: web}]")

func TestPassingRefusalsAreRetriedAndOthersAreFinal(t *testing.T) {
	for name, test := range map[string]struct {
		path, status, reason string
		code                 int
		passes               bool
	}{
		"GKE's 429":       {"/general", "RESOURCE_EXHAUSTED", "rateLimitExceeded", 429, true},
		"GKE's 500":       {"/general", "INTERNAL", "backendError", 500, true},
		"GKE's 400":       {"/general", "FAILED_PRECONDITION", "failedPrecondition", 400, false},
		"GKE's 403":       {"/general", "PERMISSION_DENIED", "forbidden", 403, false},
		"Compute's limit": {"/httpHealthChecks", "", "rateLimitExceeded", 403, true},
		"Compute's 503":   {"/httpHealthChecks", "", "backendError", 503, true},
		"Compute's quota": {"/httpHealthChecks", "", "quotaExceeded", 403, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, manifest("team", pool()))
			var attempts atomic.Int32
			c.onRequest(func(r harness.Request) bool { return r.Write() && strings.HasSuffix(r.Path, test.path) },
				func(w http.ResponseWriter, _ func(http.ResponseWriter)) bool {
					if attempts.Add(1) > 3 {
						return false
					}
					harness.Refuse(w, test.code, test.status, test.reason, "Not now.")
					return true
				})
			if test.passes {
				c.Apply(withCheck)
				same(t, "attempts", attempts.Load(), 4)
				return
			}
			c.Update(withCheck, "--yes").Want(1, "Not now")
			same(t, "attempts", attempts.Load(), 1)
		})
	}
}

func TestAWriteWhoseAnswerIsLostIsNotMadeTwice(t *testing.T) {
	c := start(t, manifest("team", pool()))
	lost := map[bool]*atomic.Bool{true: {}, false: {}}
	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if r.Write() && !lost[r.Path == poolPath].Swap(true) {
			forward(httptest.NewRecorder())
			panic(http.ErrAbortHandler)
		}
		forward(w)
	})
	c.Apply(withCheck)
	var requestIDs []string
	updates := 0
	for _, write := range c.Writes() {
		if query, _ := url.ParseQuery(write.Query); write.Path != poolPath {
			requestIDs = append(requestIDs, query.Get("requestId"))
		} else {
			updates++
		}
	}
	same(t, "updates of the pool", updates, 1)
	if len(requestIDs) != 2 || requestIDs[0] == "" || requestIDs[0] != requestIDs[1] {
		t.Errorf("want the insert twice with one requestId, got %q", requestIDs)
	}
	c.Apply(labelled("team", "k: x"), "--prune").Want(0, "1 deleted")
}

func TestRetriesEndAtTheTimeout(t *testing.T) {
	c := start(t, labelled("team", "k: old"))
	c.onRequest(harness.Request.Write, func(w http.ResponseWriter, _ func(http.ResponseWriter)) bool {
		harness.Refuse(w, http.StatusConflict, "ABORTED", "aborted", "The etag is stale.")
		return true
	})
	c.Update(labelled("team", "k: new"), "--yes", "--timeout", "3s").Want(1, "timed out after 3s")
	if attempts := len(c.Writes()); attempts < 2 || attempts > 10 {
		t.Errorf("%d attempts in 3 s: want retries that back off", attempts)
	}
	same(t, "last operation", string(c.record("team").Status.LastOperation.State), "Failed")
	c.Intercept(nil)
	c.Apply(labelled("team", "k: new"))
}

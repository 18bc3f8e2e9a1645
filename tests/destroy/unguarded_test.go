package destroy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	pkgmanifest "github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

const firewalls = global + "/firewalls"

// addNATSubnetwork creates a subnetwork, and returns the manifest of a manager that gives it a NAT on the shared router.
func (c cloud) addNATSubnetwork(manager string, number int) string {
	c.Do(http.MethodPost, regional+"/subnetworks", tree.Tree{"name": manager, "network": "global/networks/shared", "ipCidrRange": fmt.Sprintf("10.%d.0.0/24", number)})
	return around(manager, fmt.Sprintf(`routers:
    - name: egress
      network: shared
      nats:
        - name: %[1]s
          natIpAllocateOption: AUTO_ONLY
          sourceSubnetworkIpRangesToNat: LIST_OF_SUBNETWORKS
          subnetworks: [{name: %[1]s, sourceIpRangesToNat: [ALL_IP_RANGES]}]`, manager))
}

func (c cloud) addSharedRouter() {
	c.Do(http.MethodPost, global+"/networks", `{"name": "shared", "autoCreateSubnetworks": false}`)
	c.Do(http.MethodPost, path.Dir(router), `{"name": "egress", "network": "global/networks/shared"}`)
}

func patches(r harness.Request) bool { return r.Method == http.MethodPatch }

func TestEightManagersThatEachAddANATKeepEight(t *testing.T) {
	c := start(t)
	c.addSharedRouter()
	// A slow write leaves the others time to read the router as it was.
	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if patches(r) {
			time.Sleep(200 * time.Millisecond)
		}
		forward(w)
	})
	var managers, manifests []string
	var runs []*harness.Process
	for i := range 8 {
		managers = append(managers, fmt.Sprintf("team-%d", i))
		manifests = append(manifests, c.addNATSubnetwork(managers[i], i))
		runs = append(runs, c.updating(manifests[i]))
	}
	for _, run := range runs {
		harness.Check(t, run.Start())
	}
	var results []harness.Result
	for _, run := range runs {
		results = append(results, run.Finish())
	}
	same(t, "the NATs", c.names(router, "nats"), managers)
	for _, result := range results {
		result.Want(0)
	}
	for _, text := range manifests {
		c.wantEmptyPlan(text)
	}
}

func TestARunThatIsKilledWithALeaseDoesNotBlockTheNext(t *testing.T) {
	c := start(t)
	c.addSharedRouter()
	killed, next := c.addNATSubnetwork("killed", 0), c.addNATSubnetwork("next", 1)
	c.kill(c.updating(killed), false, patches)
	// The timeout is below the time after which the lease would expire by itself.
	c.Apply(next, "--timeout", "20s")
	c.Apply(killed)
	same(t, "the NATs", c.names(router, "nats"), []string{"killed", "next"})
}

func firewallsAt(priority, count int) string {
	lines := []string{"firewalls:"}
	for i := range count {
		lines = append(lines, fmt.Sprintf("  - {name: rule-%d, priority: %d}", i, priority))
	}
	return around("net", lines...)
}

func firewallBody(number int) string {
	return fmt.Sprintf(`{"name": "rule-%d", "sourceRanges": ["192.0.2.0/24"], "allowed": [{"IPProtocol": "tcp"}]}`, number)
}

func TestEveryAttemptAtAnUnguardedWriteFollowsAReadOfItsOwn(t *testing.T) {
	c := start(t)
	const count = 5
	for i := range count {
		c.Do(http.MethodPost, firewalls, firewallBody(i))
	}
	var refused sync.Map
	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if patches(r) {
			if _, again := refused.LoadOrStore(r.Path, true); !again {
				harness.Refuse(w, http.StatusForbidden, "", "rateLimitExceeded", "Rate Limit Exceeded")
				return
			}
		}
		forward(w)
	})
	c.Apply(firewallsAt(900, count))
	latest, attempts := map[string]string{}, 0
	for _, r := range c.Requests() {
		if patches(r) {
			attempts++
			same(t, "the request before a patch of "+r.Path, latest[r.Path], http.MethodGet)
		}
		latest[r.Path] = r.Method
	}
	same(t, "the number of patches", attempts, 2*count)
}

const roundTrip = 50 * time.Millisecond

// slowLink carries requests to a sandbox on a fake clock, and notes how old a resource's last read is when its patch arrives.
type slowLink struct {
	cloud *sandbox.Sandbox

	mu       sync.Mutex
	lastRead map[string]time.Time
	windows  []time.Duration
}

func (l *slowLink) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(roundTrip / 2)
	l.mu.Lock()
	switch r.Method {
	case http.MethodGet:
		l.lastRead[r.URL.Path] = time.Now()
	case http.MethodPatch:
		l.windows = append(l.windows, time.Since(l.lastRead[r.URL.Path]))
	}
	l.mu.Unlock()
	answer := httptest.NewRecorder()
	l.cloud.ServeHTTP(answer, httptest.NewRequest(r.Method, r.URL.String(), r.Body))
	time.Sleep(roundTrip / 2)
	return answer.Result(), nil
}

// spendBurst reads until the limiter holds requests back, as it does late in a run
// that changes hundreds of firewalls. Reading takes far less CPU than changing as many.
func spendBurst(t *testing.T, engine *cloudup.Engine) {
	docs := harness.Must(pkgmanifest.Parse(t.Context(), "one firewall", []byte(firewallsAt(900, 1))))
	for range 100 {
		began := time.Now()
		var plans sync.WaitGroup
		for range 50 {
			plans.Go(func() { harness.Must(engine.Plan(t.Context(), docs, cloudup.PlanOptions{})) })
		}
		plans.Wait()
		if time.Since(began) > time.Second {
			return
		}
	}
	t.Fatal("the limiter never held a read back, so this test would show nothing")
}

// Through the binary the rate limit would cost half a minute, so this runs in process, on a fake clock.
func TestTheRateLimitNeverComesBetweenAReadAndItsUnguardedWrite(t *testing.T) {
	t.Parallel()
	const count = 60
	store := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		link := &slowLink{cloud: harness.Must(sandbox.New(ctx, sandbox.Options{})), lastRead: map[string]time.Time{}}
		for i := range count {
			link.cloud.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, firewalls, strings.NewReader(firewallBody(i))))
		}
		engine := harness.Must(cloudup.Open(ctx, cloudup.Options{Endpoint: "http://127.0.0.1", State: store, Transport: link}))
		defer engine.Close()
		spendBurst(t, engine)
		docs := harness.Must(pkgmanifest.Parse(ctx, "firewalls", []byte(firewallsAt(900, count))))
		p := harness.Must(engine.Plan(ctx, docs, cloudup.PlanOptions{}))
		harness.Check(t, engine.Apply(ctx, p, cloudup.ApplyOptions{}))
		same(t, "the next plan", harness.Must(engine.Plan(ctx, docs, cloudup.PlanOptions{})).Outcome(), plan.UpToDate)
		same(t, "the number of patches", len(link.windows), count)
		same(t, "the longest time from a read to its patch", slices.Max(link.windows), roundTrip)
	})
}

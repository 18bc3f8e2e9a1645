package infra_test

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gkeup/gkeup/tests/harness"
)

func TestUnrelatedResourcesProceedTogether(t *testing.T) {
	c := start(t)
	// None of the first writes is answered until all of them have arrived.
	waiting := []string{"clusters", "addresses", "firewalls", "firewalls", "httpHealthChecks", "targetPools"}
	var mu sync.Mutex
	together := make(chan struct{})
	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		mu.Lock()
		i := slices.Index(waiting, path.Base(r.Path))
		held := r.Write() && i >= 0
		if held {
			if waiting = slices.Delete(waiting, i, i+1); len(waiting) == 0 {
				close(together)
			}
		}
		mu.Unlock()
		if held {
			select {
			case <-together:
			case <-time.After(time.Minute):
				t.Errorf("%s was not joined by the others", r.Path)
			}
		}
		forward(w)
	})
	c.Apply(model(t, "loadbalancer"))
	same(t, "the writes that never came", []string{}, waiting)
}

func TestAFailureSkipsOnlyWhatDependsOnIt(t *testing.T) {
	t.Parallel()
	const (
		cluster, subnetwork = clusters + "/demo-private", regional + "/subnetworks/demo-private"
		router, nodes       = regional + "/routers/demo-private", project + "/serviceAccounts/demo-private-nodes@demo-project.iam.gserviceaccount.com"
	)
	for refused, test := range map[string]struct{ made, skipped []string }{
		"/routers":      {[]string{subnetwork, nodes}, []string{cluster}},
		":setIamPolicy": {[]string{subnetwork, router, nodes}, []string{cluster}},
		"/networks":     {[]string{nodes}, []string{subnetwork, router, cluster}},
	} {
		t.Run(refused[1:], func(t *testing.T) {
			c := start(t)
			c.refuse(refused)
			c.Update(model(t, "private"), "--yes").Want(1, "organization policy", "skipped")
			c.wantThere(test.made...)
			c.wantGone(test.skipped...)
			c.Intercept(nil)
			c.Apply(model(t, "private"))
		})
	}
}

func TestANewPoolWaitsForItsRolesAndTheClusterDoesNot(t *testing.T) {
	c := start(t)
	c.Apply(doc("prod", onePool))
	manifest := doc("prod", "cluster: {resourceLabels: {a: b}}", "nodePools: [{name: general}, {name: own, config: {serviceAccount: prod-nodes}}]",
		account("prod-nodes", "roles/logging.logWriter"))
	c.refuse(":setIamPolicy")
	c.Requests()
	c.Update(manifest, "--yes").Want(1)
	c.wantGone(clusters + "/prod/nodePools/own")
	if !slices.ContainsFunc(c.Writes(), func(r harness.Request) bool { return strings.HasSuffix(r.Path, ":setResourceLabels") }) {
		t.Error("the cluster's labels waited for a pool's roles")
	}
	c.Intercept(nil)
	c.Apply(manifest)
}

func TestRangesOnTheDefaultSubnetworkComeBeforeTheClusterAndGoAfterIt(t *testing.T) {
	c := start(t)
	before := c.inventory()
	manifest := doc("prod", onePool, "cluster: {ipAllocationPolicy: {clusterSecondaryRangeName: pods, servicesSecondaryRangeName: services}}",
		"subnetworks: [{name: default, secondaryIpRanges: [{rangeName: pods, ipCidrRange: 172.16.0.0/14}, {rangeName: services, ipCidrRange: 172.20.0.0/20}]}]")
	c.Apply(manifest)
	c.delete(manifest, "--yes").Want(0)
	c.wantWrites("PATCH default", "POST clusters", "DELETE prod", "PATCH default")
	c.wantAsBefore(before)
}

func TestWhatAClusterNeedsStaysWhileTheClusterDoes(t *testing.T) {
	c := start(t)
	c.Apply(model(t, "private"))
	c.refuse("/clusters/demo-private")
	c.Requests()
	c.Run("delete", "cluster", "demo-private", "--yes").Want(1, "organization policy")
	c.wantWrites("DELETE demo-private")
}

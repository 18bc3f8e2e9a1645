package engine_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/gkeup/gkeup/models"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/tests/harness"
)

func TestRequestsOfAnUnchangedPlan(t *testing.T) {
	const list = "/locations/-/clusters"
	for name, tc := range map[string]struct {
		clusters, projects int
		// status and body answer the list in the sandbox's place.
		status int
		body   string
		want   int
	}{
		"one cluster is one read":       {clusters: 1, projects: 1, want: 1},
		"a few are read one by one":     {clusters: 3, projects: 1, want: 3},
		"many share their project list": {clusters: 20, projects: 2, want: 2},
		"listing is forbidden":          {clusters: 5, projects: 1, status: 403, body: `{"error": {"code": 403, "status": "PERMISSION_DENIED"}}`, want: 6},
		"zones are missing":             {clusters: 5, projects: 1, status: 200, body: `{"missingZones": ["us-central1-a"]}`, want: 6},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cloud := harness.NewCloud(t, sandbox.Options{})
			fleet := harness.Fleet(tc.clusters, 3, tc.projects)
			cloud.Apply(fleet)
			cloud.Requests()
			cloud.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
				if tc.status == 0 || !strings.HasSuffix(r.Path, list) {
					forward(w)
					return
				}
				w.WriteHeader(tc.status)
				fmt.Fprint(w, tc.body)
			})
			cloud.Update(fleet, "--detailed-exitcode").Want(0, "No changes")
			if requests := cloud.Requests(); len(requests) != tc.want {
				t.Errorf("want %d requests, got %s", tc.want, requests)
			}
		})
	}
}

func TestManyComputeResourcesShareAList(t *testing.T) {
	t.Parallel()
	cloud := harness.NewCloud(t, sandbox.Options{})
	manifest := harness.Fleet(1, 1, 1) + "  httpHealthChecks:\n"
	for i := range 30 {
		manifest += fmt.Sprintf("    - {name: check-%d, port: %d}\n", i, 8000+i)
	}
	cloud.Apply(manifest)
	cloud.Requests()
	cloud.Update(manifest, "--detailed-exitcode").Want(0)
	if requests := cloud.Requests(); len(requests) != 2 {
		t.Errorf("want the cluster and one list, got %s", requests)
	}
}

// No read is answered until all have arrived, so a plan that made one wait for another would never end.
func TestAllReadsOfAPlanOverlap(t *testing.T) {
	t.Parallel()
	cloud := harness.NewCloud(t, sandbox.Options{})
	manifest := string(harness.Must(models.Read("private")))
	cloud.Apply(manifest)
	var arrived sync.WaitGroup
	arrived.Add(6) // The cluster, network, subnetwork, router, account and policy.
	cloud.Intercept(func(w http.ResponseWriter, _ harness.Request, forward func(http.ResponseWriter)) {
		answer := httptest.NewRecorder()
		forward(answer)
		arrived.Done()
		arrived.Wait()
		_, _ = w.Write(answer.Body.Bytes())
	})
	cloud.Update(manifest, "--detailed-exitcode", "--timeout", "1m").Want(0)
}

func TestEndpointThatNeverAnswersIsOneErrorForTheRun(t *testing.T) {
	t.Parallel()
	cloud := harness.NewCloud(t, sandbox.Options{})
	cloud.Intercept(func(http.ResponseWriter, harness.Request, func(http.ResponseWriter)) { panic(http.ErrAbortHandler) })
	result := cloud.Update(harness.Fleet(3, 3, 1), "--yes").Want(1, "has never answered")
	if strings.Count(result.Stdout+result.Stderr, "has never answered") != 1 {
		t.Errorf("want the error once\n%s", result)
	}
}

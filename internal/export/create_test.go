package export_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/recorded"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
)

func serve(t *testing.T, cloud http.Handler, method, path string, body tree.Tree) (answer tree.Tree) {
	t.Helper()
	var request bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&request).Encode(body); err != nil {
			t.Fatal(err)
		}
	}
	response := httptest.NewRecorder()
	cloud.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), method, path, &request))
	if err := json.Unmarshal(response.Body.Bytes(), &answer); err != nil || response.Code != http.StatusOK {
		t.Fatalf("%s %s: %d %s", method, path, response.Code, response.Body)
	}
	return answer
}

// Only clusters that need no network or service account of their own can come up in an empty project.
func TestAnImportCreatesItsLikeInAnEmptyProject(t *testing.T) {
	created := 0
	for _, r := range recorded.Load(t, kinds.Cluster) {
		text, document := importCloud(t, cloud{Cluster: r.Reads()[0]}, nil)
		if strings.Contains(text, "subnetwork:") || strings.Contains(text, "serviceAccount:") {
			continue
		}
		created++
		t.Run(r.Name, func(t *testing.T) {
			empty, err := sandbox.New(t.Context(), sandbox.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer empty.Close()
			pools := map[string]tree.Tree{}
			for _, pool := range document.Entries[1:] {
				pools[pool.Name] = pool.Settings
			}
			clusters := "projects/other-project/locations/" + document.Location + "/clusters"
			settings := document.Entries[0].Settings
			if settings["workloadIdentityConfig"] != nil {
				tree.Set(settings, "other-project.svc.id.goog", "workloadIdentityConfig", "workloadPool")
			}
			request, err := kinds.CreateCluster(clusters+"/like", settings, pools, nil, route.Context{})
			if err != nil {
				t.Fatal(err)
			}
			serve(t, empty, http.MethodPost, "/v1/"+clusters, request.Call.Body)
			like := diff.Live(kinds.Fields(kinds.Cluster), serve(t, empty, http.MethodGet, "/v1/"+clusters+"/like", nil))
			changes, _ := diff.Compare(kinds.Fields(kinds.Cluster), like, settings, diff.Options{})
			for _, change := range changes {
				// GKE turns this driver on whatever the request says, and a later update turns it off.
				if change.Path != "addonsConfig.gcePersistentDiskCsiDriverConfig.enabled" {
					t.Errorf("the new cluster differs: %+v", change)
				}
			}
			for _, pool := range tree.List[tree.Tree](like, "nodePools") {
				plansEmpty(t, kinds.NodePool, pool, pools[tree.As[string](pool, "name")])
			}
		})
	}
	if created == 0 {
		t.Error("every recorded cluster needs more than an empty project")
	}
}

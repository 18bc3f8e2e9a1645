package peers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/tfwriter"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
	"github.com/gkeup/gkeup/tests/peers/peertools"
)

// TestImportOfRecordedResources adopts what the real service returned, with a
// manifest that declares nothing, so that every value has to be carried over.
func TestImportOfRecordedResources(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("GKEUP_RECORDINGS")
	if dir == "" && os.Getenv("CI") != "true" {
		t.Skip("set GKEUP_RECORDINGS to a folder of recorded API traffic")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	if len(files) == 0 {
		t.Fatalf("no recordings in GKEUP_RECORDINGS=%q", dir)
	}

	var resources []tfwriter.Resource
	adopt := func(kind, id string, live tree.Tree) {
		resources = append(resources, tfwriter.Resource{Kind: kind, ID: id, Managed: true, Live: live})
	}
	for _, file := range files {
		var recording struct {
			Kind, Path string
			Read       tree.Tree
			Updates    []struct{ Read tree.Tree }
		}
		data, err := os.ReadFile(file)
		harness.Check(t, err)
		harness.Check(t, json.Unmarshal(data, &recording))
		reads := []tree.Tree{recording.Read}
		for _, update := range recording.Updates {
			reads = append(reads, update.Read)
		}
		for i, live := range reads {
			// Recordings share their names, so each read gets a project of its own.
			project := fmt.Sprintf("p%d-%s", i, strings.TrimSuffix(filepath.Base(file), ".json"))
			id := strings.Replace(recording.Path, "demo-project", project, 1)
			data, _ := json.Marshal(live)
			harness.Check(t, json.Unmarshal([]byte(strings.ReplaceAll(string(data), "demo-project", project)), &live))
			switch {
			case live == nil || i > 0 && i < len(reads)-1: // The first and the last read have most to show.
			case recording.Kind == kinds.Cluster:
				adopt(kinds.Cluster, id, live)
				for _, pool := range tree.List[tree.Tree](live, "nodePools") {
					adopt(kinds.NodePool, id+"/nodePools/"+tree.As[string](pool, "name"), pool)
				}
			case kinds.Fields(recording.Kind) != nil && recording.Kind != kinds.ForwardingRule: // The recorded rule is a global one.
				adopt(recording.Kind, id, live)
			}
		}
	}
	adoptUnchanged(t, resources)
}

// TestImportOfEveryField adopts resources in which everything is set, which shows
// that nothing is left out on the false belief that Terraform would leave it alone.
func TestImportOfEveryField(t *testing.T) {
	t.Parallel()
	var resources []tfwriter.Resource
	for _, kind := range []string{kinds.Cluster, kinds.NodePool} {
		for _, name := range []string{"undeclared", "declared"} {
			r := tfwriter.Resource{Kind: kind, ID: strings.Replace(collections[kind], "other", "for-"+name, 1) + name, Managed: true}
			r.Live = (&samples{fields: map[string][]string{}}).value(r.ID, kind, kinds.Fields(kind), 1).(tree.Tree)
			// The provider refuses each of these beside a sibling.
			tree.Delete(r.Live, "maintenancePolicy", "window", "dailyMaintenanceWindow")
			surge := tree.As[tree.Tree](r.Live, "autoscaling", "autoprovisioningNodePoolDefaults", "upgradeSettings")
			tree.Delete(surge, "blueGreenSettings", "standardRolloutPolicy", "batchPercentage")
			delete(surge, "maxSurge")
			delete(surge, "maxUnavailable")
			if name == "declared" {
				r.Settings = tree.Clone(r.Live)
			}
			r.Live["name"], r.Live["status"], r.Live["location"] = name, "RUNNING", "us-central1"
			if kind == kinds.Cluster {
				tree.Set(r.Live, r.Live["network"], "networkConfig", "network")
				tree.Set(r.Live, r.Live["subnetwork"], "networkConfig", "subnetwork")
				tree.Set(r.Live, "issued", "masterAuth", "clientCertificate")
			}
			resources = append(resources, r)
		}
	}
	adoptUnchanged(t, resources)
}

func TestImportLeavesAloneWhatTheProviderCannotSay(t *testing.T) {
	t.Parallel()
	resources := []tfwriter.Resource{
		{Kind: kinds.Cluster, ID: collections[kinds.Cluster] + "odd", Managed: true},
		{Kind: kinds.NodePool, ID: collections[kinds.NodePool] + "odd", Managed: true},
	}
	for i, live := range []string{
		`"location": "us-central1", "legacyAbac": {}, "networkConfig": {"network": "projects/demo-project/global/networks/default"},
		"maintenancePolicy": {"window": {"maintenanceExclusions": {"sale": {"startTime": "2030-01-01T00:00:00Z", "endTime": "2030-01-02T00:00:00Z"}}}}`,
		`"upgradeSettings": {"strategy": "SHORT_LIVED"}, "config": {"spot": true, "reservationAffinity": {"consumeReservationType": "ANY_RESERVATION_THEN_FAIL"}}`,
	} {
		harness.Check(t, json.Unmarshal([]byte(`{"name": "odd", "status": "RUNNING", `+live+"}"), &resources[i].Live))
	}
	adoptUnchanged(t, resources)
}

// adoptUnchanged serves live resources as they are, and demands that the provider plans to import them with no change.
func adoptUnchanged(t *testing.T, resources []tfwriter.Resource) {
	module := tfwriter.NewModule(kinds.TerraformForms(), tfwriter.Options{Import: true, SkipUnsupported: true})
	served := map[string]tree.Tree{}
	for _, r := range resources {
		harness.Check(t, module.Add(r))
		served[r.ID] = r.Live
		switch pools, cluster := path.Dir(r.ID), path.Dir(path.Dir(r.ID)); {
		case r.Kind == kinds.Cluster:
			served[r.ID+"/nodePools"] = r.Live
		case r.Kind == kinds.NodePool && served[cluster] == nil:
			served[cluster], served[pools] = tree.Tree{"status": "RUNNING"}, tree.Tree{"nodePools": []any{r.Live}}
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, id, _ := strings.Cut(r.URL.Path, "/v1/")
		switch {
		case path.Base(id) == "instanceGroupManagers":
			fmt.Fprint(w, "{}")
		case served[id] == nil:
			w.WriteHeader(http.StatusNotFound)
		default:
			_ = json.NewEncoder(w).Encode(served[id])
		}
	}))
	defer server.Close()

	w := newWorkspace(t, peertools.Terraform, server.URL)
	_, _, err := module.Write(t.Context(), w.dir)
	harness.Check(t, err)
	w.init()
	// These live in Terraform's state alone, and an import leaves them unset.
	for address, difference := range w.differences("deletion_protection", "min_master_version", "resource_labels", "labels", "terraform_labels") {
		t.Errorf("%s would change: %s", address, difference)
	}
	t.Logf("adopted %d resources", strings.Count(w.module(), "\nimport {"))
}

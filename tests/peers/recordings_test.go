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

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/internal/tfwriter"
	"github.com/gkeup/gkeup/pkg/tree"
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

	module := tfwriter.NewModule(tfwriter.Options{Import: true})
	served := map[string]tree.Tree{}
	adopt := func(kind, id string, live tree.Tree) {
		served[id] = live
		must(t, module.Add(tfwriter.Resource{Kind: kind, ID: id, Managed: true, Live: live}))
	}
	for _, file := range files {
		var recording struct {
			Kind, Path string
			Read       tree.Tree
			Updates    []struct{ Read tree.Tree }
		}
		data, err := os.ReadFile(file)
		must(t, err)
		must(t, json.Unmarshal(data, &recording))
		reads := []tree.Tree{recording.Read}
		for _, update := range recording.Updates {
			reads = append(reads, update.Read)
		}
		for i, live := range reads {
			// Recordings share their names, so each read gets a project of its own.
			project := fmt.Sprintf("p%d-%s", i, strings.TrimSuffix(filepath.Base(file), ".json"))
			id := strings.Replace(recording.Path, "demo-project", project, 1)
			data, _ := json.Marshal(live)
			must(t, json.Unmarshal([]byte(strings.ReplaceAll(string(data), "demo-project", project)), &live))
			switch {
			case live == nil || i > 0 && i < len(reads)-1: // The first and the last read have most to show.
			case recording.Kind == schema.Cluster:
				served[id+"/nodePools"] = live
				adopt(schema.Cluster, id, live)
				for _, pool := range tree.List[tree.Tree](live, "nodePools") {
					adopt(schema.NodePool, id+"/nodePools/"+tree.As[string](pool, "name"), pool)
				}
			case recording.Kind == schema.NodePool:
				served[path.Dir(path.Dir(id))] = tree.Tree{"status": "RUNNING"}
				served[path.Dir(id)] = tree.Tree{"nodePools": []any{live}}
				adopt(schema.NodePool, id, live)
			case schema.Of(recording.Kind) != nil && recording.Kind != schema.ForwardingRule: // The recorded rule is a global one.
				adopt(recording.Kind, id, live)
			}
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
	must(t, err)
	w.init()
	// These live in Terraform's state alone, and an import leaves them unset.
	for address, difference := range w.differences("deletion_protection", "resource_labels", "labels", "terraform_labels") {
		t.Errorf("%s would change: %s", address, difference)
	}
	t.Logf("adopted %d resources", strings.Count(w.module(), "\nimport {"))
}

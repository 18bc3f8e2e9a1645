package engine_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/tests/harness"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

// library returns an engine on a running cloud, and the documents of a change to it.
func library(t *testing.T) (*harness.Cloud, *cloudup.Engine, []*manifest.Document) {
	cloud := running(t)
	engine := harness.Must(cloudup.Open(t.Context(), cloudup.Options{Endpoint: cloud.URL, State: cloud.State}))
	return cloud, engine, harness.Must(manifest.Parse(t.Context(), "cluster.yaml", []byte(changed)))
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}

func TestAnUnknownConflictPolicyIsRefused(t *testing.T) {
	cloud, engine, docs := library(t)
	_, err := engine.Plan(t.Context(), docs, cloudup.PlanOptions{OnConflict: "Fail"})
	wantError(t, err, `"Fail"`)
	p := harness.Must(engine.Plan(t.Context(), docs, cloudup.PlanOptions{}))
	wantError(t, engine.Apply(t.Context(), p, cloudup.ApplyOptions{OnConflict: "Fail"}), `"Fail"`)
	if writes := cloud.Writes(); len(writes) > 0 {
		t.Errorf("want no write, got %v", writes)
	}
}

func TestAPlanIsAppliedOnce(t *testing.T) {
	cloud, engine, docs := library(t)
	p := harness.Must(engine.Plan(t.Context(), docs, cloudup.PlanOptions{}))
	harness.Check(t, engine.Apply(t.Context(), p, cloudup.ApplyOptions{}))
	cloud.Apply(base) // Someone rolls the change back.
	wantError(t, engine.Apply(t.Context(), p, cloudup.ApplyOptions{}), "plan again")
	cloud.Update(base, "--detailed-exitcode").Want(0)
	cloud.Run("update", "cluster", "prod", "--detailed-exitcode").Want(0)
}

func TestOnlyDoesNotHideADamagedRecord(t *testing.T) {
	cloud := running(t)
	record := filepath.Join(cloud.State, "emulator-records", "demo-project", "us-central1", "prod", "default.json")
	harness.Check(t, os.WriteFile(record, []byte("{"), 0o600))
	cloud.Update(changed, "--only", "NodePool/general", "--yes").Want(1, "is damaged").Without("selects nothing")
}

func TestACreationThatCollidesWithSomethingElseFailsAtOnce(t *testing.T) {
	cloud := running(t)
	more := strings.Replace(base, "  httpHealthChecks:", "    - name: batch\n  httpHealthChecks:", 1)
	var attempts atomic.Int32
	// refuse answers so many creations with ALREADY_EXISTS.
	refuse := func(times int32, message string) {
		attempts.Store(0)
		cloud.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
			if r.Write() && attempts.Add(1) <= times {
				harness.Refuse(w, http.StatusConflict, "ALREADY_EXISTS", "", message)
				return
			}
			forward(w)
		})
	}
	refuse(5, "Secondary range pods already exists.")
	cloud.Update(more, "--yes").Want(1, "Secondary range pods already exists")
	if n := attempts.Load(); n != 1 {
		t.Errorf("the creation was sent %d times", n)
	}
	// A namesake that cannot be read is on its way in or out, which passes.
	refuse(2, "Already exists: "+strings.TrimPrefix(clusterPath, "/v1/")+"/nodePools/batch.")
	cloud.Apply(more)
}

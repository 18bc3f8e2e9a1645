package engine_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/tests/harness"
	"github.com/gkeup/gkeup/tests/harness/bucket"
)

// versionCounter is a bucket that counts the versions of records that it sends.
type versionCounter struct {
	bucket.Bucket
	mu   sync.Mutex
	sent int
}

func (c *versionCounter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.Bucket.ServeHTTP(w, r)
	c.mu.Lock()
	defer c.mu.Unlock()
	if strings.Contains(r.URL.Path, "-records/") && w.Header().Get("X-Goog-Generation") != "" {
		c.sent++
	}
}

func TestAnApplyDoesNotFetchEveryRecordForEveryCheck(t *testing.T) {
	t.Parallel()
	const clusters = 20
	cloud, store := harness.NewCloud(t, sandbox.Options{}), &versionCounter{}
	server := httptest.NewServer(store)
	t.Cleanup(server.Close)
	env := []string{"GKEUP_ENDPOINT=" + cloud.URL, "GKEUP_STATE=gs://team/state", "STORAGE_EMULATOR_HOST=" + server.URL}
	for _, port := range []int{80, 81} {
		var fleet strings.Builder
		for i := range clusters {
			fleet.WriteString(strings.Replace(harness.Fleet(1, 1, 1), "c0", fmt.Sprint("c", i), 1))
			fmt.Fprintf(&fleet, "  httpHealthChecks: [{name: check-%d, port: %d}]\n", i, port)
		}
		harness.Command(t, env, "update", "cluster", "--yes", "-f", harness.File(t, fleet.String())).Finish().Want(0)
	}
	store.mu.Lock()
	defer store.mu.Unlock()
	// A plan lets go of each record, and a list may overtake the answer to a write.
	if most := 10 * clusters; store.sent > most {
		t.Errorf("%d records were fetched, want at most %d", store.sent, most)
	}
}

func TestALargeZonesGroupsAreAskedForByName(t *testing.T) {
	t.Parallel()
	cloud := harness.NewCloud(t, sandbox.Options{})
	sized := strings.ReplaceAll(harness.Fleet(1, 20, 1), "initialNodeCount: 1", "nodeCount: 1")
	cloud.Apply(sized)
	cloud.Requests()
	resized := strings.ReplaceAll(sized, "nodeCount: 1", "nodeCount: 2")
	cloud.Update(resized, "--yes", "--allow-disruption").Want(0)
	byName := 0
	for _, r := range cloud.Requests() {
		if strings.HasSuffix(r.Path, "/instanceGroupManagers") && strings.Contains(r.Query, "filter=") {
			byName++
		}
	}
	if byName == 0 {
		t.Error("every read of a pool's size listed its zones whole")
	}
	cloud.Update(resized, "--detailed-exitcode").Want(0)
}

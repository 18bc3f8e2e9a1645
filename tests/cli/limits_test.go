package cli

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/tests/harness"
)

// flood writes blanks until the client hangs up.
func flood(w io.Writer) {
	blanks := strings.Repeat(" ", 1<<20)
	for {
		if _, err := io.WriteString(w, blanks); err != nil {
			return
		}
	}
}

// floodWrites gives each write an endless answer, after it has reached the sandbox if lands is set.
func floodWrites(c *harness.Cloud, lands bool) {
	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if !r.Write() {
			forward(w)
			return
		}
		if lands {
			forward(httptest.NewRecorder())
		}
		flood(w)
	})
}

func wantOneWrite(t *testing.T, c *harness.Cloud) {
	t.Helper()
	if writes := c.Writes(); len(writes) != 1 {
		t.Errorf("want one write, got %v", writes)
	}
}

func TestAnOversizedSavedPlanIsRefused(t *testing.T) {
	c := newCloud(t)
	sparse := harness.File(t, "")
	harness.Check(t, os.Truncate(sparse, 513<<20))
	files := []string{sparse}
	if runtime.GOOS != "windows" {
		files = append(files, "/dev/zero")
	}
	for _, file := range files {
		refused(t, c.Run("update", "cluster", "--plan", file, "--yes"), file, "limit of 512 MiB", "--save-plan")
	}
}

func TestAnOversizedRecordStopsTheRun(t *testing.T) {
	c := newCloud(t)
	c.Apply(prod)
	c.Writes()
	record := filepath.Join(c.State, "emulator-records", "demo-project", "us-central1-a", "prod", "default.json")
	harness.Check(t, os.Truncate(record, 33<<20))
	c.Update(manifest("prod", "prod", "api"), "--yes").Want(1, record, "limit of 32 MiB", "restore it")
	c.Run("get", "clusters").Want(1, record, "limit of 32 MiB")
	noWrites(t, c)
}

func TestAnEndlessAnswerIsRefusedAndNotAskedForAgain(t *testing.T) {
	for name, answer := range map[string]func(http.ResponseWriter){
		"plain": func(w http.ResponseWriter) { flood(w) },
		"compressed": func(w http.ResponseWriter) {
			w.Header().Set("Content-Encoding", "gzip")
			flood(harness.Must(gzip.NewWriterLevel(w, gzip.BestSpeed)))
		},
		"as a passing failure": func(w http.ResponseWriter) {
			w.WriteHeader(http.StatusServiceUnavailable)
			flood(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t)
			c.Intercept(func(w http.ResponseWriter, _ harness.Request, _ func(http.ResponseWriter)) { answer(w) })
			c.Update(prod).Want(1, "clusters.get", "clusters/prod", "limit of 32 MiB", "--endpoint")
			if requests := c.Requests(); len(requests) != 1 {
				t.Errorf("want one request, got %v", requests)
			}
		})
	}
}

func TestAnUpdateWithAnEndlessAnswerIsJudgedByARead(t *testing.T) {
	c := newCloud(t)
	c.Apply(prod)
	c.Writes()
	changed := manifest("prod", "prod", "api")
	floodWrites(c, false)
	c.Update(changed, "--yes").Want(1, "nodePools.update", "limit of 32 MiB", "may have been made")
	wantOneWrite(t, c)
	floodWrites(c, true)
	c.Apply(changed)
	wantOneWrite(t, c)
}

func TestACreationWithAnEndlessAnswerIsNotForgotten(t *testing.T) {
	c := newCloud(t)
	c.Apply(prod)
	c.Writes()
	withNetwork := prod + "  networks: [{name: extra, autoCreateSubnetworks: false}]\n"
	floodWrites(c, true)
	c.Update(withNetwork, "--yes").Want(1, "networks.insert", "may have been made")
	wantOneWrite(t, c)
	c.Intercept(nil)
	c.Apply(withNetwork)
	c.Apply(prod, "--prune")
	if c.Get("/compute/v1/projects/demo-project/global/networks/extra") != nil {
		t.Error("the network was not pruned")
	}
}

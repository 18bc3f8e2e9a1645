// Package concurrency runs the gkeup binary against other managers, other tools,
// crashes and a faulty cloud, and checks that no change is lost.
package concurrency

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

const (
	clusters    = "/v1/projects/demo-project/locations/us-central1-a/clusters"
	clusterPath = clusters + "/prod"
	poolPath    = clusterPath + "/nodePools/general"
	global      = "/compute/v1/projects/demo-project/global"
)

// manifest returns a manager's manifest of the cluster prod, with the given lines under spec.
func manifest(manager string, lines ...string) string {
	return "apiVersion: gkeup/v1alpha1\nkind: Cluster\nmetadata: {name: prod}\nspec:\n  project: demo-project\n  location: us-central1-a\n" +
		"  manager: " + manager + "\n  " + strings.Join(lines, "\n  ") + "\n"
}

// pool declares the pool general with the given fields.
func pool(fields ...string) string {
	return "nodePools: [{" + strings.Join(append([]string{"name: general", "initialNodeCount: 1"}, fields...), ", ") + "}]"
}

// labelled is a manifest with nothing but node labels, given as "a: x, b: y".
func labelled(manager, labels string) string {
	return manifest(manager, pool("config: {labels: {"+labels+"}}"))
}

func authorized(blocks string) string {
	return "controlPlaneEndpointsConfig: {ipEndpointsConfig: {authorizedNetworksConfig: {enabled: true, cidrBlocks: [" + blocks + "]}}}"
}

var cidrBlocks = []string{"controlPlaneEndpointsConfig", "ipEndpointsConfig", "authorizedNetworksConfig", "cidrBlocks"}

type cloud struct {
	*harness.Cloud
	t *testing.T
}

// start makes the test parallel, and returns a cloud to which the manifests have been applied.
func start(t *testing.T, manifests ...string) cloud {
	t.Helper()
	return startWith(t, sandbox.Options{}, manifests...)
}

func startWith(t *testing.T, o sandbox.Options, manifests ...string) cloud {
	t.Helper()
	t.Parallel()
	c := cloud{harness.NewCloud(t, o), t}
	for _, text := range manifests {
		c.Update(text, "--yes").Want(0)
	}
	c.Requests()
	return c
}

// apply returns an update with --yes that is not started yet.
func (c cloud) apply(text string, args ...string) *harness.Process {
	return c.Command(append([]string{"update", "cluster", "--yes", "-f", harness.File(c.t, text)}, args...)...)
}

func (c cloud) clean(text string) {
	c.t.Helper()
	c.Update(text, "--detailed-exitcode").Want(0, "No changes")
}

// relabel sets a node label, or removes it if value is empty, as the console would.
func (c cloud) relabel(key, value string) {
	labels := tree.Tree{}
	for k, v := range tree.As[tree.Tree](c.Get(poolPath), "config", "labels") {
		labels[k] = v
	}
	if labels[key] = value; value == "" {
		delete(labels, key)
	}
	c.Do(http.MethodPut, poolPath, tree.Tree{"labels": tree.Tree{"labels": labels}})
}

// wantLabels checks all node labels, given as "a=x b=y".
func (c cloud) wantLabels(want string) {
	c.t.Helper()
	wanted := tree.Tree{}
	for label := range strings.FieldsSeq(want) {
		key, value, _ := strings.Cut(label, "=")
		wanted[key] = value
	}
	if got := tree.As[tree.Tree](c.Get(poolPath), "config", "labels"); len(got)+len(wanted) > 0 && !tree.Equal(got, wanted) {
		c.t.Fatalf("the node labels are %v, want %v", got, wanted)
	}
}

func (c cloud) wantNoWrites() {
	c.t.Helper()
	if writes := c.Writes(); len(writes) > 0 {
		c.t.Fatalf("want no write, got %v", writes)
	}
}

// onRequest lets answer take each request that matches. It reports whether it has answered.
func (c cloud) onRequest(matches func(harness.Request) bool, answer func(w http.ResponseWriter, forward func(http.ResponseWriter)) bool) {
	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if !matches(r) || !answer(w, forward) {
			forward(w)
		}
	})
}

func (c cloud) recordFile(manager string) string {
	return filepath.Join(c.State, "emulator-records", "demo-project", "us-central1-a", "prod", manager+".json")
}

func (c cloud) record(manager string) (record state.Record) {
	c.t.Helper()
	if err := json.Unmarshal([]byte(read(c.t, c.recordFile(manager))), &record); err != nil {
		c.t.Error(err)
	}
	return record
}

// claims returns what a manager claims in the pool general.
func (c cloud) claims(manager string) map[string]state.Claim {
	if held := c.record(manager).Status.Resources[strings.TrimPrefix(poolPath, "/v1/")]; held != nil {
		return held.Claims
	}
	return nil
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Error(err)
	}
	return string(data)
}

// files returns the content of each file below a folder.
func files(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	harness.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[path] = read(t, path)
		}
		return err
	}))
	return found
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// together starts all processes and then waits for each.
func together(t *testing.T, processes ...*harness.Process) []harness.Result {
	t.Helper()
	for _, p := range processes {
		harness.Check(t, p.Start())
	}
	results := make([]harness.Result, len(processes))
	for i, p := range processes {
		results[i] = p.Finish()
	}
	return results
}

// Package cli tests the commands, their flags and their exit statuses through the binary.
package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/tests/harness"
)

const clusters = "/v1/projects/demo-project/locations/us-central1-a/clusters/"

var here = []string{"--project", "demo-project", "--location", "us-central1-a"}

// manifest is a cluster with the label env and one pool, whose nodes have the label tier.
func manifest(name, env, tier string) string {
	return fmt.Sprintf(`apiVersion: gkeup/v1alpha1
kind: Cluster
metadata: {name: %s, labels: {env: %s}}
spec:
  project: demo-project
  location: us-central1-a
  nodePools:
    - name: general
      initialNodeCount: 1
      config: {machineType: e2-small, labels: {tier: %s}}
`, name, env, tier)
}

var prod = manifest("prod", "prod", "web")

func newCloud(t *testing.T) *harness.Cloud {
	t.Parallel()
	return harness.NewCloud(t, sandbox.Options{})
}

// offline runs a command that needs no cloud.
func offline(t *testing.T, args ...string) harness.Result {
	t.Helper()
	return harness.Command(t, nil, args...).Finish()
}

func with(args []string, more ...string) []string { return append(args[:len(args):len(args)], more...) }

func words(line string, more ...string) []string { return with(strings.Fields(line), more...) }

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// decode fails unless standard output is exactly one JSON document.
func decode[T any](t *testing.T, r harness.Result) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &v); err != nil {
		t.Fatalf("%v\n%s", err, r)
	}
	return v
}

// refused checks for status 1, with the texts on standard error and nothing on standard output.
func refused(t *testing.T, r harness.Result, texts ...string) {
	t.Helper()
	if r.Want(1, texts...); r.Stdout != "" {
		t.Errorf("want nothing on standard output\n%s", r)
	}
}

func noWrites(t *testing.T, c *harness.Cloud) {
	t.Helper()
	if writes := c.Writes(); len(writes) > 0 {
		t.Errorf("want no write, got %v", writes)
	}
}

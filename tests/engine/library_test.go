package engine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/tests/harness"
)

// The example is built in a module of its own, where it can import nothing internal.
func TestExampleInAnotherModule(t *testing.T) {
	t.Parallel()
	module, dir := t.TempDir(), t.TempDir()
	run := func(name string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir = module
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	write := func(path string, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(filepath.Join(module, "main.go"), harness.Must(os.ReadFile(filepath.Join(harness.Root(), "docs/example/main.go"))))
	for _, args := range [][]string{{"mod", "init", "example.test/inventory"}, {"work", "init", ".", harness.Root()}, {"build", "-ldflags=-s -w", "."}} {
		if out, err := run("go", args...); err != nil {
			t.Fatalf("go %s: %v\n%s", args, err, out)
		}
	}
	example := func(succeeds bool, want ...string) {
		t.Helper()
		out, err := run(filepath.Join(module, "inventory"), filepath.Join(harness.Root(), "models/minimal.yaml"), dir)
		for _, text := range want {
			if (err == nil) != succeeds || !strings.Contains(out, text) {
				t.Fatalf("want %q, got %v:\n%s", text, err, out)
			}
		}
	}

	inventory := filepath.Join(dir, "demo-minimal.json")
	example(true, "Cluster demo-minimal create done", "Inventory demo-minimal create done")
	write(inventory, []byte(`{"project": "other-project"}`))
	example(false, "remove the file first")
	write(inventory, []byte(`{"project": "demo-project", "location": "nowhere"}`))
	example(true, "Inventory demo-minimal update done")
	example(true, "Cluster demo-minimal none", "Inventory demo-minimal none")
}

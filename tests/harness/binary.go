// Package harness runs the gkeup binary against a sandbox on loopback, and lets
// a test watch, hold up and answer the requests between the two.
package harness

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// Root returns the top folder of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(filepath.Dir(filepath.Dir(file)))
}

// build keeps one binary for each checkout, since linking takes longer than most tests.
var build = sync.OnceValues(func() (string, error) {
	if err := noteSources(); err != nil {
		return "", err
	}
	if binary := os.Getenv("GKEUP_BINARY"); binary != "" {
		return filepath.Abs(binary)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(Root()))
	dir := filepath.Join(cache, "gkeup", fmt.Sprintf("test-%x", sum[:6]))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+string(filepath.Separator), "./cmd/gkeup")
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return exec.LookPath(filepath.Join(dir, "gkeup"))
})

// noteSources looks at the files that gkeup is built from. go test keys its cache by
// the files that a test looks at, and would otherwise repeat the result for an older binary.
func noteSources() error {
	for _, dir := range []string{"cmd", "internal", "models", "pkg", "upup", "go.sum"} {
		err := filepath.WalkDir(filepath.Join(Root(), dir), func(path string, _ fs.DirEntry, err error) error {
			if err == nil {
				_, err = os.Stat(path)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Binary returns the path of gkeup: GKEUP_BINARY, or else one built from the checkout.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatalf("building gkeup: %v", err)
	}
	return binary
}

// Process is a gkeup that has been started.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr bytes.Buffer
}

// Result is how a gkeup ended.
type Result struct {
	Stdout, Stderr string
	// Code is -1 for a process that was killed.
	Code int
	t    testing.TB
	args []string
}

// Command returns a gkeup that is not started yet. Its environment holds an
// empty home and env alone, so it finds none of the user's credentials or records.
func Command(t testing.TB, env []string, args ...string) *Process {
	t.Helper()
	binary := Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	p := &Process{Cmd: exec.CommandContext(ctx, binary, args...), t: t}
	p.Env = append([]string{"HOME=" + t.TempDir()}, env...)
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

// Finish starts the process if that is still to do, and waits for it.
func (p *Process) Finish() Result {
	p.t.Helper()
	var err error
	if p.Process == nil {
		err = p.Start()
	}
	if err == nil {
		err = p.Wait()
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		p.t.Errorf("running gkeup: %v", err)
	}
	return Result{Stdout: p.stdout.String(), Stderr: p.stderr.String(), Code: p.ProcessState.ExitCode(), t: p.t, args: p.Args[1:]}
}

func (r Result) String() string {
	return fmt.Sprintf("gkeup %s: exit %d\n--- stdout\n%s--- stderr\n%s", strings.Join(r.args, " "), r.Code, r.Stdout, r.Stderr)
}

// Want ends the test unless the process exited with that code and printed each of the texts.
func (r Result) Want(code int, texts ...string) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit %d\n%s", code, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("want %q in the output\n%s", text, r)
		}
	}
	return r
}

// Without ends the test if the process printed any of the texts.
func (r Result) Without(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("want no %q in the output\n%s", text, r)
		}
	}
	return r
}

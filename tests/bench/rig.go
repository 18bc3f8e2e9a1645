package main

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/tests/peers/peertools"
)

const latency = 50 * time.Millisecond

// rig is one sandbox, with a folder for the tools that work on it.
type rig struct {
	dir    string
	server *httptest.Server
	// binary and env are those of gkeup. Of two values of a variable, the last counts.
	binary string
	env    []string
	// traffic is set while a run is measured, and turns the latency on. Setting up goes without.
	traffic atomic.Pointer[traffic]
	peer    *peertools.Peer
}

func withRig(ctx context.Context, operationTime time.Duration, use func(*rig) error) error {
	emulator, err := sandbox.New(ctx, sandbox.Options{OperationTime: operationTime})
	if err != nil {
		return err
	}
	defer emulator.Close()
	r := &rig{binary: os.Getenv("GKEUP_BINARY")}
	if r.dir, err = os.MkdirTemp("", "gkeup-bench-"); err != nil {
		return err
	}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// The provider's look-ups of its own identity are refused at once, and not held against it.
		if strings.Contains(request.URL.Path, "/projects/") {
			r.delayed(emulator).ServeHTTP(w, request)
		} else {
			emulator.ServeHTTP(w, request)
		}
	}))
	defer r.server.Close()
	r.env = []string{"GKEUP_ENDPOINT=" + r.server.URL, "GKEUP_STATE=state"}
	err = use(r)
	if r.peer != nil {
		r.peer.Close()
	}
	return errors.Join(err, os.RemoveAll(r.dir))
}

func (r *rig) declare(manifest string) error {
	return os.WriteFile(filepath.Join(r.dir, "cluster.yaml"), []byte(manifest), 0o600)
}

// update returns "gkeup update cluster" on what was declared.
func (r *rig) update(ctx context.Context, args ...string) command {
	return r.gkeup(ctx, append([]string{"update", "cluster", "-f", "cluster.yaml"}, args...)...)
}

func (r *rig) gkeup(ctx context.Context, args ...string) command {
	return func() *exec.Cmd {
		cmd := exec.CommandContext(ctx, r.binary, args...)
		cmd.Dir, cmd.Env = r.dir, r.env
		return cmd
	}
}

func (r *rig) terraform(ctx context.Context, args ...string) command {
	return func() *exec.Cmd { return r.peer.Command(ctx, filepath.Join(r.dir, "module"), args...) }
}

// create applies a manifest with gkeup.
func (r *rig) create(ctx context.Context, manifest string) error {
	if err := r.declare(manifest); err != nil {
		return err
	}
	return r.update(ctx, "--yes").run()
}

// export writes what was declared as a module for Terraform, with its fast polling.
func (r *rig) export(ctx context.Context) (err error) {
	if err := r.update(ctx, "--target", "terraform", "--out", "module", "--import").run(); err != nil {
		return err
	}
	if r.peer != nil {
		return nil
	}
	home, provider := filepath.Join(r.dir, "home"), "provider \"google\" {\n  poll_interval = \"250ms\"\n}\n"
	if err := errors.Join(os.Mkdir(home, 0o700), os.WriteFile(filepath.Join(r.dir, "module", "fast_override.tf"), []byte(provider), 0o600)); err != nil {
		return err
	}
	if r.peer, err = peertools.Open(ctx, peertools.Terraform, home, r.server.URL); err != nil {
		return err
	}
	return r.terraform(ctx, "init").run()
}

// adopt lets Terraform import what gkeup has created.
func (r *rig) adopt(ctx context.Context) error {
	if err := r.export(ctx); err != nil {
		return err
	}
	return r.terraform(ctx, "apply", "-auto-approve").run()
}

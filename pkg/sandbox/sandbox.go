// Package sandbox emulates the GKE, Compute and IAM REST APIs that gkeup uses.
package sandbox

import (
	"context"
	"net/http"
	"time"
)

// Options configures a Sandbox.
type Options struct {
	Dir           string
	Latency       time.Duration
	OperationTime time.Duration
	Faults        float64
	Seed          int64
}

// Sandbox is an emulated cloud.
type Sandbox struct{ http.ServeMux }

// New opens a sandbox.
func New(ctx context.Context, _ Options) (*Sandbox, error) { return &Sandbox{}, ctx.Err() }

// Close releases the sandbox.
func (*Sandbox) Close() error { return nil }

package gcp

import (
	"context"
	"sync/atomic"
)

// Permit is the rate limiter's leave for a write and for the reads that must come just before it.
type Permit struct {
	limiter *limiter
	// paid counts the requests that have been waited for and not yet sent.
	paid atomic.Int32
}

type permitKey struct{}

// Permit waits until the rate limiter has room for so many requests to a write's
// API and project. It reports whether that took any time.
func (c *Client) Permit(ctx context.Context, write Call, requests int) (p *Permit, waited bool, err error) {
	r, err := c.newRequest(Call{Method: write.Method, Name: write.Name}, writes)
	if err != nil {
		return nil, false, err
	}
	p = &Permit{limiter: r.collection.backend.limiter(r.collection.api, r.Project)}
	p.paid.Store(int32(requests))
	if waited, err = p.limiter.wait(ctx, requests); err != nil {
		return nil, false, r.fail(Permanent, err)
	}
	return p, waited, nil
}

// Use returns a context whose requests never wait for the rate limiter.
// Those beyond the permit's count are made up for by later requests.
func (p *Permit) Use(ctx context.Context) context.Context {
	return context.WithValue(ctx, permitKey{}, p)
}

// admit returns when one request may go, or with ctx's error.
func (l *limiter) admit(ctx context.Context) error {
	p, permitted := ctx.Value(permitKey{}).(*Permit)
	if !permitted {
		_, err := l.wait(ctx, 1)
		return err
	}
	if p.limiter != l || p.paid.Add(-1) < 0 {
		l.bucket.Reserve()
	}
	return ctx.Err()
}

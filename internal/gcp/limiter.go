package gcp

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/gkeup/gkeup/internal/retry"
)

const (
	leastShare = 1.0 / 16
	// Seven accepted requests make up for one refusal, so a stray 429 costs
	// next to nothing while an exhausted quota soon brings the least share.
	recovery = 1.11
	// noticeable is the shortest time that counts as a wait.
	noticeable = time.Millisecond
)

// limiter paces the requests of one project to one API. Others draw on the same
// quota, so it uses a smaller share while the server refuses requests.
type limiter struct {
	api    *API
	bucket *rate.Limiter
	// reserving lets one request at a time reserve a token. Were all to reserve at
	// once, a queue that formed at a low rate would not gain from a recovery.
	reserving chan struct{}

	mu    sync.Mutex // guards share
	share float64
}

func newLimiter(a *API) *limiter {
	return &limiter{api: a, bucket: rate.NewLimiter(rate.Limit(a.perSecond), a.burst), reserving: make(chan struct{}, 1), share: 1}
}

func (b *backend) limiter(a *API, project string) *limiter {
	l, ok := b.limiters.Load(project)
	if !ok {
		l, _ = b.limiters.LoadOrStore(project, newLimiter(a))
	}
	return l.(*limiter)
}

// wait returns when so many requests may go, or with ctx's error. It reports whether that took any time.
func (l *limiter) wait(ctx context.Context, requests int) (waited bool, err error) {
	start := time.Now()
	select {
	case l.reserving <- struct{}{}:
		defer func() { <-l.reserving }()
		err = retry.Sleep(ctx, l.bucket.ReserveN(time.Now(), requests).Delay())
		return time.Since(start) > noticeable, err
	case <-ctx.Done():
		return true, ctx.Err()
	}
}

func (l *limiter) refused()  { l.scale(0.5) }
func (l *limiter) accepted() { l.scale(recovery) }

func (l *limiter) scale(factor float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	share := min(max(l.share*factor, leastShare), 1)
	if share == l.share {
		return
	}
	l.share = share
	now := time.Now()
	l.bucket.SetBurstAt(now, int(float64(l.api.burst)*share))
	l.bucket.SetLimitAt(now, rate.Limit(l.api.perSecond*share))
}

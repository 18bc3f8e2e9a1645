package gcp

import (
	"context"
	"fmt"

	"github.com/gkeup/gkeup/internal/sizelimit"
)

// A real cluster with ten pools takes some 30 kB, and GKE lists all of a project's in one
// answer. Other calls get less, because hundreds of them are under way at once.
const (
	maxListAnswer = 256 * sizelimit.MiB
	maxAnswer     = 32 * sizelimit.MiB
)

type listingKey struct{}

// listing marks the requests of a context as those of a list.
func listing(ctx context.Context) context.Context { return context.WithValue(ctx, listingKey{}, true) }

func answerLimit(ctx context.Context) sizelimit.Limit {
	if ctx.Value(listingKey{}) != nil {
		return maxListAnswer
	}
	return maxAnswer
}

// oversized explains an answer that was too large to read. For a write it is as good as a lost one.
func (r *Request) oversized(cause *sizelimit.Error) *Error {
	failure := r.fail(Permanent, fmt.Errorf("the answer is %w", cause))
	failure.fix = "check --endpoint and the proxy settings"
	if accessOf(r.verb) == writes {
		failure.Class = Unknown
		failure.fix = "the write may have been made: " + failure.fix + ", then run the command again"
	}
	return failure
}

// writeKey is the same for a write and its repeat.
type writeKey struct{ method, name, body string }

// attemptWrite sends a write, unless it repeats one whose answer was oversized. The caller
// has had its chance to read whether that one landed, and would go on repeating it until its timeout.
func (c *Client) attemptWrite(ctx context.Context, r *Request) ([]byte, *Error) {
	key := writeKey{r.Method, r.Name, string(r.body)}
	if earlier, repeat := c.oversized.LoadAndDelete(key); repeat {
		final := *earlier.(*Error)
		final.Class = Permanent
		return nil, &final
	}
	body, failure := r.attempt(ctx)
	if failure != nil && sizelimit.Exceeded(failure) {
		c.oversized.Store(key, failure)
	}
	return body, failure
}

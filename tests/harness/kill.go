package harness

import (
	"net/http"
	"net/http/httptest"
	"sync"
)

// KillAt runs a gkeup and sends it SIGKILL at the first fatal request, which reaches
// the sandbox only if lands is set. It reports whether there was such a request; a
// run without one must succeed. A hook that is in place sees the requests, and stays.
func (c *Cloud) KillAt(p *Process, lands bool, fatal func(Request) bool) (killed bool) {
	c.t.Helper()
	c.mu.Lock()
	hook := c.hook
	c.mu.Unlock()
	var mu sync.Mutex
	c.Intercept(func(w http.ResponseWriter, r Request, forward func(http.ResponseWriter)) {
		mu.Lock()
		late, now := killed, !killed && fatal(r)
		if now {
			// The lock is kept until the request has landed, so that a rerun cannot overtake it.
			defer mu.Unlock()
			killed, w = true, httptest.NewRecorder()
			if err := p.Process.Kill(); err != nil {
				c.t.Error(err)
			}
		} else {
			mu.Unlock()
		}
		switch {
		case late, now && !lands:
		case hook != nil:
			hook(w, r, forward)
		default:
			forward(w)
		}
	})
	mu.Lock()
	err := p.Start()
	mu.Unlock()
	if err != nil {
		c.t.Fatal(err)
	}
	result := p.Finish()
	c.Intercept(hook)
	mu.Lock()
	defer mu.Unlock()
	if !killed {
		result.Want(0)
	}
	return killed
}

package main

import (
	"net/http"
	"sync"
	"time"
)

// traffic counts requests, and the longest chain of them in which each was sent after the last was answered.
// A client that is slow to send may lengthen the chain, so it is an upper bound on the round trips that a run needs.
type traffic struct {
	mu                   sync.Mutex
	requests, roundTrips int
}

// delay holds a request up for the latency.
func (t *traffic) delay() {
	t.mu.Lock()
	t.requests++
	chain := t.roundTrips + 1
	t.mu.Unlock()

	time.Sleep(latency)

	t.mu.Lock()
	t.roundTrips = max(t.roundTrips, chain)
	t.mu.Unlock()
}

func (t *traffic) counts() (requests, roundTrips int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.requests, t.roundTrips
}

// delayed adds the latency to a server while a run is measured.
func (r *rig) delayed(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if measuring := r.traffic.Load(); measuring != nil {
			measuring.delay()
		}
		server.ServeHTTP(w, request)
	})
}

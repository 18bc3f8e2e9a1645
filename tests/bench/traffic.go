package main

import (
	"net/http"
	"sync"
	"time"
)

// traffic delays and counts the requests of one run.
type traffic struct {
	// inRounds holds all answers back until the client has nothing more to ask, and then gives them at once.
	// The number of such rounds is the run's round trips, however slow the machine is.
	inRounds bool

	mu               sync.Mutex
	requests, rounds int
	// release ends the current round, when quiet fires.
	release chan struct{}
	quiet   *time.Timer
}

// quietTime is how long a client has to be silent for a round to end.
const quietTime = 500 * time.Millisecond

// delay holds a request up.
func (t *traffic) delay() {
	if release := t.arrive(); release != nil {
		<-release
	} else {
		time.Sleep(latency)
	}
}

// arrive counts a request, and returns what ends its round, if there are rounds.
func (t *traffic) arrive() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests++
	if !t.inRounds {
		return nil
	}
	if t.release == nil || !t.quiet.Stop() {
		release := make(chan struct{})
		t.release, t.quiet = release, time.AfterFunc(quietTime, func() { close(release) })
		t.rounds++
	}
	t.quiet.Reset(quietTime)
	return t.release
}

func (t *traffic) counts() (requests, rounds int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.requests, t.rounds
}

// roundTrips counts those of one run.
func (r *rig) roundTrips(c command) (int, error) {
	seen := &traffic{inRounds: true}
	r.traffic.Store(seen)
	defer r.traffic.Store(nil)
	err := c.run()
	_, rounds := seen.counts()
	return rounds, err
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

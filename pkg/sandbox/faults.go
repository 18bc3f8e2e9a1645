package sandbox

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"

	"github.com/gkeup/gkeup/pkg/sandbox/internal/gke"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/rest"
)

type fault int

const (
	none fault = iota
	unavailable
	rateLimited
	lostAnswer   // the call is carried out, and the connection closed in place of its answer
	movedEtag    // of the cluster or pool that the call names
	ownOperation // GKE starts one on the cluster or pool that the call names
	confusing    // see rest.Call.Unlucky
)

// faults draws a seeded sequence: the same requests in the same order meet the same faults.
type faults struct {
	rate float64

	mu     sync.Mutex
	random *rand.Rand
}

func newFaults(rate float64, seed int64) *faults {
	return &faults{rate: rate, random: rand.New(rand.NewPCG(uint64(seed), 0))}
}

// next returns the fault, among those that suit the call, that it meets.
func (f *faults) next(api api, c *rest.Call) fault {
	if f.rate == 0 || api == controlAPI {
		return none
	}
	choices := []fault{unavailable, rateLimited}
	if c.Method != http.MethodGet {
		choices = append(choices, lostAnswer)
	}
	if api == gkeAPI && slices.Contains(c.Path[:len(c.Path)-1], "clusters") {
		choices = append(choices, movedEtag, ownOperation)
	}
	if api == accountsAPI || api == computeAPI && slices.Contains(c.Path, "wait") {
		choices = append(choices, confusing)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.random.Float64() >= f.rate {
		return none
	}
	return choices[f.random.IntN(len(choices))]
}

// refusal returns the error of a fault that stops a call before it does anything.
func (f fault) refusal(api api) error {
	const quota = "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'."
	switch {
	case f == unavailable:
		return rest.Unavailable.Errorf("The service is currently unavailable.")
	case f == rateLimited && api == computeAPI:
		return rest.Kind{Code: http.StatusForbidden, Reason: rest.Exhausted.Reason}.Errorf(quota)
	case f == rateLimited:
		return rest.Exhausted.Errorf(quota)
	}
	return nil
}

// disturb carries out a fault that changes what the call finds.
func (f fault) disturb(c *rest.Call) {
	c.Unlucky = f == confusing
	if f == movedEtag || f == ownOperation {
		gke.Disturb(c, f == ownOperation)
	}
}

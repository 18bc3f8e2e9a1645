package simulation

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/gkeup/gkeup/internal/safeguard"
)

// searches gives, for each safeguard, the features that put it to work and the violation that it prevents.
var searches = map[safeguard.Name]struct {
	features []feature
	expected category
}{
	safeguard.Ownership:   {[]feature{rules, noClusters, coldStart, takenNames}, notOurs},
	safeguard.Identity:    {[]feature{nats, noClusters, outsideEdits, throttling}, entryDeleted},
	safeguard.Claims:      {[]feature{rules, noClusters, throttling, overlaps, reverts}, claimed},
	safeguard.Users:       {[]feature{accounts, noClusters, outsideUsers, throttling}, accountInUse},
	safeguard.Protection:  {[]feature{protection, teardowns, overlaps, throttling}, protectedDeleted},
	safeguard.Takeover:    {[]feature{poolChanges, failures, throttling}, prunedUnhealthy},
	safeguard.Readable:    {[]feature{accounts, noClusters, forbiddenList}, usersUnknown},
	safeguard.RebuildData: {[]feature{rules, noClusters, outsideEdits, kills}, entryNotRestored},
	safeguard.Lease:       {[]feature{nats, noClusters, sharing}, entryLost},
}

// TestEachSafeguardIsNeeded shows that the simulation would notice if a safeguard went missing.
func TestEachSafeguardIsNeeded(t *testing.T) {
	const seeds = 1000
	for _, name := range safeguard.All {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			search, found := searches[name]
			if !found {
				t.Fatal("no search is defined for it")
			}
			for seed := 1; seed <= seeds; seed++ {
				s := newScenario(seed)
				s.circumstances, s.tearDown = nil, false
				s.managers, s.clusters, s.turns = 1, 1, 8
				s.latency, s.operationTime = longestDelay, 2*time.Second
				s = s.with(search.features...)
				s.context = func(ctx context.Context) context.Context { return safeguard.Without(ctx, name) }
				if slices.Contains(play(t, s).violations, search.expected) {
					t.Logf("%s at seed %d", search.expected, seed)
					return
				}
			}
			t.Errorf("%d seeds showed no violation of the category %s", seeds, search.expected)
		})
	}
}

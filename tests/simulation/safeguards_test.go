package simulation

import (
	"context"
	"slices"
	"testing"

	"github.com/gkeup/gkeup/internal/safeguard"
)

// searches gives, for each safeguard, the features that put it to work and the violation that it prevents.
var searches = map[safeguard.Name]struct {
	features []feature
	expected category
}{
	safeguard.Ownership:   {[]feature{rules, takenNames, savedPlans, overlaps, reverts}, notOurs},
	safeguard.Identity:    {[]feature{nats, outsideEdits, throttling}, entryDeleted},
	safeguard.Claims:      {[]feature{rules, sharing, throttling, overlaps, reverts}, claimed},
	safeguard.Users:       {[]feature{accounts, outsideUsers, throttling}, accountInUse},
	safeguard.Protection:  {[]feature{protection, sharing, teardowns, otherStore, savedPlans, throttling}, protectedDeleted},
	safeguard.Takeover:    {[]feature{poolChanges, failures, throttling}, prunedUnhealthy},
	safeguard.Readable:    {[]feature{accounts, forbiddenList}, usersUnknown},
	safeguard.RebuildData: {[]feature{rules, outsideEdits, kills}, entryNotRestored},
	safeguard.Lease:       {[]feature{nats, sharing}, entryLost},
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
				s := newScenario(seed).with(search.features...)
				s.tearDown = false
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

package claims

import (
	"context"
	"fmt"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// PassOn gives what a manager created, the resource and its entries, to managers who still declare
// them, so that the last one to let go removes them. The manager's own record is not changed.
func (v *Records) PassOn(ctx context.Context, id string, held *state.Resource) error {
	// A pool is the own of everyone who has applied it, and its entries are never marked as found in place.
	if cloudapi.InCluster(held.Kind) {
		return nil
	}
	added := map[string]bool{}
	for path, claim := range held.Claims {
		if !claim.Adopted && (diff.IsEntry(kinds.Fields(held.Kind), path) || cloudapi.Attachment(held.Kind)) {
			added[path] = true
		}
	}
	whole := held.Created || held.Rebuild != nil
	if !whole && len(added) == 0 {
		return nil
	}
	// A manager of this run that lets go too may inherit. It passes on in its own turn.
	l, err := v.cache.all()
	if err != nil {
		return fmt.Errorf("reading the other managers' claims: %w", err)
	}
	holders, err := v.holders(l.stored(id), id)
	if err != nil {
		return err
	}
	taken := false
	for _, holder := range holders {
		if (taken || !whole) && !claimsAny(holder.Resource, added) {
			continue
		}
		var heir *state.Resource
		_, err := v.cache.others.UpdateStatus(ctx, holder.Key, func(status *state.Status) error {
			if heir = status.Resources[id]; heir != nil {
				inherit(heir, held, added, !taken)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("passing it on to manager %s: %w", holder.Who(v.key), err)
		}
		if heir != nil {
			taken = true
			for path := range heir.Claims {
				delete(added, path)
			}
		}
	}
	return nil
}

func claimsAny(held *state.Resource, paths map[string]bool) bool {
	for path := range held.Claims {
		if paths[path] {
			return true
		}
	}
	return false
}

func inherit(heir, from *state.Resource, entries map[string]bool, whole bool) {
	for path, claim := range heir.Claims {
		if entries[path] {
			claim.Adopted = false
			heir.Claims[path] = claim
		}
	}
	if !whole {
		return
	}
	if from.Created {
		heir.Created, heir.ServerID = true, from.ServerID
	}
	if heir.Rebuild == nil {
		heir.Rebuild = from.Rebuild
	}
}

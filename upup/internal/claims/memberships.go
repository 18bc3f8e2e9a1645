package claims

import (
	"slices"

	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// Membership is a manager's claim that a pool of the cluster is in a target pool.
type Membership struct {
	// ID is that of the attachment, and TargetPool that of its owner.
	ID, TargetPool string
	Manager        string
	Own            bool
}

// Memberships returns the claims on a pool's place in target pools: this manager's as
// they are stored, and the others' as the run will leave them.
func (v *Records) Memberships(pool string) (found []Membership, err error) {
	if v == nil {
		return nil, nil
	}
	own, err := v.own()
	if err != nil {
		return nil, err
	}
	siblings, err := v.siblings()
	others := v.cache.run.Project(siblings.records, v.clusterKey())
	others = slices.DeleteFunc(slices.Clone(others), func(record *state.Record) bool { return record.Metadata.Key == v.key })
	entry := tree.Path{{Key: "nodePools"}}.Entry(pool).String()
	for _, record := range append(others, own) {
		for id, held := range record.Status.Resources {
			if _, claimed := held.Claims[entry]; claimed && cloudapi.HoldsPools(held.Kind) {
				found = append(found, Membership{ID: id, TargetPool: cloudapi.Owner(held.Kind, id), Manager: record.Metadata.Manager, Own: record == own})
			}
		}
	}
	return found, err
}

// Package protection plans and checks deletionProtection. That is in two places: in a manager's stored
// spec and, if the cluster is Sync for that manager, in a label on the cluster. Either refuses a deletion.
package protection

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/internal/standin"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/gate"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
	"github.com/gkeup/gkeup/upup/internal/plans"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
)

// Plan completes the plan of a cluster, whose task has so far only compared a declared true with the label.
func Plan(m *gkemodel.Model, records *claims.Records, planned plans.Index) error {
	r := planned[m.Cluster.ID]
	if r == nil || r.Error != "" || r.Action == plan.Create {
		return nil
	}
	stored, err := records.Protects()
	if err != nil {
		return err
	}
	held, err := records.Held(r.ID)
	if err != nil {
		return err
	}
	wanted, labels := m.Document.DeletionProtection, m.Cluster.Lifecycle == fi.LifecycleSync
	claimed := claimsLabel(held)
	change := plan.Change{Path: kinds.DeletionProtection, Before: !wanted, After: wanted}
	switch {
	case labels && wanted && stored && !claimed:
		deferLabel(r)
	case labels && wanted:
	case labels && r.Observed[kinds.DeletionProtection] == true && (stored || claimed || declaresUnprotected(m.Document)):
		who, err := records.Claimant(r.Kind, r.ID, kinds.DeletionProtection)
		switch {
		case err != nil:
			return err
		case who == "":
			return addLabelStep(r, change)
		case stored:
			r.Action, r.Changes = plan.Update, append(r.Changes, change)
			r.Notes = append(r.Notes, "it stays protected by manager "+who)
		}
	case stored != wanted:
		r.Action, r.Changes = plan.Update, append(r.Changes, change)
		r.Notes = append(r.Notes, "deletionProtection changes in this manager's record only")
	}
	if i := slices.IndexFunc(r.Changes, isProtection); i >= 0 && r.Changes[i].Before == nil {
		r.Changes[i].Before = false
	}
	return nil
}

func isProtection(change plan.Change) bool { return change.Path == kinds.DeletionProtection }

func claimsLabel(held *state.Resource) bool {
	if held == nil {
		return false
	}
	_, claimed := held.Claims[kinds.DeletionProtection]
	return claimed
}

// declaresUnprotected tells false from an absent key, which leaves someone else's label alone.
func declaresUnprotected(doc *manifest.Document) bool {
	return tree.Get(doc.Tree, "spec", kinds.DeletionProtection) == false
}

// deferLabel takes the label out of the plan of a cluster that its record protects already. To its user nothing changes.
func deferLabel(r *plan.Resource) {
	if !slices.ContainsFunc(r.Changes, isProtection) {
		return
	}
	r.Changes = slices.DeleteFunc(r.Changes, isProtection)
	r.Steps = slices.DeleteFunc(r.Steps, func(step plan.Step) bool { return slices.Contains(step.Paths, kinds.DeletionProtection) })
	r.Notes = append(r.Notes, "only its record protects it so far; the next apply adds the label "+kinds.ProtectionLabel)
	if len(r.Changes) == 0 {
		r.Action = plan.None
	}
}

// addLabelStep adds a change of the label to the plan of an observed cluster.
func addLabelStep(r *plan.Resource, change plan.Change) error {
	requests, err := kinds.Routes(r.Kind).Update(r.ID, r.Observed, []plan.Change{change}, route.Context{})
	if err != nil {
		return err
	}
	r.Action, r.Changes, r.Steps = plan.Update, append(r.Changes, change), slices.Insert(r.Steps, 0, requests[0].Step)
	return nil
}

// AddDeferredLabel gives an apply the label that its plan left out. The status is that of the manager's record.
func AddDeferredLabel(ctx context.Context, api *cloudapi.API, m *gkemodel.Model, planned plans.Index, status state.Status) error {
	r := planned[m.Cluster.ID]
	if r == nil || r.Leftover || m.Cluster.Settings[kinds.DeletionProtection] != true {
		return nil
	}
	if slices.ContainsFunc(r.Changes, isProtection) || claimsLabel(status.Resources[r.ID]) {
		return nil
	}
	live, err := api.Get(ctx, r.Kind, r.ID)
	if live == nil || live[kinds.DeletionProtection] == true {
		return err
	}
	if r.Observed == nil {
		r.Observed = live
	}
	return addLabelStep(r, plan.Change{Path: kinds.DeletionProtection, Before: false, After: true})
}

// CheckTeardown returns an error if anyone has said that a cluster, which may be nil, is not to be deleted.
func CheckTeardown(m *gkemodel.Model, records *claims.Records, cluster tree.Tree) error {
	if lifecycle := m.Cluster.Lifecycle; lifecycle != fi.LifecycleSync {
		return fmt.Errorf("refused: the cluster's lifecycle is %s, so it is not this manager's to delete; to remove what is, drop it from the manifest and update with --prune", lifecycle)
	}
	managers, err := records.Protectors()
	if reason := gate.Protection(m.Document.DeletionProtection, managers, cluster); reason != nil {
		return fmt.Errorf("refused: %w", reason)
	}
	if err != nil {
		return err
	}
	return records.CheckClusterUnderstood()
}

// CheckLastPool refuses to prune the pools without which a protected cluster would have none.
func CheckLastPool(ctx context.Context, api *cloudapi.API, m *gkemodel.Model, records *claims.Records, c *plan.Cluster) error {
	var pruned []*plan.Resource
	for _, r := range c.Resources {
		switch {
		case !cloudapi.IsPool(r.Kind):
		case r.Action == plan.Delete:
			pruned = append(pruned, r)
		case r.Action == plan.Create, r.Action == plan.Replace:
			return nil
		}
	}
	if pruned == nil {
		return nil
	}
	cluster, err := api.Cluster(ctx, m.Cluster.ID)
	if err != nil {
		return err
	}
	managers, err := records.Protectors()
	if err != nil {
		return err
	}
	// The cluster's own changes come before any pruning.
	if own := plans.IndexOf(c)[m.Cluster.ID]; own != nil {
		managers = slices.DeleteFunc(managers, func(manager string) bool { return manager == c.Manager })
		cluster = diff.Apply(kinds.Fields(own.Kind), cluster, reconcile.Written(own))
	}
	reason := gate.Protection(m.Document.DeletionProtection, managers, cluster)
	if reason == nil {
		return nil
	}
	var going []string
	for _, r := range pruned {
		going = append(append(going, r.Name), standin.Names(r.Name)...)
	}
	for _, r := range pruned {
		plans.Fail(r, gate.LastPool(reason, cluster, going...))
	}
	return nil
}

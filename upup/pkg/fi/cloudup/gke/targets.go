package gke

import (
	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/gate"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
)

// The targets are opaque: each takes the fields of its internal type, and none of its methods.
type (
	// PlanTarget makes a task read, compare and write nothing.
	PlanTarget reconcile.Planner
	// APITarget makes a task change the cloud, through its RenderGCE.
	APITarget reconcile.Applier
	// TerraformTarget makes a task describe itself, through its RenderTerraform.
	TerraformTarget reconcile.Exporter
)

var _ = []fi.CloudupTarget{(*PlanTarget)(nil), (*APITarget)(nil), (*TerraformTarget)(nil)}

// NewAPITarget returns a target for kops's own executor. Under it each task
// plans and applies in one go, with the consent given here. There is no record,
// so only null and exclusive remove entries.
func NewAPITarget(cloud *Cloud, allow ...plan.Consent) *APITarget {
	api := (*cloudapi.API)(cloud)
	terms := reconcile.Terms{Client: api.Client(), Gate: &gate.Gate{API: api}, Shared: &reconcile.Shared{}, Allow: allow}
	return (*APITarget)(reconcile.NewApplier(nil, terms))
}

// DefaultCheckExisting is true.
func (*PlanTarget) DefaultCheckExisting() bool { return true }

// Finish has nothing left to do.
func (*PlanTarget) Finish(map[string]fi.CloudupTask) error { return nil }

// DefaultCheckExisting is true.
func (*APITarget) DefaultCheckExisting() bool { return true }

// Finish has nothing left to do.
func (*APITarget) Finish(map[string]fi.CloudupTask) error { return nil }

// DefaultCheckExisting reports whether the module adopts what exists.
func (t *TerraformTarget) DefaultCheckExisting() bool {
	return (*reconcile.Exporter)(t).Importing() != nil
}

// Finish has nothing left to do: the module is written once all clusters are in it.
func (*TerraformTarget) Finish(map[string]fi.CloudupTask) error { return nil }

package gke

import (
	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/gate"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/internal/target"
)

// The targets are opaque.
type (
	// PlanTarget makes a task read, compare and write nothing.
	PlanTarget struct{ planner }
	// APITarget makes a task change the cloud, through its RenderGCE.
	APITarget struct{ applier }
	// TerraformTarget makes a task describe itself, through its RenderTerraform.
	TerraformTarget struct{ exporter }
)

type (
	planner  = target.Holder[*reconcile.Planner]
	applier  = target.Holder[*reconcile.Applier]
	exporter = target.Holder[*reconcile.Exporter]
)

var _ = []fi.CloudupTarget{(*PlanTarget)(nil), (*APITarget)(nil), (*TerraformTarget)(nil)}

// NewAPITarget returns a target for kops's own executor. Under it each task
// plans and applies in one go, with the consent given here. There is no record,
// so only null and exclusive remove entries.
func NewAPITarget(cloud *Cloud, allow ...plan.Consent) *APITarget {
	api := target.API(cloud)
	env := reconcile.Environment{Client: api.Client(), Gate: &gate.Gate{API: api}, Shared: &reconcile.Shared{}, Allow: allow}
	return target.New[APITarget](reconcile.NewApplier(nil, env))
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
	return target.Exporter(t).Importing() != nil
}

// Finish has nothing left to do: the module is written once all clusters are in it.
func (*TerraformTarget) Finish(map[string]fi.CloudupTask) error { return nil }

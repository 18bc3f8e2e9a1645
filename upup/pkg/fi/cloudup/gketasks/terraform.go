package gketasks

import (
	"github.com/gkeup/gkeup/internal/tfwriter"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/internal/target"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// terraformOf turns the arguments of RenderTerraform into a part of a module.
func terraformOf[T any, P delta.Task[T]](a, e, changes P) tfwriter.Resource {
	base := e.Base()
	resource := tfwriter.Resource{
		Kind: base.Kind, ID: base.ID, Settings: base.Settings, Managed: reconcile.Writes(base.Lifecycle),
		Live: settingsOf(a), Changes: changes.Base().Changes(),
	}
	for _, task := range e.GetDependencies(nil) {
		if dependency, ok := task.(delta.Declared); ok {
			resource.After = append(resource.After, dependency.Base().ID)
		}
	}
	return resource
}

func addTerraform(t *gke.TerraformTarget, resource tfwriter.Resource) error {
	return target.Exporter(t).Module().Add(resource)
}

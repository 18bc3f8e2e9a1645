// Package gketasks holds one kops task for each kind of resource. Each has
// Find, Run, CheckChanges, RenderGCE and RenderTerraform; what they have in
// common stands in this file, and what is irregular about a field stands in tables.
//
// The tasks need a *gke.Cloud. cloudup.Tasks builds them from a manifest.
package gketasks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/internal/tfwriter"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// driven is a task that says how its resource is read and written.
type driven[T any] interface {
	delta.Task[T]
	hasDriver
}

// hasDriver stands apart because the check for unused code does not see into a generic interface.
type hasDriver interface {
	driver(api *cloudapi.API) reconcile.Driver
}

// apiOf returns the context's API. Every task reaches Find before anything else, and find checks the type.
func apiOf(c *fi.CloudupContext) *cloudapi.API {
	cloud, _ := c.T.Cloud.(*gke.Cloud)
	return (*cloudapi.API)(cloud)
}

// find is the usual Find.
func find[T any, P driven[T]](c *fi.CloudupContext, e P) (*T, error) {
	api := apiOf(c)
	if api == nil {
		return nil, fmt.Errorf("the context's cloud is a %T; give it the result of gke.NewCloud", c.T.Cloud)
	}
	live, err := e.driver(api).Read(c.Context())
	if err != nil {
		return nil, err
	}
	return delta.Found(e, live), nil
}

// standardDriver serves a resource that has calls of its own to get, create and update it.
func standardDriver(api *cloudapi.API, r *delta.Resource) reconcile.Driver {
	return reconcile.Driver{
		Read:   func(ctx context.Context) (tree.Tree, error) { return api.Get(ctx, r.Kind, r.ID) },
		Create: func(context.Context) (route.Request, error) { return route.Create(r.Kind, r.ID, r.Settings, nil) },
		Update: func(_ context.Context, live tree.Tree, changes []plan.Change) ([]route.Request, error) {
			return route.Update(r.Kind, r.ID, live, changes, route.Context{})
		},
	}
}

// settingsOf returns the settings of a task that may be nil.
func settingsOf[T any, P delta.Task[T]](task P) tree.Tree {
	if task == nil {
		return nil
	}
	return task.Base().Settings
}

func subjectOf(r *delta.Resource) reconcile.Subject {
	return reconcile.Subject{Kind: r.Kind, ID: r.ID, Lifecycle: r.Lifecycle, Settings: r.Settings, Exclusive: r.Exclusive}
}

// jobOf turns the arguments of RenderGCE into a job. Its observation is a,
// which is how the first write comes to carry the guard that Find saw.
func jobOf[T any, P driven[T]](c *fi.CloudupContext, a, e, changes P) reconcile.Job {
	return reconcile.Job{
		Subject: subjectOf(e.Base()), Driver: e.driver(apiOf(c)),
		Observed: settingsOf(a), Changes: changes.Base().Changes(),
	}
}

// run carries out a job as its plan says.
func run(c *fi.CloudupContext, t *gke.APITarget, job reconcile.Job) error {
	ctx, applier := c.Context(), (*reconcile.Applier)(t)
	planned := applier.Planned()
	switch {
	case planned.Action == plan.Delete && !cloudapi.Attachment(job.Kind):
		return applier.Delete(ctx, job)
	case planned.Action == plan.Replace:
		return recreate(ctx, apiOf(c), applier, job)
	}
	live, err := applier.Converge(ctx, job)
	if err == nil && !planned.Leftover {
		planned.Unhealthy = cloudapi.Unhealthy(live)
	}
	return err
}

// describe lists the steps of a creation, an update or a deletion.
func describe(ctx context.Context, driver reconcile.Driver, r *plan.Resource) error {
	switch {
	case r.Action == plan.None:
		return nil
	case r.Observed == nil:
		request, err := driver.Create(ctx)
		if err == nil {
			addSteps(r, request)
		}
		return err
	case r.Action == plan.Delete && !cloudapi.Attachment(r.Kind):
		addSteps(r, route.Delete(r.Kind, r.ID))
		return nil
	}
	requests, err := driver.Update(ctx, r.Observed, r.Changes)
	addSteps(r, requests...)
	return err
}

func addSteps(r *plan.Resource, requests ...route.Request) {
	for _, request := range requests {
		r.Steps = append(r.Steps, request.Step)
		need(r, route.Needs(request.Step))
	}
}

func need(r *plan.Resource, consent plan.Consent) {
	if consent != "" && !slices.Contains(r.Needs, consent) {
		r.Needs = append(r.Needs, consent)
	}
}

// createOnly returns the test for a change that only a new resource can have.
func createOnly(kind string, live tree.Tree) func(plan.Change) bool {
	return func(change plan.Change) bool { return route.CreateOnly(kind, live, change) }
}

// markReplacement marks the changes that no update can make, and reports whether there are any.
func markReplacement(r *plan.Resource) (forced bool) {
	if r.Observed == nil || r.Leftover {
		return false
	}
	for i, change := range r.Changes {
		if route.CreateOnly(r.Kind, r.Observed, change) {
			r.Changes[i].ForcesReplace, forced = true, true
		}
	}
	return forced
}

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
	return (*reconcile.Exporter)(t).Module().Add(resource)
}

// awaitsAccount returns the test for a refusal that comes of IAM's delay: it
// misses an account that this run makes sure of. Any other account is mistyped.
func awaitsAccount(dependencies []fi.CloudupTask) func(error) bool {
	return func(err error) bool {
		return gcp.MissingServiceAccount(err) && slices.ContainsFunc(dependencies, func(task fi.CloudupTask) bool {
			account, ok := task.(*ServiceAccount)
			return ok && reconcile.Writes(account.Lifecycle) &&
				(strings.Contains(err.Error(), account.email()) || !strings.Contains(err.Error(), "@"))
		})
	}
}

// entryOf returns the entry of a set of strings that a change adds or removes.
func entryOf(change plan.Change) string {
	if added, ok := change.After.(string); ok {
		return added
	}
	removed, _ := change.Before.(string)
	return removed
}

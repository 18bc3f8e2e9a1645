package gketasks

import (
	"context"
	"slices"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
)

// checkRoutes refuses the changes that neither an update nor a replacement can make.
func checkRoutes[T any, P delta.Task[T]](a, changes P) error {
	if a == nil {
		return nil
	}
	live, all := a.Base(), changes.Base().Changes()
	if slices.ContainsFunc(all, createOnly(live.Kind, live.Settings)) {
		return nil
	}
	_, err := route.Update(live.Kind, live.ID, live.Settings, all, route.Context{})
	return err
}

// describeCompute is describe for a kind that is replaced by deleting it first.
func describeCompute[T any, P driven[T]](c *fi.CloudupContext, e P, r *plan.Resource) error {
	ctx, driver := c.Context(), e.driver(apiOf(c))
	if markReplacement(r) {
		r.Action = plan.Replace
		need(r, plan.AllowReplace)
		addSteps(r, route.Delete(r.Kind, r.ID))
	} else if r.Action != plan.Create {
		return describe(ctx, driver, r)
	}
	request, err := driver.Create(ctx)
	if err != nil {
		return err
	}
	addSteps(r, request)
	// What the insert leaves out, such as labels, follows it.
	rest, _ := diff.Compare(r.Kind, request.Call.Body, e.Base().Settings, diff.Options{})
	requests, err := driver.Update(ctx, request.Call.Body, rest)
	addSteps(r, requests...)
	return err
}

// recreate deletes a resource and makes it again as it was, plus the job's changes.
func recreate(ctx context.Context, applier *reconcile.Applier, job reconcile.Job) error {
	live, err := job.Read(ctx)
	if err != nil {
		return err
	}
	if live != nil {
		if job.Changes, err = applier.Judge(job, live); err != nil {
			return err
		}
		job.Observed = live
		if !slices.ContainsFunc(job.Changes, createOnly(job.Kind, live)) {
			_, err := applier.Converge(ctx, job) // Another run has replaced it.
			return err
		}
		if err := applier.Delete(ctx, job); err != nil {
			return err
		}
	}
	settings := diff.Blueprint(job.Kind, diff.Apply(job.Kind, job.Observed, job.Changes))
	if job.Kind == schema.Address && job.Settings["address"] == nil {
		tree.Delete(settings, "address") // It was the server's choice, and went back to the server.
	}
	job.Create = func(context.Context) (route.Request, error) { return route.Create(job.Kind, job.ID, settings, nil) }
	job.Settings, job.Observed = settings, nil
	_, err = applier.Converge(ctx, job)
	return err
}

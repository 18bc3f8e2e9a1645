package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// Admit returns an error if a resource's plan needs consent that was not given.
func Admit(r *plan.Resource, allow []plan.Consent) error {
	var refusals []string
	for _, consent := range r.Needs {
		if !slices.Contains(allow, consent) {
			refusals = append(refusals, fmt.Sprintf("%s; add --%s to go ahead", harm(r, consent), consent))
		}
	}
	if refusals == nil {
		return nil
	}
	return fmt.Errorf("refused: %s", strings.Join(refusals, "; and "))
}

// harm says what a consent is needed for, by field.
func harm(r *plan.Resource, consent plan.Consent) string {
	switch consent {
	case plan.Prune:
		if !r.Leftover {
			return "its stand-in would be removed"
		}
		return "it left the manifest and would be removed"
	case plan.AllowReplace:
		if fields := Forcing(r); fields != "" {
			return fields + " can be set only at creation, so it would be replaced"
		}
		if r.Action != plan.Replace {
			return "a pool would be replaced by one of another name"
		}
		return "it would be replaced"
	}
	var parts []string
	for _, step := range r.Steps {
		if route.Needs(step) == consent {
			parts = append(parts, describeStep(step))
		}
	}
	return strings.Join(parts, ", and ")
}

// Forcing lists the fields that make a plan replace its resource.
func Forcing(r *plan.Resource) string {
	var paths []string
	for _, change := range r.Changes {
		if change.ForcesReplace {
			paths = append(paths, change.Path)
		}
	}
	return strings.Join(paths, ", ")
}

func describeStep(step plan.Step) string {
	return "changing " + strings.Join(step.Paths, ", ") + " " + step.Detail
}

// Written returns the changes of a plan that go to the cloud. A change of protection may be the record's alone.
func Written(r *plan.Resource) []plan.Change {
	marks := func(step plan.Step) bool { return slices.Contains(step.Paths, kinds.DeletionProtection) }
	if !cloudapi.IsCluster(r.Kind) || r.Action == plan.Create || slices.ContainsFunc(r.Steps, marks) {
		return r.Changes
	}
	return slices.DeleteFunc(slices.Clone(r.Changes), func(change plan.Change) bool { return change.Path == kinds.DeletionProtection })
}

// RecordOnly reports whether a plan is an update that writes nothing to the cloud.
func RecordOnly(r *plan.Resource) bool { return r.Action == plan.Update && len(Written(r)) == 0 }

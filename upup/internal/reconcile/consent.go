package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/pkg/plan"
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
		return "it left the manifest and would be removed"
	case plan.AllowReplace:
		if fields := Forcing(r); fields != "" {
			return fields + " can be set only at creation, so it would be replaced"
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

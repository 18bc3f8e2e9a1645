package gkemodel

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// Selection holds the KIND/NAME arguments of --only. If it is empty, it selects everything.
type Selection []string

// Has reports whether a resource is selected. Its ID may stand for its name, which selects one of two namesakes.
func (s Selection) Has(kind, name, id string) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(only string) bool {
		named, wanted, _ := strings.Cut(only, "/")
		return (wanted == name || wanted == id || cloudapi.Attachment(kind) && wanted == cloudapi.Owner(kind, id)) && Covers(named, kind)
	})
}

// Narrow makes the tasks that are not selected do nothing.
func (s Selection) Narrow(m *Model) {
	for _, task := range m.Tasks {
		if base := task.Base(); !s.Has(base.Kind, base.Name, base.ID) {
			base.Lifecycle = fi.LifecycleIgnore
		}
	}
}

// Check returns an error for an argument that selects none of the resources.
func (s Selection) Check(resources []*plan.Resource) error {
	for _, only := range s {
		if !slices.ContainsFunc(resources, func(r *plan.Resource) bool { return Selection{only}.Has(r.Kind, r.Name, r.ID) }) {
			return fmt.Errorf("--only %q selects nothing; write KIND/NAME as the plan shows it, such as NodePool/general", only)
		}
	}
	return nil
}

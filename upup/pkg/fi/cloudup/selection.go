package cloudup

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
)

// selection holds the KIND/NAME arguments of --only. If it is empty, it selects everything.
type selection []string

func (s selection) has(kind, name string) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(only string) bool {
		named, wanted, _ := strings.Cut(only, "/")
		return wanted == name && gkemodel.Covers(named, kind)
	})
}

// narrow makes the tasks that are not selected do nothing.
func (s selection) narrow(m *gkemodel.Model) {
	for _, task := range m.Tasks {
		if base := task.Base(); !s.has(base.Kind, base.Name) {
			base.Lifecycle = fi.LifecycleIgnore
		}
	}
}

// check returns an error for an argument that selects none of the resources.
func (s selection) check(resources []*plan.Resource) error {
	for _, only := range s {
		if !slices.ContainsFunc(resources, func(r *plan.Resource) bool { return selection{only}.has(r.Kind, r.Name) }) {
			return fmt.Errorf("--only %q selects nothing; write KIND/NAME as the plan shows it, such as NodePool/general", only)
		}
	}
	return nil
}

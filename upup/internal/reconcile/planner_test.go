package reconcile

import (
	"testing"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

func TestTheLifecycleDecidesWhatADifferenceMeans(t *testing.T) {
	same, other := tree.Tree{"mtu": 1500.0}, tree.Tree{"mtu": 1460.0}
	for _, tc := range []struct {
		lifecycle    fi.Lifecycle
		live         tree.Tree
		action       plan.Action
		fails, warns bool
	}{
		{fi.LifecycleSync, nil, plan.Create, false, false},
		{fi.LifecycleSync, other, plan.Update, false, false},
		{fi.LifecycleSync, same, plan.None, false, false},
		{fi.LifecycleExistsAndValidates, nil, plan.None, true, false},
		{fi.LifecycleExistsAndValidates, other, plan.None, true, false},
		{fi.LifecycleExistsAndValidates, same, plan.None, false, false},
		{fi.LifecycleExistsAndWarnIfChanges, other, plan.None, false, true},
	} {
		r := NewResource(kinds.Network, "vpc", "projects/p/global/networks/vpc")
		_, err := NewPlanner(r, Policy{}).Plan(t.Context(), Subject{Kind: r.Kind, ID: r.ID, Lifecycle: tc.lifecycle, Settings: same}, tc.live)
		if r.Action != tc.action || (err != nil) != tc.fails || (r.Warnings != nil) != tc.warns {
			t.Errorf("%+v: got %s, error %v and warnings %q", tc, r.Action, err, r.Warnings)
		}
	}
}

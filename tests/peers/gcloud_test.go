package peers_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/tests/peers/peertools"
)

func TestGcloudChangesShowAsDrift(t *testing.T) {
	t.Parallel()
	manifest := preamble + `
  cluster: {resourceLabels: {team: platform}}
  nodePools: [{name: general, config: {machineType: e2-standard-4, labels: {tier: web}}}]
`
	c := newCloud(t)
	c.Apply(manifest)
	w := newWorkspace(t, peertools.Gcloud, c.URL)

	const pool = " --cluster prod --location us-central1-a"
	for _, step := range []struct{ command, want string }{
		{"clusters list", "RUNNING"},
		{"clusters describe prod --location us-central1-a", "team: platform"},
		{"node-pools list" + pool, "e2-standard-4"},
		{"node-pools describe general" + pool, "tier: web"},
		{"clusters update prod --location us-central1-a --update-labels team=data", ""},
		{"node-pools update general --node-labels tier=api" + pool, ""},
	} {
		if out := w.run(strings.Fields("--project demo-project container " + step.command)...); !strings.Contains(string(out), step.want) {
			t.Errorf("gcloud container %s printed no %q:\n%s", step.command, step.want, out)
		}
	}

	var changes []plan.Change
	for _, resource := range c.Plan(manifest).Resources {
		changes = append(changes, resource.Changes...)
	}
	want := []plan.Change{
		{Path: "resourceLabels.team", Before: "data", After: "platform", Drift: true},
		{Path: "config.labels.tier", Before: "api", After: "web", Drift: true},
	}
	if difference := cmp.Diff(want, changes); difference != "" {
		t.Errorf("the plan's changes (-want +got):\n%s", difference)
	}
	if text := c.Update(manifest).Stdout; strings.Count(text, "outside gkeup") < len(want) {
		t.Errorf("the plan does not mark both changes as made outside gkeup:\n%s", text)
	}
	c.Apply(manifest)
}

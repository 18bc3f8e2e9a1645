package peers_test

import (
	"testing"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/tfwriter"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
	"github.com/gkeup/gkeup/tests/peers/peertools"
)

func TestTheProviderCreatesChangesAndDestroysATopic(t *testing.T) {
	t.Parallel()
	const id = "projects/demo-project/topics/events"
	cloud := harness.NewCloud(t, sandbox.Options{})
	w := newWorkspace(t, peertools.Terraform, cloud.URL)
	for _, settings := range []tree.Tree{
		{"labels": tree.Tree{"team": "a"}, "messageRetentionDuration": "600s"},
		{"labels": tree.Tree{"tier": "b"}, "messageStoragePolicy": tree.Tree{"allowedPersistenceRegions": tree.ListOf("us-central1")}},
		{"messageStoragePolicy": tree.Tree{"allowedPersistenceRegions": tree.ListOf("us-east1")},
			"ingestionDataSourceSettings": tree.Tree{"cloudStorage": tree.Tree{"bucket": "b", "avroFormat": tree.Tree{}}}},
	} {
		module := tfwriter.NewModule(kinds.TerraformForms(), tfwriter.Options{})
		harness.Check(t, module.Add(tfwriter.Resource{Kind: kinds.Topic, ID: id, Managed: true, Settings: settings}))
		_, _, err := module.Write(t.Context(), w.dir)
		harness.Check(t, err)
		w.init()
		w.run("apply", "-auto-approve", "-no-color")
		want := tree.Clone(settings)
		want["name"] = id
		if changes := diff.Between(kinds.Fields(kinds.Topic), want, cloud.Get("/v1/"+id)); len(changes) > 0 {
			t.Fatalf("after Terraform the topic differs by %v", changes)
		}
	}
	w.run("destroy", "-auto-approve", "-no-color")
	if cloud.Get("/v1/"+id) != nil {
		t.Error("the topic is still there")
	}
}

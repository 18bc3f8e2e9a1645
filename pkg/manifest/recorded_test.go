package manifest_test

import (
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/recorded"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/tree"
)

// The checks must not be stricter than the service: whatever it has returned can be declared.
func TestRecordedSettingsAreAccepted(t *testing.T) {
	for kind, key := range map[string]string{
		schema.Cluster: "cluster", schema.NodePool: "nodePools", schema.Network: "networks", schema.Subnetwork: "subnetworks",
		schema.Router: "routers", schema.Address: "addresses", schema.ForwardingRule: "forwardingRules",
	} {
		for _, r := range recorded.Load(t, kind) {
			for _, read := range r.Reads() {
				document, settings := parse(t, cluster("a")).Tree, diff.Writable(kind, read)
				if _, rest, ok := strings.Cut(r.Path, "/locations/"); ok {
					tree.Set(document, strings.Split(rest, "/")[0], "spec", "location")
				}
				tree.Set(document, []any{settings}, "spec", key)
				if kind == schema.Cluster {
					delete(settings, "name")
					tree.Set(document, settings, "spec", key)
				}
				if _, err := manifest.FromTree(r.Path, document); err != nil {
					t.Error(err)
				}
			}
		}
	}
}

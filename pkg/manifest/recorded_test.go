package manifest_test

import (
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/recorded"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/tree"
)

// The checks must not be stricter than the service: whatever it has returned can be declared.
func TestRecordedSettingsAreAccepted(t *testing.T) {
	for kind, key := range map[string]string{
		kinds.Cluster: "cluster", kinds.NodePool: "nodePools", kinds.Network: "networks", kinds.Subnetwork: "subnetworks",
		kinds.Router: "routers", kinds.Address: "addresses", kinds.ForwardingRule: "forwardingRules",
	} {
		for _, r := range recorded.Load(t, kind) {
			for _, read := range r.Reads() {
				document, settings := parse(t, cluster("a")).Tree, diff.Writable(kinds.Fields(kind), read)
				if _, rest, ok := strings.Cut(r.Path, "/locations/"); ok {
					tree.Set(document, strings.Split(rest, "/")[0], "spec", "location")
				}
				tree.Set(document, []any{settings}, "spec", key)
				if kind == kinds.Cluster {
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

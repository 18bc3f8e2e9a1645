package infra_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/recorded"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

// TestRecordedResourcesPlanEmpty serves each reading as it was recorded, to a manifest of all that had been sent until then.
func TestRecordedResourcesPlanEmpty(t *testing.T) {
	t.Parallel()
	lists := map[string]string{
		kinds.Network: "networks", kinds.Subnetwork: "subnetworks", kinds.Router: "routers", kinds.Address: "addresses",
		kinds.ForwardingRule: "forwardingRules", kinds.ServiceAccount: "serviceAccounts",
	}
	for _, r := range recorded.Load(t, kinds.Network, kinds.Subnetwork, kinds.Router, kinds.Address, kinds.ForwardingRule, kinds.ServiceAccount) {
		t.Run(r.Name, func(t *testing.T) {
			c, entry := start(t), tree.Clone(r.Create)
			entry["name"], _, _ = strings.Cut(path.Base(r.Path), "@")
			delete(entry, "region")
			switch segments := strings.Split(r.Path, "/"); {
			case segments[2] == "regions":
				entry["region"] = segments[3]
			case r.Kind == kinds.Address:
				entry["region"] = "global"
			}
			// gkeup's forwarding rules are regional, so the recorded global one is served by its name alone.
			suffix := "/" + lists[r.Kind] + "/" + path.Base(r.Path)
			check := func(read tree.Tree) {
				c.Intercept(func(w http.ResponseWriter, request harness.Request, forward func(http.ResponseWriter)) {
					if !strings.HasSuffix(request.Path, suffix) {
						forward(w)
					} else if err := json.NewEncoder(w).Encode(read); err != nil {
						t.Error(err)
					}
				})
				declared := tree.Clone(entry)
				if read["labels"] == nil {
					delete(declared, "labels") // Compute drops those of an insert, and the next write sets them.
				}
				manifest, _ := json.Marshal([]any{declared}) // A tree holds nothing but JSON.
				c.Update(around("recorded", lists[r.Kind]+": "+string(manifest)), "--detailed-exitcode").Want(0, "No changes")
			}
			check(r.Read)
			for _, update := range r.Updates {
				sent := tree.Clone(update.Body)
				if account := tree.As[tree.Tree](sent, "serviceAccount"); account != nil {
					sent = account
				}
				recorded.Filter(kinds.Fields(r.Kind), sent)
				for _, nat := range tree.List[tree.Tree](sent, "nats") {
					if nat["natIpAllocateOption"] == "USE_SHARED_RANGES" {
						delete(nat, "natIpAllocateOption") // The API has no such value. Compute drops it, and a manifest refuses it.
					}
				}
				delete(sent, "etag")
				delete(sent, "labelFingerprint")
				if maps.Copy(entry, sent); update.Read != nil {
					check(update.Read)
				}
			}
		})
	}
}

package gke_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/recorded"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func TestTheImportOfEveryRecordedReadingPlansEmpty(t *testing.T) {
	t.Parallel()
	for _, r := range recordings(t) {
		for i, read := range r.Reads() {
			t.Run(fmt.Sprint(r.Name, " ", i), func(t *testing.T) {
				t.Parallel()
				c := r.replay(t, read, read)
				project, location, name := r.place()
				imported := c.Run("import", "cluster", name, "--project", project, "--location", location).Want(0)
				for _, pool := range tree.List[tree.Tree](r.cluster(read), "nodePools") {
					imported.Want(0, "- name: "+tree.As[string](pool, "name"))
				}
				c.unchanged(imported.Stdout).Without("warning", "note", "kept")
			})
		}
	}
}

// notAsCreated gives the fields in which a recorded cluster truly differs from its create request, with the reason.
var notAsCreated = map[string]struct{ path, reason string }{
	"cluster-addon":                  {"addonsConfig.gcePersistentDiskCsiDriverConfig.enabled", "GKE ignores false at creation"},
	"cluster-basic":                  {podRange, maskedRange},
	"cluster-databaseencryption":     {podRange, maskedRange},
	"cluster-databaseencryption-all": {podRange, maskedRange},
}

const (
	podRange    = "ipAllocationPolicy.clusterIpv4CidrBlock"
	maskedRange = "the recorder put a /14 in place of the /20 that the pools still show"
)

func TestAManifestMadeFromEveryRecordedCreationPlansEmpty(t *testing.T) {
	t.Parallel()
	for _, r := range recordings(t) {
		t.Run(r.Name, func(t *testing.T) {
			t.Parallel()
			cluster, pool := tree.Tree{}, r.Create
			if r.Kind == kinds.Cluster {
				cluster = maps.Clone(r.Create)
				pool = tree.Tree{"name": "default-pool", "config": cluster["nodeConfig"], "initialNodeCount": cluster["initialNodeCount"]}
				for _, field := range []string{"name", "nodeConfig", "initialNodeCount"} {
					delete(cluster, field)
				}
			}
			c, text := r.replay(t, r.Reads()[0], nil), r.manifest(t, cluster, pool)
			if exception, listed := notAsCreated[r.Name]; listed {
				if result := c.Update(text, "--detailed-exitcode"); result.Code == 0 || !strings.Contains(result.Stdout, exception.path) {
					t.Errorf("want a difference in %s, since %s\n%s", exception.path, exception.reason, result)
				}
				tree.Delete(cluster, strings.Split(exception.path, ".")...)
				text = r.manifest(t, cluster, pool)
			}
			c.unchanged(text)
		})
	}
}

// asksFor gives the setting that each field of a recorded update asks for: a pool's if it starts with "pool.".
var asksFor = map[string]string{
	"desiredAdditionalIpRangesConfig.additionalIpRangesConfigs": "ipAllocationPolicy.additionalIpRangesConfigs",

	"desiredAddonsConfig":                  "addonsConfig",
	"desiredClusterAutoscaling":            "autoscaling",
	"desiredControlPlaneEndpointsConfig":   "controlPlaneEndpointsConfig",
	"desiredDatabaseEncryption":            "databaseEncryption",
	"desiredDefaultEnablePrivateNodes":     "networkConfig.defaultEnablePrivateNodes",
	"desiredLoggingService":                "loggingService",
	"desiredMonitoringService":             "monitoringService",
	"desiredNodePoolAutoConfigNetworkTags": "nodePoolAutoConfig.networkTags",
	"maintenancePolicy.window":             "maintenancePolicy.window",
	"resourceLabels":                       "resourceLabels",
	"desiredNodePoolAutoscaling":           "pool.autoscaling",
	"containerdConfig":                     "pool.config.containerdConfig",
	"kubeletConfig":                        "pool.config.kubeletConfig",
	"linuxNodeConfig":                      "pool.config.linuxNodeConfig",
	"nodeCount":                            "pool.nodeCount",
	"taints.taints":                        "pool.config.taints",
}

// notReplayed gives the recorded updates, by file and index, for which gkeup makes no call, with the reason.
var notReplayed = map[string]string{
	"cluster-additionaliprangesconfigs 0": "no reading came before it",
	"cluster-autoscaling 0":               "it repeats the creation's settings",
	"cluster-maintenancepolicy 0":         "it repeats the creation's settings",
}

// The service's real reading after each call is also what gkeup checks its value against, and plans on again.
func TestAManifestThatAsksWhatARecordedUpdateDidMakesTheSameCall(t *testing.T) {
	t.Parallel()
	for _, r := range recordings(t) {
		before := r.Read
		for i, update := range r.Updates {
			// Where another write came first, a later reading shows both.
			var after tree.Tree
			for _, later := range slices.Backward(r.Updates[i:]) {
				if later.Read != nil {
					after = later.Read
				}
			}
			if name, from := fmt.Sprint(r.Name, " ", i), before; from == nil && notReplayed[name] == "" {
				t.Errorf("%s has no reading before it, and is not listed", name)
			} else if from != nil {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					c := r.replay(t, from, after)
					c.Apply(r.asking(t, update), disrupt)
					if notReplayed[name] != "" {
						c.wantCalls()
					} else {
						c.wantCalls(call(harness.Request{Method: update.Method, Path: update.Path, Body: encode(t, update.Body)}))
					}
				})
			}
			if update.Read != nil {
				before = update.Read
			}
		}
	}
}

// asking returns the manifest that declares what an update sent.
func (r recording) asking(t *testing.T, update recorded.Update) string {
	t.Helper()
	body := update.Body
	if wrapped := tree.As[tree.Tree](body, "update"); wrapped != nil {
		body = wrapped
	}
	cluster := tree.Tree{}
	for field, setting := range asksFor {
		if value := at(body, field); value != nil {
			tree.Set(cluster, value, strings.Split(setting, ".")...)
		}
	}
	pool := tree.As[tree.Tree](cluster, "pool")
	if delete(cluster, "pool"); pool != nil {
		if pool["name"] = path.Base(r.Path); r.Kind == kinds.Cluster {
			pool["name"] = path.Base(update.Path)
		}
	}
	return r.manifest(t, cluster, pool)
}

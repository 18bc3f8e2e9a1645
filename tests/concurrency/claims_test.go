package concurrency

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func TestEmptyFalseAndZeroAreOnTheWire(t *testing.T) {
	c := start(t, manifest("team",
		"cluster: {resourceLabels: {a: b}, verticalPodAutoscaling: {enabled: true}, "+authorized("{cidrBlock: 192.0.2.0/24}")+"}",
		pool("autoscaling: {enabled: true, minNodeCount: 1, maxNodeCount: 3}",
			"config: {labels: {a: b}, tags: [web], taints: [{key: team, value: ml, effect: NO_SCHEDULE}]}"),
		"httpHealthChecks: [{name: web, description: old}]"))
	c.Apply(manifest("team",
		"cluster: {resourceLabels: {}, verticalPodAutoscaling: {enabled: false}, "+authorized("")+"}",
		pool("autoscaling: {enabled: true, minNodeCount: 0, maxNodeCount: 3}", "config: {labels: {}, tags: [], taints: []}"),
		`httpHealthChecks: [{name: web, description: ""}]`))
	var sent string
	for _, write := range c.Writes() {
		sent += string(write.Body) + "\n"
	}
	for _, want := range []string{
		`"labels":{"labels":{}}`, `"tags":{"tags":[]}`, `"taints":{"taints":[]}`, `"resourceLabels":{}`, `"cidrBlocks":[]`,
		`"desiredVerticalPodAutoscaling":{"enabled":false}`, `"minNodeCount":0`, `"description":""`,
	} {
		if !strings.Contains(sent, want) {
			t.Errorf("no request holds %s:\n%s", want, sent)
		}
	}
}

func TestADeletedLineRemovesAnEntryAndLeavesAFlag(t *testing.T) {
	c := start(t, manifest("team", "cluster: {verticalPodAutoscaling: {enabled: true}}", pool("config: {taints: [{key: team, value: ml, effect: NO_SCHEDULE}]}")))
	bare := manifest("team", pool())
	c.Update(bare).Want(0, `- config.taints["team:NO_SCHEDULE"]`, "verticalPodAutoscaling.enabled left the manifest and stays true", "set it to false")
	c.Apply(bare)
	same(t, "taints", len(tree.As[[]any](c.Get(poolPath), "config", "taints")), 0)
	same(t, "the flag", tree.As[bool](c.Get(clusterPath), "verticalPodAutoscaling", "enabled"), true)
	c.Update(bare).Want(0).Without("verticalPodAutoscaling")
}

func TestSomeoneElsesNetworkIsKeptUnlessExclusive(t *testing.T) {
	office := authorized("{displayName: office, cidrBlock: 192.0.2.0/24}")
	shared := manifest("team", "cluster: {"+office+"}", pool())
	c := start(t, shared)
	c.Do(http.MethodPut, clusterPath, `{"update": {"desiredControlPlaneEndpointsConfig": {"ipEndpointsConfig": {"authorizedNetworksConfig":
		{"enabled": true, "cidrBlocks": [{"displayName": "office", "cidrBlock": "192.0.2.0/24"}, {"cidrBlock": "198.51.100.7/32"}]}}}}}`)
	c.Apply(shared).Want(0, "kept, set by others", "198.51.100.7/32")
	c.wantNoWrites()

	path := strings.Join(cidrBlocks, ".")
	c.Apply(manifest("team", "cluster: {exclusive: ["+path+"], "+office+"}", pool())).Want(0, "- "+path+`["198.51.100.7/32"]`)
	same(t, "networks", tree.As[[]any](c.Get(clusterPath), cidrBlocks...), []any{tree.Tree{"displayName": "office", "cidrBlock": "192.0.2.0/24"}})
}

func TestNullAndExclusiveRemoveWhatNobodyClaims(t *testing.T) {
	c := start(t, labelled("team", "a: x"), labelled("other", "theirs: x"))
	c.relabel("stray", "x")
	c.relabel("spare", "x")
	c.Apply(labelled("team", "a: x, stray: null"))
	c.wantLabels("a=x theirs=x spare=x")

	exclusive := manifest("team", pool("exclusive: [config.labels]", "config: {labels: {a: x}}"))
	c.Requests()
	c.Update(exclusive, "--yes").Want(3, "config.labels.theirs is claimed by manager")
	c.Update(labelled("team", "a: x, theirs: null"), "--yes").Want(3, "config.labels.theirs is claimed by manager")
	c.wantNoWrites()

	c.relabel("theirs", "console") // Their claim no longer covers it.
	c.Apply(exclusive)
	c.wantLabels("a=x")
}

func TestADroppedEntryGoesOnlyWhileItIsOursAlone(t *testing.T) {
	c := start(t, labelled("team", "mine: x, shared: x, edited: x"), labelled("other", "shared: x"))
	c.relabel("edited", "console")
	c.Apply(labelled("team", "")).Want(0, "manager other claims it too", "no longer the one that this manager set")
	c.wantLabels("shared=x edited=console")
	same(t, "claims", len(c.claims("team")), 0)

	c.Apply(labelled("other", ""))
	c.wantLabels("edited=console")
}

func TestARecordOfAnotherClusterProtectsAnEntry(t *testing.T) {
	ranges := func(list string) string {
		return "subnetworks: [{name: default, secondaryIpRanges: [" + list + "]}]"
	}
	const extra = "{rangeName: extra, ipCidrRange: 172.30.0.0/20}"
	ofDev := func(text string) string { return strings.Replace(text, "name: prod", "name: dev", 1) }
	c := start(t, manifest("team", pool(), ranges(extra)), ofDev(manifest("team", pool(), ranges(extra))))
	c.Apply(manifest("team", pool(), ranges(""))).Want(0, "team of cluster dev claims it too")
	c.wantNoWrites()
	c.Apply(ofDev(manifest("team", pool(), ranges("")))).Want(0, `- secondaryIpRanges["extra"]`)
}

func TestAClaimedValueIsDefendedOnlyWhileItIsLive(t *testing.T) {
	c := start(t, labelled("owner", "k: theirs"))
	ours := labelled("team", "k: ours")
	c.Update(ours).Want(3, "is claimed by manager", "owner")
	c.relabel("k", "console")
	c.Apply(ours)

	c.Update(labelled("owner", "k: theirs"), "--yes").Want(3)
	c.Apply(labelled("owner", "k: theirs"), "--on-conflict", "overwrite")
	c.wantLabels("k=theirs")
}

func TestAClaimThatIsMadeWhileWeWaitIsRespected(t *testing.T) {
	for name, test := range map[string]struct {
		labels string
		code   int
		text   string
	}{
		"removal": {"", 0, "manager other claims it too"},
		"change":  {"k: new", 3, "is claimed by manager"},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, labelled("team", "k: x"))
			// The other manager finds its value in place, so it writes nothing to the cloud and moves no etag.
			var refused atomic.Bool
			c.onRequest(harness.Request.Write, func(w http.ResponseWriter, _ func(http.ResponseWriter)) bool {
				if refused.Swap(true) {
					return false
				}
				c.apply(labelled("other", "k: x")).Finish()
				harness.Refuse(w, http.StatusBadRequest, "FAILED_PRECONDITION", "", "Cluster is running incompatible operation operation-1.")
				return true
			})
			c.Update(labelled("team", test.labels), "--yes", "-o", "json").Want(test.code, test.text)
			c.wantLabels("k=x")
			c.clean(labelled("other", "k: x"))
		})
	}
}

func TestDriftIsMarkedOnlyOnWhatWeSet(t *testing.T) {
	c := start(t, labelled("team", "edited: x, removed: x, moved: x"))
	c.relabel("edited", "console")
	c.relabel("removed", "")
	next := labelled("team", "edited: x, removed: x, moved: z, added: x")
	drift := map[string]bool{}
	for _, r := range c.Plan(next).Resources {
		for _, change := range r.Changes {
			drift[strings.TrimPrefix(change.Path, "config.labels.")] = change.Drift
		}
	}
	same(t, "drift", drift, map[string]bool{"edited": true, "removed": true, "moved": false, "added": false})
	c.Apply(next).Want(0, "changed outside gkeup")
}

func TestAClaimComesBeforeItsWriteAndGoesAfterItsRemoval(t *testing.T) {
	c := start(t, labelled("team", "changed: old, dropped: x"))
	during := make(chan state.Record, 1)
	c.BeforeWrite("/general", func() { during <- c.record("team") })
	c.Apply(labelled("team", "changed: new, added: x"))
	status := (<-during).Status
	same(t, "claims at the write", status.Resources[strings.TrimPrefix(poolPath, "/v1/")].Claims, map[string]state.Claim{
		"config.labels.changed": {Value: "old", Pending: []any{"new"}},
		"config.labels.added":   {Pending: []any{"x"}},
		"config.labels.dropped": {Value: "x", Pending: []any{nil}},
	})
	same(t, "the operation at the write", status.LastOperation.State, state.Running)
	same(t, "claims at the end", c.claims("team"), map[string]state.Claim{"config.labels.changed": {Value: "new"}, "config.labels.added": {Value: "x"}})
}

func TestAnotherLifecycleInTheManifestReleasesClaims(t *testing.T) {
	for _, lifecycle := range []string{"Ignore", "ExistsAndValidates", "ExistsAndWarnIfChanges", "WarnIfInsufficientAccess"} {
		t.Run(lifecycle, func(t *testing.T) {
			c := start(t, labelled("team", "k: x"))
			c.Apply(manifest("team", pool("lifecycle: "+lifecycle)))
			c.Apply(manifest("team"), "--prune")
			c.Apply(labelled("team", ""))
			c.wantLabels("k=x")
		})
	}
}

func TestNarrowingARunLeavesOtherClaims(t *testing.T) {
	for _, flag := range []string{"--only=Cluster/prod", "--lifecycle-overrides=NodePool=Ignore", "--lifecycle-overrides=NodePool=ExistsAndWarnIfChanges"} {
		t.Run(flag, func(t *testing.T) {
			c := start(t, labelled("team", "k: x"))
			c.Update(labelled("team", ""), "--yes", flag).Want(0)
			c.Update(manifest("team"), "--yes", "--prune", flag).Want(0)
			c.wantLabels("k=x")
			c.Apply(labelled("team", ""))
			c.wantLabels("")
		})
	}
}

func TestAManagerWhoseRecordIsLostRemovesNothing(t *testing.T) {
	c := start(t, manifest("team", "nodePools: [{name: general, config: {labels: {a: x}}}, {name: extra}]", "httpHealthChecks: [{name: web}]"))
	harness.Check(t, os.Remove(c.recordFile("team")))
	c.Apply(labelled("team", "b: x"), "--prune")
	c.wantLabels("a=x b=x")
	same(t, "writes", len(c.Writes()), 1)
}

func TestRecordsOfAnEarlierClusterClaimNothing(t *testing.T) {
	c := start(t, manifest("team", "nodePools: [{name: general, config: {labels: {a: x}}}, {name: extra}]"), labelled("other", "b: x"))
	c.Do(http.MethodDelete, clusterPath, nil)
	c.Do(http.MethodPost, clusters, `{"cluster": {"name": "prod", "nodePools": [{"name": "general", "config": {"labels": {"a": "x", "b": "x"}}}, {"name": "extra"}]}}`)
	c.Apply(labelled("team", "b: ours"), "--prune")
	c.wantLabels("a=x b=ours")
	if c.Get(clusterPath+"/nodePools/extra") == nil {
		t.Error("a pool of the new cluster was pruned")
	}
	same(t, "cluster id", c.record("team").Status.ClusterID, tree.As[string](c.Get(clusterPath), "id"))
}

package concurrency

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func TestOnConflict(t *testing.T) {
	for _, test := range []struct {
		policy, key string
		code        int
		labels      string
	}{
		{"merge", "other", 0, "k=new more=x other=console"},
		{"merge", "k", 3, "k=console"},
		{"fail", "other", 3, "k=old other=console"},
		{"fail", "k", 3, "k=console"},
		{"overwrite", "other", 0, "k=new more=x other=console"},
		{"overwrite", "k", 0, "k=new more=x"},
	} {
		t.Run(test.policy+" with a change of "+test.key, func(t *testing.T) {
			c := start(t, labelled("team", "k: old"))
			c.BeforeWrite("/general", func() { c.relabel(test.key, "console") })
			next := labelled("team", "k: new, more: x")
			c.Update(next, "--yes", "--on-conflict", test.policy).Want(test.code)
			c.wantLabels(test.labels)
			c.Apply(next)
		})
	}
}

func TestAnEtagThatMovedAloneIsNoConflict(t *testing.T) {
	c := start(t, labelled("team", "k: old"))
	c.BeforeWrite("/general", func() { c.relabel("k", "brief"); c.relabel("k", "old") })
	c.Apply(labelled("team", "k: new"), "--on-conflict", "fail")
	same(t, "attempts", len(c.Writes()), 2)
}

func TestAChangeThatSomeoneElseMadeForUsIsDone(t *testing.T) {
	c := start(t, labelled("team", "k: old"))
	c.BeforeWrite("/general", func() { c.relabel("k", "new") })
	c.Apply(labelled("team", "k: new"))
	same(t, "attempts", len(c.Writes()), 1)
}

func TestAnUnguardedCallIsBuiltFromAReadJustBeforeIt(t *testing.T) {
	const (
		path = "/compute/v1/projects/demo-project/regions/us-central1/routers/out"
		nat  = `{"name": "%s", "natIpAllocateOption": "AUTO_ONLY", "sourceSubnetworkIpRangesToNat": "LIST_OF_SUBNETWORKS",
			"subnetworks": [{"name": "projects/demo-project/regions/us-central1/subnetworks/%[1]s", "sourceIpRangesToNat": ["ALL_IP_RANGES"]}]}`
	)
	router := func(nats string) string {
		return manifest("team", pool(), "routers: [{name: out, network: default, nats: ["+strings.Join(strings.Fields(nats), " ")+"]}]",
			"subnetworks: [{name: ours, network: default, ipCidrRange: 172.30.0.0/24}, {name: theirs, network: default, ipCidrRange: 172.30.1.0/24}]")
	}
	c := start(t, router(""))
	var planned atomic.Bool
	c.onRequest(func(r harness.Request) bool { return r.Path == path }, func(w http.ResponseWriter, forward func(http.ResponseWriter)) bool {
		forward(w)
		if !planned.Swap(true) {
			c.Do(http.MethodPatch, path, `{"nats": [`+fmt.Sprintf(nat, "theirs")+`]}`)
		}
		return true
	})
	c.Apply(router(fmt.Sprintf(nat, "ours"))).Want(0, "guard: none")
	same(t, "NATs", len(tree.As[[]any](c.Get(path), "nats")), 2)
}

func TestAPoolIsReadAfterTheClusterEtagThatGuardsItsAutoscaling(t *testing.T) {
	c := start(t, manifest("team", pool("autoscaling: {enabled: true, minNodeCount: 1, maxNodeCount: 3}")))
	var most atomic.Int32
	most.Store(3)
	c.onRequest(func(r harness.Request) bool { return r.Path == clusterPath && !r.Write() }, func(http.ResponseWriter, func(http.ResponseWriter)) bool {
		if live := c.Get(poolPath); most.Load() < 9 && tree.As[float64](live, "autoscaling", "minNodeCount") == 1 {
			c.Do(http.MethodPost, poolPath+":setAutoscaling", fmt.Sprintf(`{"autoscaling": {"enabled": true, "minNodeCount": 1, "maxNodeCount": %d}}`, most.Add(1)))
		}
		return false
	})
	c.Apply(manifest("team", pool("autoscaling: {minNodeCount: 2}")))
	same(t, "the console's maximum", tree.As[float64](c.Get(poolPath), "autoscaling", "maxNodeCount"), float64(most.Load()))
}

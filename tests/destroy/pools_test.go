package destroy_test

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

// This file holds what the tests do to node pools as other clients, and what they check of them.

const (
	pools        = prod + "/nodePools"
	theirTraffic = regional + "/targetPools/theirs"
	standInLabel = "gkeup-stand-in-for"
)

func (c cloud) pool(name string) tree.Tree { return c.Get(pools + "/" + name) }

func (c cloud) wantPools(want ...string) {
	c.t.Helper()
	same(c.t, "the pools", c.names(prod, "nodePools"), want)
}

func groupsOf(pool tree.Tree) (paths []string) {
	for _, link := range tree.List[string](pool, "instanceGroupUrls") {
		paths = append(paths, link[strings.Index(link, "/compute/v1/"):])
	}
	return paths
}

// scale plays the autoscaler.
func (c cloud) scale(name string, perZone int) {
	for _, group := range groupsOf(c.pool(name)) {
		c.Do(http.MethodPost, fmt.Sprintf("%s/resize?size=%d", group, perZone), nil)
	}
}

// label adds a node label and keeps the others.
func (c cloud) label(name, key string) {
	pool := c.pool(name)
	tree.Set(pool, "yes", "config", "labels", key)
	c.Do(http.MethodPut, pools+"/"+name, tree.Tree{"labels": tree.Tree{"labels": tree.Get(pool, "config", "labels")}})
}

func (c cloud) sendTraffic(name string) {
	for _, group := range groupsOf(c.pool(name)) {
		body := tree.Tree{"targetPools": []any{c.Get(theirTraffic)["selfLink"]}, "fingerprint": c.Get(group)["fingerprint"]}
		c.Do(http.MethodPost, group+"/setTargetPools", body)
	}
}

// putToUse does to a pool what the autoscaler and other teams do: it scales it, labels it and sends it traffic.
func (c cloud) putToUse(name string, perZone int) {
	c.scale(name, perZone)
	c.label(name, "theirs")
	c.Do(http.MethodPost, path.Dir(theirTraffic), `{"name": "theirs"}`)
	c.sendTraffic(name)
}

// serves reports whether a pool is up, with all that putToUse gives.
func (c cloud) serves(pool tree.Tree, perZone int) bool {
	up := pool["status"] == "RUNNING" || pool["status"] == "RECONCILING"
	if !up || tree.Get(pool, "config", "labels", "theirs") != "yes" {
		return false
	}
	for _, path := range groupsOf(pool) {
		group := c.Get(path)
		tooSmall := int(tree.As[float64](group, "targetSize")) < perZone
		if tooSmall || !slices.Contains(tree.As[[]any](group, "targetPools"), c.Get(theirTraffic)["selfLink"]) {
			return false
		}
	}
	return len(groupsOf(pool)) == 3
}

// wantOnlyPool ends the test unless the cluster has just that pool, which serves and is no stand-in.
func (c cloud) wantOnlyPool(name string, perZone int) {
	c.t.Helper()
	c.wantPools(name)
	pool := c.pool(name)
	if !c.serves(pool, perZone) {
		c.t.Fatalf("%s lacks the nodes, the label or the traffic: %v", name, pool)
	}
	same(c.t, "the label of a stand-in", tree.Get(pool, "config", "labels", standInLabel), nil)
}

func deletesPool(r harness.Request) bool {
	return r.Method == http.MethodDelete && path.Dir(r.Path) == pools
}

func respectsBudgets(pool tree.Tree) bool {
	return tree.As[bool](pool, "nodeDrainConfig", "respectPdbDuringNodePoolDeletion")
}

// watchDeletions returns a hook that fails the test if a pool's deletion leaves no other pool serving, or ignores disruption budgets.
func (c cloud) watchDeletions(perZone int) harness.Hook {
	var oneAtATime sync.Mutex
	return func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if deletesPool(r) {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			c.checkDeletion(path.Base(r.Path), perZone)
		}
		forward(w)
	}
}

func (c cloud) checkDeletion(name string, perZone int) {
	if pool := c.pool(name); pool["status"] == "RUNNING" && !respectsBudgets(pool) {
		c.t.Errorf("%s is deleted with no regard for disruption budgets", name)
	}
	for _, other := range tree.List[tree.Tree](c.Get(prod), "nodePools") {
		if other["name"] != name && c.serves(other, perZone) {
			return
		}
	}
	c.t.Errorf("%s is deleted while no other pool serves with %d nodes a zone", name, perZone)
}

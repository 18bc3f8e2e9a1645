// Package gke_test runs the gkeup binary on clusters and node pools: what it
// takes for a difference, what it refuses, and the calls that it makes, in order.
package gke_test

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

const (
	projectID   = "projects/demo-project"
	clusterID   = projectID + "/locations/us-central1/clusters/prod"
	clusterPath = "/v1/" + clusterID

	disrupt = "--allow-disruption"
	replace = "--allow-replace"
)

// manifest returns the manifest of the regional cluster prod, which has three zones, with these lines of its spec.
func manifest(spec ...string) string {
	return "apiVersion: gkeup/v1alpha1\nkind: Cluster\nmetadata: {name: prod}\nspec:\n  project: demo-project\n  location: us-central1\n  " +
		strings.Join(spec, "\n  ") + "\n"
}

// pools is the line of a spec for pools, each given as the inside of a YAML map.
func pools(each ...string) string { return "nodePools: [{" + strings.Join(each, "}, {") + "}]" }

type cloud struct {
	*harness.Cloud
	t *testing.T
}

// start returns a sandbox for a parallel test, with the cluster of a spec in it if there is one.
func start(t *testing.T, spec ...string) cloud {
	t.Helper()
	t.Parallel()
	return newCloud(t, sandbox.Options{}, spec...)
}

func newCloud(t *testing.T, o sandbox.Options, spec ...string) cloud {
	t.Helper()
	c := cloud{harness.NewCloud(t, o), t}
	if spec != nil {
		c.Update(manifest(spec...), "--yes").Want(0)
		c.Requests()
	}
	return c
}

func poolPath(name string) string { return clusterPath + "/nodePools/" + name }

func (c cloud) pool(name string) tree.Tree { return c.Get(poolPath(name)) }

func (c cloud) livePools() []tree.Tree { return tree.List[tree.Tree](c.Get(clusterPath), "nodePools") }

func (c cloud) wantPools(want ...string) {
	c.t.Helper()
	var got []string
	for _, pool := range c.livePools() {
		got = append(got, tree.As[string](pool, "name"))
	}
	same(c.t, "pools", slices.Sorted(slices.Values(got)), want)
}

// groupPaths returns the paths of a live pool's instance groups.
func groupPaths(pool tree.Tree) (paths []string) {
	for _, link := range tree.List[string](pool, "instanceGroupUrls") {
		paths = append(paths, link[strings.Index(link, "/compute/v1/"):])
	}
	return paths
}

// sizes returns a pool's nodes, zone by zone.
func (c cloud) sizes(name string) (sizes []int) {
	for _, group := range groupPaths(c.pool(name)) {
		sizes = append(sizes, int(tree.As[float64](c.Get(group), "targetSize")))
	}
	return sizes
}

// scale plays the autoscaler, with a size for each zone.
func (c cloud) scale(name string, sizes ...int) {
	for i, group := range groupPaths(c.pool(name)) {
		c.Do(http.MethodPost, fmt.Sprintf("%s/resize?size=%d", group, sizes[i]), nil)
	}
}

// stockout lets some creations succeed and the next one fail.
func (c cloud) stockout(skip int) {
	c.Do(http.MethodPost, "/sandbox/v1/"+projectID+":stockout", tree.Tree{"skip": skip})
}

func (c cloud) breakDown(id, message string) {
	c.Do(http.MethodPost, "/sandbox/v1/"+id+":fail", tree.Tree{"message": message})
}

func (c cloud) imported() harness.Result {
	c.t.Helper()
	return c.Run("import", "cluster", "prod", "--project", "demo-project", "--location", "us-central1").Want(0)
}

// call names a write by its verb, its target and the fields that it sets.
func call(r harness.Request) string {
	target, verb, _ := strings.Cut(path.Base(r.Path), ":")
	body := r.JSON()
	switch {
	case target == "clusters", target == "nodePools":
		return "create " + tree.As[string](body, strings.TrimSuffix(target, "s"), "name")
	case r.Method == http.MethodDelete:
		return "delete " + target
	case strings.HasPrefix(r.Path, "/compute/"):
		return target
	case verb == "":
		verb = "update"
	}
	if update := tree.As[tree.Tree](body, "update"); update != nil {
		body = update
	}
	fields := slices.DeleteFunc(slices.Sorted(maps.Keys(body)), func(field string) bool {
		return body[field] == nil || slices.Contains([]string{"name", "nodePoolId", "etag", "labelFingerprint"}, field)
	})
	return strings.Join(append([]string{verb, target}, fields...), " ")
}

// wantCalls checks the writes since the last look, and returns them. A repeated call
// counts once, since it may be a retry after a stale etag.
func (c cloud) wantCalls(want ...string) []harness.Request {
	c.t.Helper()
	writes := c.Writes()
	var got []string
	for _, r := range writes {
		got = append(got, call(r))
	}
	if d := cmp.Diff(want, slices.Compact(got)); d != "" {
		c.t.Fatalf("calls (-want +got):\n%s", d)
	}
	return writes
}

// refused checks that applying a manifest fails with these texts and writes nothing.
func (c cloud) refused(manifest string, flags []string, texts ...string) {
	c.t.Helper()
	c.Requests()
	c.Update(manifest, append(flags, "--yes")...).Want(1, texts...)
	c.wantCalls()
}

func (c cloud) unchanged(manifest string) harness.Result {
	c.t.Helper()
	return c.Update(manifest, "--detailed-exitcode").Want(0, "No changes")
}

func resource(t *testing.T, p *plan.Cluster, name string) *plan.Resource {
	t.Helper()
	i := slices.IndexFunc(p.Resources, func(r *plan.Resource) bool { return r.Name == name })
	if i < 0 {
		t.Fatalf("the plan has no %s", name)
	}
	return p.Resources[i]
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if d := cmp.Diff(want, got); d != "" {
		t.Errorf("%s (-want +got):\n%s", what, d)
	}
}

// at returns the value at a dotted path.
func at(t tree.Tree, dotted string) any { return tree.Get(t, strings.Split(dotted, ".")...) }

// sorted returns the strings at a dotted path, in order.
func sorted(t tree.Tree, dotted string) []string {
	return slices.Sorted(slices.Values(tree.List[string](t, strings.Split(dotted, ".")...)))
}

// taints returns the keys of a pool's taints, in order.
func taints(pool tree.Tree) (keys []string) {
	for _, taint := range tree.List[tree.Tree](pool, "config", "taints") {
		keys = append(keys, tree.As[string](taint, "key"))
	}
	return slices.Sorted(slices.Values(keys))
}

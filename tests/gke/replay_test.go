package gke_test

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/recorded"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func answer(w http.ResponseWriter, body tree.Tree) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // A client that has gone needs no answer.
}

// recording is the traffic of a cluster or a pool, with its v1beta1 fields.
type recording struct {
	recorded.Recording
	// host is the cluster that a recorded pool was made in.
	host tree.Tree
}

func recordings(t *testing.T) (all []recording) {
	t.Helper()
	clusters := map[string]tree.Tree{}
	for _, r := range recorded.Raw(t, kinds.Cluster) {
		all, clusters[r.Name] = append(all, recording{Recording: r}), r.Reads()[0]
	}
	for _, r := range recorded.Raw(t, kinds.NodePool) {
		host := clusters["cluster-for-"+r.Name]
		if host == nil {
			t.Fatalf("%s has no recorded cluster", r.Name)
		}
		all = append(all, recording{r, host})
	}
	return all
}

// cluster returns the cluster as it was at a reading of the recorded resource.
func (r recording) cluster(read tree.Tree) tree.Tree {
	if r.host == nil {
		return read
	}
	cluster := tree.Clone(r.host)
	cluster["nodePools"] = append(tree.As[[]any](cluster, "nodePools"), read)
	return cluster
}

// place returns the cluster's project, location and name.
func (r recording) place() (project, location, name string) {
	parts := strings.Split(r.Path, "/")
	return parts[1], parts[3], parts[5]
}

// manifest returns a manifest of the recorded cluster with the v1 fields of these settings. The pool's may be nil.
func (r recording) manifest(t *testing.T, cluster, pool tree.Tree) string {
	t.Helper()
	entry := func(kind string, settings tree.Tree) tree.Tree {
		settings = tree.Clone(settings)
		recorded.Filter(kinds.Fields(kind), settings)
		return settings
	}
	project, location, name := r.place()
	spec := tree.Tree{"project": project, "location": location, "cluster": entry(kinds.Cluster, cluster)}
	if pool != nil {
		spec["nodePools"] = []any{entry(kinds.NodePool, pool)}
	}
	return string(encode(t, tree.Tree{"apiVersion": "gkeup/v1alpha1", "kind": "Cluster", "metadata": tree.Tree{"name": name}, "spec": spec}))
}

func encode(t *testing.T, body tree.Tree) []byte {
	t.Helper()
	text, err := json.Marshal(body)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// replay answers with one reading of the recorded resource and, from the first write on, with another.
func (r recording) replay(t *testing.T, before, after tree.Tree) cloud {
	t.Helper()
	c := newCloud(t, sandbox.Options{})
	var mu sync.Mutex
	live := r.cluster(before)
	c.Intercept(func(w http.ResponseWriter, request harness.Request, forward func(http.ResponseWriter)) {
		mu.Lock()
		defer mu.Unlock()
		if request.Write() {
			live = r.cluster(after)
			answer(w, tree.Tree{"name": "operation-1", "status": "DONE"})
		} else if found := lookUp(live, request.Path); found != nil {
			answer(w, found)
		} else {
			forward(w)
		}
	})
	return c
}

// lookUp returns what a read finds in and around a recorded cluster, or nil.
func lookUp(cluster tree.Tree, at string) tree.Tree {
	var groups []any
	for _, pool := range tree.List[tree.Tree](cluster, "nodePools") {
		if strings.HasSuffix(at, "/nodePools/"+tree.As[string](pool, "name")) {
			return pool
		}
		// The groups were not recorded, but GKE keeps a pool's last size in initialNodeCount.
		for _, group := range groupPaths(pool) {
			groups = append(groups, tree.Tree{"name": path.Base(group), "targetSize": pool["initialNodeCount"]})
		}
	}
	switch {
	case strings.HasSuffix(at, "/instanceGroupManagers"):
		return tree.Tree{"items": groups}
	case strings.Contains(at, "/subnetworks/"): // An update checks that what it refers to exists.
		return tree.Tree{"name": path.Base(at)}
	case strings.HasSuffix(at, "/clusters/"+tree.As[string](cluster, "name")):
		return cluster
	}
	return nil
}

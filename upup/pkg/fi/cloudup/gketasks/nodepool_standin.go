package gketasks

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// standInLabel is the node label that names the pool which a stand-in stands in
// for. It and standInName are stored in users' clusters, and must never change.
const standInLabel = "gkeup-stand-in-for"

// standInName derives a name within GKE's 40 characters. The hash keeps long names with one start apart.
func (e *NodePool) standInName() string {
	sum := sha256.Sum256([]byte(e.Name))
	return fmt.Sprintf("%s-tmp-%x", strings.TrimRight(e.Name[:min(len(e.Name), 29)], "-"), sum[:3])
}

// standInOf returns the pool's stand-in in a live cluster, or nil.
func (e *NodePool) standInOf(cluster tree.Tree) tree.Tree {
	if pool := cloudapi.Pool(cluster, e.standInName()); e.owns(pool) {
		return pool
	}
	return nil
}

func (e *NodePool) owns(standIn tree.Tree) bool {
	return tree.As[string](standIn, "config", "labels", standInLabel) == e.Name
}

// unmarked returns a stand-in as if it were the pool itself.
func (e *NodePool) unmarked(standIn tree.Tree) tree.Tree {
	pool := tree.Clone(standIn)
	pool["name"] = e.Name
	tree.Delete(pool, "config", "labels", standInLabel)
	return pool
}

// sibling returns a task for a pool of the same cluster, with these settings.
func (e *NodePool) sibling(name string, settings tree.Tree, exclusive ...string) *NodePool {
	pool := *e
	pool.Name, pool.ID = name, path.Dir(e.ID)+"/"+name
	pool.Settings, pool.Exclusive = settings, exclusive
	return &pool
}

// blueprint returns the settings that create a live pool again, with changes, at a size.
func (e *NodePool) blueprint(live tree.Tree, changes []plan.Change, size int) tree.Tree {
	changed := func(path string) bool {
		return slices.ContainsFunc(changes, func(change plan.Change) bool { return change.Path == path })
	}
	settings := diff.Blueprint(schema.NodePool, diff.Apply(schema.NodePool, live, changes))
	declared, _ := diff.Compare(schema.NodePool, settings, e.Settings, diff.Options{}) // A manifest may hold an entry that GKE would inject.
	settings = diff.Apply(schema.NodePool, settings, declared)
	delete(settings, "name")
	delete(settings, "nodeCount")
	settings["initialNodeCount"] = float64(size)
	// The server reports both the name and the block of the pod range, and takes only one.
	if !changed("networkConfig.podRange") && !changed("networkConfig.podIpv4CidrBlock") {
		tree.Delete(settings, "networkConfig", "podIpv4CidrBlock")
	} else {
		for _, field := range []string{"createPodRange", "podRange", "podIpv4CidrBlock"} {
			tree.Delete(settings, "networkConfig", field)
			if declared := tree.Get(e.Settings, "networkConfig", field); declared != nil {
				tree.Set(settings, declared, "networkConfig", field)
			}
		}
	}
	// Unless it is a custom one, the server picks the image for the version and the machine.
	if tree.Get(e.Settings, "config", "nodeImageConfig") == nil && !strings.HasPrefix(tree.As[string](settings, "config", "imageType"), "CUSTOM") {
		tree.Delete(settings, "config", "nodeImageConfig")
	}
	return settings
}

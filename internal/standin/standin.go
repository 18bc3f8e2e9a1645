// Package standin recognises the temporary node pool that carries a pool's load
// while that pool is replaced. Its name and its label are all that a later run
// has to go by. They are stored in users' clusters, and must never change.
package standin

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/gkeup/gkeup/pkg/tree"
)

// Label is the node label that names the pool which a stand-in stands in for.
const Label = "gkeup-stand-in-for"

// Name derives the name of a pool's stand-in, within GKE's 40 characters.
// The hash keeps long names with one start apart.
func Name(pool string) string {
	sum := sha256.Sum256([]byte(pool))
	return fmt.Sprintf("%s-tmp-%x", strings.TrimRight(pool[:min(len(pool), 29)], "-"), sum[:3])
}

// For returns the name of the pool that a live pool stands in for, or "" if it is no stand-in.
func For(live tree.Tree) string {
	if pool := tree.As[string](live, "config", "labels", Label); pool != "" && live["name"] == Name(pool) {
		return pool
	}
	return ""
}

// Unmarked returns a copy of a stand-in as if it were the pool itself.
func Unmarked(standIn tree.Tree) tree.Tree {
	pool := tree.Clone(standIn)
	pool["name"] = For(standIn)
	tree.Delete(pool, "config", "labels", Label)
	return pool
}

// Unfinished returns the names of the pools that have a stand-in in a live cluster.
func Unfinished(cluster tree.Tree) []string {
	var pools []string
	for _, live := range tree.List[tree.Tree](cluster, "nodePools") {
		if pool := For(live); pool != "" {
			pools = append(pools, pool)
		}
	}
	return pools
}

package gate

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/standin"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// This file asks the cluster whether it is protected, and whether the pools that stay can carry its load.

// needsProtectors holds for all of a teardown: a cluster that stays needs what is around it.
func (g *Gate) needsProtectors(r Removal) bool {
	return r.Reason == Unwanted && (g.Teardown || deletesInCluster(r))
}

func (g *Gate) needsCluster(r Removal) bool { return g.needsProtectors(r) || len(g.takingOver(r)) > 0 }

// takingOver names the pools that have to be healthy for a removal.
func (g *Gate) takingOver(r Removal) []string {
	if r.Reason != Unwanted {
		return r.Heirs
	}
	return slices.Concat(r.Heirs, g.Pools)
}

// busy returns the ID of what has an operation that may change the verdict, or "".
func (g *Gate) busy(r Removal, f *facts) string {
	if deletesInCluster(r) && changing(f.live) {
		return r.ID
	}
	for _, pool := range g.takingOver(r) {
		live := cloudapi.Pool(f.cluster, pool)
		// An heir's operation may be the one by which another run sets out to delete it.
		isHeir := deletesInCluster(r) && slices.Contains(r.Heirs, pool)
		if cloudapi.Status(live) == cloudapi.Provisioning || isHeir && cloudapi.Status(live) == cloudapi.Reconciling {
			return kinds.PoolID(g.clusterOf(r), pool)
		}
	}
	return ""
}

func (g *Gate) clusterOf(r Removal) string {
	switch {
	case cloudapi.InCluster(r.Kind):
		return cloudapi.ClusterOf(r.ID)
	case cloudapi.HoldsPools(r.Kind):
		return kinds.AttachmentOf(r.Kind).ClusterID(r.ID)
	}
	return g.ClusterID
}

func changing(live tree.Tree) bool {
	return slices.Contains([]string{cloudapi.Provisioning, cloudapi.Reconciling, cloudapi.Stopping}, cloudapi.Status(live))
}

func (g *Gate) checkTakeover(r Removal, f *facts) error {
	carriesLoad := cloudapi.IsPool(r.Kind) || cloudapi.HoldsPools(r.Kind)
	for _, pool := range g.takingOver(r) {
		live := cloudapi.Pool(f.cluster, pool)
		switch trouble := cloudapi.Unhealthy(live); {
		case trouble != "":
			return fmt.Errorf("refused: it stays while the pool %q is not healthy (%s); mend or replace that pool, and run again", pool, trouble)
		case carriesLoad && (cloudapi.Gone(live) || standin.Retiring(live)):
			return fmt.Errorf("refused: it stays, since the pool %q, which is to take its load, is missing or being deleted; run again once that pool is there", pool)
		}
	}
	return nil
}

func (g *Gate) checkProtection(r Removal, f *facts) error {
	if !g.needsProtectors(r) || cloudapi.Gone(f.cluster) {
		return nil
	}
	protection := Protection(g.Protects, f.protectors, f.cluster)
	switch {
	case protection == nil:
		return nil
	case g.Teardown:
		return fmt.Errorf("refused: %w", protection)
	}
	return LastPool(protection, f.cluster, path.Base(r.ID))
}

// Protection says who protects a live cluster and how to end that, or returns nil.
func Protection(declared bool, managers []string, cluster tree.Tree) error {
	switch {
	case declared:
		return errors.New("spec.deletionProtection is true; set it to false and apply that first")
	case len(managers) > 0:
		return fmt.Errorf("deletionProtection is true in the record of manager %s; set it to false there and apply that first", strings.Join(managers, ", "))
	case cluster[kinds.DeletionProtection] == true:
		return fmt.Errorf("the cluster has the label %s, from a manifest with deletionProtection; apply deletionProtection: false first", kinds.ProtectionLabel)
	}
	return nil
}

// LastPool refuses the deletion of pools, by name, that would leave a protected cluster none that is as healthy.
func LastPool(protection error, cluster tree.Tree, going ...string) error {
	var losesHealthy, keepsAny, keepsHealthy bool
	for _, pool := range tree.List[tree.Tree](cluster, "nodePools") {
		healthy := cloudapi.Unhealthy(pool) == "" && cloudapi.Status(pool) != cloudapi.Provisioning
		switch {
		case slices.Contains(going, tree.As[string](pool, "name")):
			losesHealthy = losesHealthy || healthy
		case !cloudapi.Gone(pool) && !standin.Retiring(pool):
			keepsAny, keepsHealthy = true, keepsHealthy || healthy
		}
	}
	if keepsHealthy || keepsAny && !losesHealthy {
		return nil
	}
	return fmt.Errorf("refused: a protected cluster keeps its last pool, so declare another; %w", protection)
}

package route

import (
	"errors"
	"maps"
	"math"
	"path"
	"strings"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Create returns the request that creates a resource. A cluster comes with its
// pools: those named in order first, then the rest by name.
//
// What only an update can set is left out, so follow a creation with Update for whatever still differs.
func Create(kind, id string, settings tree.Tree, pools map[string]tree.Tree, order ...string) (Request, error) {
	t, err := tableOf(kind)
	if err != nil {
		return Request{}, err
	}
	body := t.creatable(id, settings)
	switch kind {
	case schema.Cluster:
		return CreateCluster(id, settings, pools, order, Context{})
	case schema.NodePool:
		return CreatePool(id, settings, Context{})
	case schema.ServiceAccount:
		account, _, _ := strings.Cut(path.Base(id), "@")
		delete(body, "name")
		return t.lifeRequest("create", plan.Creates, id, tree.Tree{"accountId": account, "serviceAccount": body}), nil
	case schema.PoolHealthCheck:
		return Request{}, errors.New("a health check is attached by an update of its target pool")
	case schema.Firewall:
		// With no word on its peers, a rule is left to Compute's default.
		if err := checkPeers(body, func(name string) bool { return body[name] != nil }); err != nil {
			return Request{}, err
		}
	case schema.Network:
		// Without the field, Compute makes a legacy network.
		if body["autoCreateSubnetworks"] == nil && body["IPv4Range"] == nil {
			body["autoCreateSubnetworks"] = false
		}
	}
	return t.lifeRequest("insert", plan.Creates, id, body), nil
}

// CreatePool is Create for a pool of an existing cluster. With c.Cluster it refuses a version
// above the control plane's, and with c.ServerConfig too it passes over one that is no longer on offer.
func CreatePool(id string, settings tree.Tree, c Context) (Request, error) {
	t, err := tableOf(schema.NodePool)
	if err != nil {
		return Request{}, err
	}
	pool := newPool(path.Base(id), settings, tree.List[string](c.Cluster, "locations"))
	if floor := tree.As[string](settings, poolVersion); floor != "" && c.Cluster != nil {
		if err := checkPoolFloor(floor, tree.As[string](c.Cluster, "currentMasterVersion")); err != nil {
			return Request{}, err
		}
		if pool[poolVersion] != nil && c.ServerConfig != nil {
			pool[poolVersion] = c.nodeOffer().pick(floor)
		}
	}
	return t.lifeRequest("create", plan.Creates, id, tree.Tree{"nodePool": pool}), nil
}

// Delete returns the request that deletes a resource. For a kind that has no
// such call, it names a method that the client refuses.
func Delete(kind, id string) Request {
	t, err := tableOf(kind)
	if err != nil || kind == schema.PoolHealthCheck {
		t = &table{collection: kind}
	}
	return t.lifeRequest("delete", plan.Deletes, id, nil)
}

func (t *table) lifeRequest(verb string, effect plan.Effect, id string, body tree.Tree) Request {
	method := t.collection + "." + verb
	return Request{
		Step:   plan.Step{Method: method, Guard: plan.Unguarded, Effect: effect},
		Call:   gcp.Call{Method: method, Name: id, Body: body},
		Reread: true,
	}
}

// creatable returns the settings that a creation takes.
func (t *table) creatable(id string, settings tree.Tree) tree.Tree {
	body := sendable(t.kind, path.Base(id), settings)
	for _, r := range t.rows {
		if r.afterCreation {
			tree.Delete(body, keys(r.path)...)
		}
	}
	return body
}

func sendable(kind, name string, settings tree.Tree) tree.Tree {
	body := tree.Tree{}
	maps.Copy(body, writable(kind, settings))
	body["name"] = name
	return body
}

// newPool returns a pool as it is sent for creation, in a cluster with these zones.
func newPool(name string, settings tree.Tree, zones []string) tree.Tree {
	pool := sendable(schema.NodePool, name, settings)
	// An alias means the newest patch, which may be ahead of the control plane.
	// With no version the pool takes the control plane's, and that meets any floor that can be met.
	if !strings.Contains(tree.As[string](pool, poolVersion), "-gke.") {
		delete(pool, poolVersion)
	}
	fillSiblings(pool, func(usual, _ any) any { return usual })
	if tree.Get(pool, "config", "sandboxConfig", "type") != nil {
		pool = Unreserved(pool)
	}
	if n := settings["nodeCount"]; n != nil {
		pool["initialNodeCount"] = n
	}
	if pool["initialNodeCount"] == nil {
		if own := tree.List[string](pool, "locations"); len(own) > 0 {
			zones = own
		}
		pool["initialNodeCount"] = startingSize(tree.As[tree.Tree](pool, "autoscaling"), len(zones))
	}
	return pool
}

// fillSiblings sets the fields that GKE defaults only if their whole object is absent. Beside
// a declared sibling they would be zero: asking for secure boot would end integrity monitoring.
func fillSiblings(pool tree.Tree, choose func(usual, zero any) any) {
	fill := func(object tree.Tree, field string, usual, zero any) {
		if object != nil && object[field] == nil {
			object[field] = choose(usual, zero)
		}
	}
	fill(tree.As[tree.Tree](pool, "management"), "autoRepair", true, false)
	fill(tree.As[tree.Tree](pool, "management"), "autoUpgrade", true, false)
	fill(tree.As[tree.Tree](pool, "config", "shieldedInstanceConfig"), "enableIntegrityMonitoring", true, false)
	if upgrades := tree.As[tree.Tree](pool, "upgradeSettings"); upgrades["strategy"] == nil || upgrades["strategy"] == "SURGE" {
		fill(upgrades, "maxSurge", 1.0, 0.0)
	}
}

// SpellZeros writes out, IN PLACE, the zeros that a live pool omits and that a creation would take for undeclared.
func SpellZeros(pool tree.Tree) { fillSiblings(pool, func(_, zero any) any { return zero }) }

// ReservedKey is the label and the taint that GKE gives to a pool with a sandbox, and lets no creation name.
const ReservedKey = "sandbox.gke.io/runtime"

// Unreserved returns a copy of a pool without the entries under ReservedKey.
func Unreserved(pool tree.Tree) tree.Tree {
	return diff.Apply(schema.NodePool, pool, []plan.Change{
		{Path: `config.labels["` + ReservedKey + `"]`},
		{Path: `config.taints["` + ReservedKey + `:NO_SCHEDULE"]`},
	})
}

// startingSize returns the nodes a zone of a pool that does not say. GKE would start with none, whatever the minimum.
func startingSize(autoscaling tree.Tree, zones int) float64 {
	if autoscaling["enabled"] != true {
		return 1
	}
	if n, ok := autoscaling["minNodeCount"].(float64); ok {
		return n
	}
	if total, ok := autoscaling["totalMinNodeCount"].(float64); ok && (zones > 0 || total == 0) {
		return math.Ceil(total / float64(max(zones, 1)))
	}
	return 1
}

package simulation

import (
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// checkRefusal reports whether facts justify every problem of a run that met no fault.
// What the messages say counts for nothing.
func (w *world) checkRefusal(r *run) (justified bool) {
	if r.plan == nil {
		return false
	}
	c := r.plan.Clusters[0]
	var problems, unjustified []string
	if c.Error != "" || c.Conflict != "" {
		problems = append(problems, "the whole plan")
		if !w.protectionObjects(r) {
			unjustified = append(unjustified, "the whole plan")
		}
	}
	for _, resource := range c.Resources {
		if problemOf(resource) == "" {
			continue
		}
		problems = append(problems, resource.ID)
		if !w.justifies(r, resource) {
			unjustified = append(unjustified, resource.ID)
		}
	}
	if len(problems) == 0 || len(unjustified) > 0 {
		w.violate(notConverged, "%s did not succeed, and nothing accounts for %v", r, unjustified)
		return false
	}
	return true
}

func (w *world) justifies(r *run, resource *plan.Resource) bool {
	id := subjectOf(resource.ID)
	o := w.objects[id]
	needsCluster := inCluster(id) || resource.Kind == "TargetPoolMembers"
	onlyUnhealthy := resource.Error == "" && len(resource.Conflicts) == 0
	switch {
	case onlyUnhealthy && resource.Action == plan.Replace && resource.Result == "":
		return len(r.refused()) > 0 // Its repair was held up by another refusal, which is judged apart.
	case !r.deletes && (needsCluster || resource.Leftover) && w.clusterUnusable(r):
		return true
	case !r.deletes && !resource.Leftover && w.lacksPrerequisite(r, id):
		return true
	case inCluster(id) && (resource.Leftover || r.deletes):
		return w.protectionObjects(r)
	case kindOf(id) == nodePools:
		return w.renameObjects(r, id)
	case o == nil:
		return false
	case resource.Action == plan.Replace:
		return w.hasDependents(r, o)
	case o.kind() == routers:
		return w.lastNATInUse(r, o)
	case resource.Leftover && (resource.ID == id || o.kind() == serviceAccounts):
		return r.refersTo(id) || slices.ContainsFunc(w.users(o), func(user *object) bool { return !r.frees(user, o) })
	}
	return false
}

// refused returns the resources whose plan has an error.
func (r *run) refused() []*plan.Resource {
	return slices.DeleteFunc(slices.Clone(r.plan.Clusters[0].Resources), func(p *plan.Resource) bool { return p.Error == "" })
}

// hasDependents reports whether a resource cannot be absent for a moment. Declared uses count as live ones do.
func (w *world) hasDependents(r *run, o *object) bool {
	if o.kind() == routers {
		return len(w.privatePools()) > 0 || slices.ContainsFunc(r.manifest.ids(nodePools), r.manifest.isPrivate)
	}
	members := tree.List[string](r.manifest.resources[o.id], "nodePools")
	return len(w.users(o)) > 0 || len(members) > 0 || r.refersTo(o.id)
}

// clusterUnusable reports whether the cluster is in ERROR, or is missing and cannot be created by this run.
func (w *world) clusterUnusable(r *run) bool {
	id := r.manager.cluster
	if cluster := w.objects[id]; cluster != nil {
		return cluster.status == "ERROR"
	}
	return !w.ignoresClusters() && (!r.manifest.syncs(id) || len(r.manifest.ids(nodePools)) == 0)
}

// lacksPrerequisite reports whether a resource, or one that it refers to, is missing and not the run's to create.
func (w *world) lacksPrerequisite(r *run, id string) bool {
	return slices.ContainsFunc(append(r.manifest.references(id), id), func(needed string) bool {
		return w.objects[needed] == nil && !r.manifest.syncs(needed)
	})
}

// protectionObjects reports whether the run would delete a protected cluster, or its last pool.
func (w *world) protectionObjects(r *run) bool {
	cluster := r.manager.cluster
	if !w.mayBeProtected(cluster) {
		return false
	}
	// A pool that is broken, or a stand-in whose deletion has been prepared, is not one to be left with.
	keepsPool := slices.ContainsFunc(w.poolsOf(cluster), func(o *object) bool {
		retiring := o.isStandIn() && o.respectsBudgets
		return o.healthy() && !retiring && r.planned[o.role].Action != plan.Delete
	})
	return r.deletes || len(r.manifest.ids(nodePools)) == 0 && !keepsPool
}

// renameObjects reports whether the pool that another is renamed from exists and is not surely this manager's alone.
func (w *world) renameObjects(r *run, id string) bool {
	name := tree.As[string](r.manifest.resources[id], "renamedFrom")
	old := poolID(parentOf(id), name)
	shared := slices.ContainsFunc(w.team, func(m *manager) bool {
		return m != r.manager && (m.record.claims(old) || m.record.holds(old))
	})
	return slices.ContainsFunc(w.carriers(old), func(o *object) bool { return shared || !slices.Contains(o.confirmed, r.manager) })
}

// lastNATInUse reports whether the run would take a NAT from the router, and leave private nodes without any.
func (w *world) lastNATInUse(r *run, router *object) bool {
	for _, o := range w.objects {
		for _, key := range natsOf(o.keys) {
			if !r.removes(o.id, strings.TrimPrefix(key, natEntry)) {
				return false
			}
		}
	}
	// A declared router is written before any pool is pruned.
	staying := func(o *object) bool { return r.wants(router.id) || !r.frees(o, router) }
	return len(natsOf(router.keys)) > 0 && slices.ContainsFunc(w.privatePools(), staying)
}

// removes reports whether the run's plan takes the named entry from a resource, if only for a moment.
func (r *run) removes(id, name string) bool {
	planned := r.planned[id]
	if id == subjectOf(id) && (planned.Action == plan.Delete || planned.Action == plan.Replace) {
		return true
	}
	return slices.ContainsFunc(planned.Changes, func(c plan.Change) bool { return c.After == nil && strings.Contains(c.Path, name) })
}

// refersTo reports whether something that the run declares needs a resource.
func (r *run) refersTo(id string) bool {
	for declared := range r.manifest.resources {
		if !r.deletes && slices.Contains(r.manifest.references(declared), id) {
			return true
		}
	}
	return false
}

// frees reports whether it is the run's own job to end a use, so that the user is no reason to refuse.
// A user that is refused itself stays, and that refusal is judged apart.
func (r *run) frees(user, used *object) bool {
	if r.deletes && parentOf(user.id) == r.manager.cluster {
		return true
	}
	id := user.id
	if user.role != "" {
		id = user.role
	}
	for _, resource := range r.plan.Clusters[0].Resources {
		decides := resource.ID == id || resource.ID == r.manifest.renamedTo(id)
		if decides && problemOf(resource) != "" {
			return false
		}
	}
	switch {
	case r.planned[id].Action == plan.Delete:
		return true
	case !r.wants(id) || user.role == "":
		return false
	case user.isStandIn() && used.kind() != targetPools:
		return used.kind() != routers || !r.manifest.isPrivate(id)
	}
	account := tree.As[string](r.manifest.resources[id], "config", "serviceAccount")
	return used.kind() == serviceAccounts && account != "" && account != user.account
}

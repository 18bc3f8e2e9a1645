package simulation

import (
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/plan"
)

func (w *world) owns(m *manager, id string) bool { return slices.Contains(w.owners[id], m) }

func (w *world) addOwner(m *manager, id string) {
	if !w.owns(m, id) {
		w.owners[id] = append(w.owners[id], m)
	}
}

// ownCreation gives a new resource to the manager whose request made it. A pool's successor keeps the pool's owners.
func (w *world) ownCreation(o *object) {
	isSuccessor := o.kind() == nodePools && slices.ContainsFunc(w.carriers(o.id), (*object).isStandIn)
	if !isSuccessor {
		delete(w.owners, o.id)
		delete(w.vacancies, o.id)
	}
	if r := o.creator; r != nil && !r.elsewhere() {
		w.addOwner(r.manager, o.id)
	}
}

// adoptPool makes a pool the manager's, if the run found it while planning and has succeeded for it.
func (w *world) adoptPool(r *run, id string) {
	if kindOf(id) == nodePools && r.wants(id) && !r.elsewhere() && r.planned[id].Action != plan.Create {
		w.addOwner(r.manager, id)
	}
}

// adoptUnchangedPools is for a run that has written its record: with a pool that needs no work, it has succeeded.
func (w *world) adoptUnchangedPools(r *run) {
	for id, planned := range r.planned {
		if !planned.HasWork() {
			w.adoptPool(r, id)
		}
	}
}

// confirmPools notes the pools that a manager can have no doubt about, after a run that succeeded.
func (w *world) confirmPools(r *run) {
	for _, o := range w.poolsOf(r.manager.cluster) {
		planned, inPlan := r.planned[o.id]
		// GKE has no request ids, so only the answer shows whose request made a pool.
		proven := planned.Action != plan.Create || o.creator == r && !r.creationUnanswered
		if inPlan && proven && r.wants(o.id) && !r.elsewhere() {
			o.confirmed = append(o.confirmed, r.manager)
		}
	}
}

// noteDepartures looks at what the owners who are applying just now give up.
// It may pass to those who hold it as Sync, and may be left for good to those who do not.
func (w *world) noteDepartures() {
	for _, r := range w.runs {
		if r.applied.IsZero() || !r.ended.IsZero() || r.elsewhere() {
			continue
		}
		for id := range w.objects {
			if inCluster(id) || !r.leaves(id) {
				continue
			}
			w.noteEntriesLeft(r, id)
			if w.owns(r.manager, id) {
				w.noteDeparture(r, id)
			}
		}
	}
}

// noteEntriesLeft notes that a manager's entries stay, with no owner, in a resource that another relies on without holding it.
func (w *world) noteEntriesLeft(r *run, id string) {
	relies := func(m *manager) bool {
		return m != r.manager && (m.record.reliesOn(id) || m.record.claims(id) && !m.record.holds(id))
	}
	if !r.manager.record.holds(id) || !slices.ContainsFunc(w.team, relies) {
		return
	}
	for _, version := range r.manager.versions {
		w.unaccounted[id] = append(w.unaccounted[id], version.entries(id)...)
	}
}

func (w *world) noteDeparture(r *run, id string) {
	inherited, reliedOn := false, false
	for _, m := range w.team {
		switch {
		case m == r.manager:
		case m.record.holds(id):
			w.addOwner(m, id)
			inherited = true
		case m.record.claims(id), m.record.reliesOn(id):
			reliedOn = true
		}
	}
	if reliedOn && !inherited || w.holdsForeign(w.objects[id]) {
		r.mayLetGo[id] = true
	}
}

// holdsForeign reports whether a resource has a NAT, range or instance that no record in the store accounts for.
func (w *world) holdsForeign(o *object) bool {
	collection := sharedCollection[o.kind()]
	return collection != "" && slices.ContainsFunc(o.keys, func(key string) bool {
		return strings.HasPrefix(key, collection+outsidePrefix) || slices.Contains(w.unaccounted[o.id], key)
	})
}

// noteLettingGo marks the resources that a run has left for good, with a reason and saying so.
func (w *world) noteLettingGo(r *run) {
	for _, resource := range r.plan.Clusters[0].Resources {
		o := w.objects[resource.ID]
		if o == nil || r.elsewhere() || !w.owns(r.manager, o.id) || r.wants(o.id) {
			continue
		}
		ownLifecycle := r.manifest.declares(o.id) && !r.manifest.syncs(o.id)
		saidSo := len(resource.Notes)+len(resource.Warnings) > 0 && resource.Action != plan.Delete
		if ownLifecycle || saidSo && (r.prune || r.deletes) && r.mayLetGo[o.id] {
			o.letGo = true
		}
	}
}

// checkOurs checks that a resource which a run gives up is its manager's, and nobody else's concern.
// For a stand-in, the role is the pool that it stands in for.
func (w *world) checkOurs(op *operation, role string) {
	r, o := op.run, w.objects[op.target]
	if r.elsewhere() || !w.owns(r.manager, role) && !w.owns(r.manager, op.target) {
		w.violate(notOurs, "%s deleted %s, which %s created", r, op.target, o.creator)
		return
	}
	for _, m := range w.team {
		if !m.record.claims(role) || w.outdatedFor(m.record, role) {
			continue
		}
		since := m.record.declared[role].since
		superseded := m == r.manager && since.Before(r.started)
		if !superseded && !op.claims.holds(since) {
			w.violate(claimed, "%s deleted %s, which the record of %s has declared since %s", r, op.target, m.name, w.clock(since))
		}
	}
}

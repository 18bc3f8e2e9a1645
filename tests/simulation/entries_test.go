package simulation

import (
	"slices"
	"strings"
	"time"
)

// An entry's key starts with its collection.
const (
	labelEntry       = "label "
	taintEntry       = "taint "
	tagEntry         = "tag "
	memberEntry      = "membership in "
	natEntry         = "NAT "
	rangeEntry       = "range "
	instanceEntry    = "instance "
	roleEntry        = "role "
	sourceEntry      = "source range "
	descriptionEntry = "description "
)

// sharedCollection gives the collection whose entries keep a resource from being pruned.
var sharedCollection = map[string]string{routers: natEntry, subnetworks: rangeEntry, targetPools: instanceEntry}

// An entry is a setting or an element of a collection that its author was told is in place.
type entry struct {
	id, key string
	// author is nil for an outsider.
	author *manager
	since  time.Time
	// carrier is the run that deleted the resource in order to replace it, until the entry is back.
	carrier *run
}

func (e *entry) String() string {
	author := "an outsider"
	if e.author != nil {
		author = e.author.name
	}
	return e.key + " of " + author + " in " + e.id
}

// mayLose reports whether a write is allowed to do away with an entry.
func (op *operation) mayLose(e *entry) bool {
	r := op.run
	switch {
	case e.author == nil && strings.HasPrefix(e.key, memberEntry):
		return op.window(showsGroups).holds(e.since) // Memberships are kept in other resources than the pool.
	case e.author == nil || r.elsewhere():
		return op.own.holds(e.since)
	}
	// An entry that several declare is kept by their claims, and those are read a little earlier.
	return strings.HasSuffix(e.key, sharedName) && op.claims.holds(e.since)
}

// acknowledgeEntries notes the declared entries of a resource that a run has reported as done.
func (w *world) acknowledgeEntries(r *run, plannedID string) {
	o := w.objects[subjectOf(plannedID)]
	if o == nil || o.going || !r.wants(o.id) || r.elsewhere() {
		return
	}
	isRoles := o.kind() == serviceAccounts && plannedID != o.id
	if plannedID != o.id && !isRoles {
		return
	}
	for _, key := range r.manifest.entries(o.id) {
		withdrawn := r.overlapped(func(other *run) bool { return other.withdraws(r.manager, o.id, key) })
		known := slices.ContainsFunc(w.entries, func(e *entry) bool { return e.id == o.id && e.key == key && e.author == r.manager })
		if slices.Contains(o.keys, key) && !withdrawn && !known && isRoles == strings.HasPrefix(key, roleEntry) {
			w.entries = append(w.entries, &entry{id: o.id, key: key, author: r.manager, since: time.Now()})
		}
	}
}

// withdraws reports whether a run may take back an entry of a manager.
func (r *run) withdraws(m *manager, id, key string) bool {
	return r.manager == m && !r.elsewhere() && (r.leaves(id) || !slices.Contains(r.manifest.entries(id), key))
}

func (w *world) withdrawEntries(r *run) {
	w.entries = slices.DeleteFunc(w.entries, func(e *entry) bool { return r.withdraws(e.author, e.id, e.key) })
	w.forgetUnrestorable(r)
}

// checkEntries looks at the entries of a resource on which a write has just taken effect.
func (w *world) checkEntries(op *operation) {
	w.entries = slices.DeleteFunc(w.entries, func(e *entry) bool {
		o := w.objects[e.id]
		written := e.id == op.target || op.target == projectPath && strings.HasPrefix(e.key, roleEntry)
		switch {
		case !written || o == nil || o.going:
			return false
		case slices.Contains(o.keys, e.key):
			if e.carrier != nil && o.status != "ERROR" {
				e.carrier = nil
			}
			return false
		case e.carrier != nil:
			return false
		case op.run != nil && !op.mayLose(e):
			w.violate(entryLost, "%s erased the %s, there since %s", op.run, e, w.clock(e.since))
		}
		return true
	})
	if o := w.objects[op.target]; o != nil && !o.going && slices.Contains(o.keys, op.adds) {
		w.entries = append(w.entries, &entry{id: o.id, key: op.adds, since: op.due})
	}
}

// checkHoldsNothingForeign checks that a pruned resource takes no NAT, range or instance of someone else with it.
func (w *world) checkHoldsNothingForeign(op *operation, o *object) {
	collection := sharedCollection[o.kind()]
	for _, e := range w.entries {
		held := e.id == o.id && collection != "" && strings.HasPrefix(e.key, collection) && e.carrier == nil
		if held && e.author != op.run.manager && !op.mayLose(e) {
			w.violate(entryDeleted, "%s deleted the %s, there since %s", op.run, e, w.clock(e.since))
		}
	}
}

func (w *world) dropEntries(id string) {
	w.entries = slices.DeleteFunc(w.entries, func(e *entry) bool { return e.id == id })
}

// carryEntries notes that the entries of a resource which is being replaced have to come back.
func (w *world) carryEntries(op *operation, id string) {
	w.entries = slices.DeleteFunc(w.entries, func(e *entry) bool {
		if e.id != id {
			return false
		}
		e.carrier = op.run
		return op.mayLose(e)
	})
}

// moveEntries hands the outsiders' entries of a renamed pool to its new name.
func (w *world) moveEntries(from, to string) {
	for _, e := range w.entries {
		if e.id == from && e.author == nil {
			e.id = to
		}
	}
	w.dropEntries(from)
}

func (w *world) awaitsEntries(id string) bool {
	return slices.ContainsFunc(w.entries, func(e *entry) bool { return e.id == id && e.carrier != nil })
}

// forgetRebuiltElsewhere gives up the entries of a Compute resource whose creator cannot see what was stored of it.
func (w *world) forgetRebuiltElsewhere(o *object) {
	w.entries = slices.DeleteFunc(w.entries, func(e *entry) bool {
		return e.id == o.id && e.carrier != nil && !inCluster(o.id) && (o.creator == nil || o.creator.store != e.carrier.store)
	})
}

// forgetUnrestorable gives up the entries of a half-replaced Compute resource that its
// manager no longer wants, or that only a store which is never used again knows of.
func (w *world) forgetUnrestorable(r *run) {
	w.entries = slices.DeleteFunc(w.entries, func(e *entry) bool {
		if e.carrier == nil || inCluster(e.id) {
			return false
		}
		if r.elsewhere() {
			return e.carrier == r
		}
		return e.carrier.manager == r.manager && r.leaves(e.id)
	})
}

// checkRestored checks that a resource which a run has reported as done has the entries of the one that it replaces.
func (w *world) checkRestored(r *run, o *object) {
	w.entries = slices.DeleteFunc(w.entries, func(e *entry) bool {
		missing := e.id == o.id && !o.going && !slices.Contains(o.keys, e.key)
		if missing {
			w.violate(entryNotRestored, "%s is done, but the %s has not come back since %s deleted that", r, e, e.carrier)
		}
		return missing
	})
}

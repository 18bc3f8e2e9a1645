package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// Disposal is what a run does with the resources that are no longer wanted.
type Disposal int

// The disposals.
const (
	// List names them and leaves them.
	List Disposal = iota
	// Prune removes what is this manager's.
	Prune
	// Teardown removes what is this manager's, and the cluster.
	Teardown
)

// sharedLists gives, for the kinds whose entries are resources in their own
// right, the list that holds them. Deleting the owner would take others' with it.
var sharedLists = map[string]string{
	schema.Router:     "nats",
	schema.Subnetwork: "secondaryIpRanges",
	schema.TargetPool: "instances",
}

func (p *Planner) planLeftover(live tree.Tree) error {
	r := p.resource
	switch {
	case live == nil:
		r.Forget = true
		return nil
	case r.Kind == schema.Cluster:
		p.dispose(plan.Delete) // Only a teardown, which names it, makes a cluster a leftover.
		return nil
	case cloudapi.Attachment(r.Kind):
		return p.planDetachment(live)
	}
	relier, err := p.policy.Relier(r.ID)
	if err != nil {
		return err
	}
	reason, err := p.reasonToKeep(relier, live)
	switch {
	case err != nil:
		return err
	case p.policy.Leftovers == List && reason == "":
		r.Notes = append(r.Notes, "it left the manifest and stays; --prune deletes it")
	case p.policy.Leftovers == List:
		r.Notes = append(r.Notes, "it left the manifest and stays; --prune forgets it but keeps it, since "+reason)
	case reason == "":
		p.dispose(plan.Delete)
	default:
		r.Notes = append(r.Notes, "kept: "+reason)
		// Elsewhere an entry is a setting of the kept resource: a firewall without its tags opens to everything.
		// And whoever relies on a resource without claiming it may need any of its entries.
		if sharedLists[r.Kind] != "" && relier == "" {
			if r.Changes, err = p.ownEntries(live, false); len(r.Changes) > 0 {
				p.dispose(plan.Update)
			}
		}
		r.Forget = true
	}
	return err
}

func (p *Planner) planDetachment(live tree.Tree) error {
	r, owner := p.resource, cloudapi.Owner(p.resource.Kind, p.resource.ID)
	held, err := p.policy.Book.Held(owner)
	if err != nil {
		return err
	}
	changes, err := p.ownEntries(live, held != nil && held.Created)
	var relier string
	if len(changes) > 0 && r.Kind != schema.TargetPoolMembers { // Those are this cluster's own nodes.
		relier, err = p.policy.Relier(owner)
	}
	switch {
	case len(changes) == 0:
		r.Forget = true
	case relier != "":
		r.Notes, r.Forget = append(r.Notes, "kept: "+DeclaredBy(relier)), p.policy.Leftovers != List
	case p.policy.Leftovers == List:
		r.Notes = append(r.Notes, "it left the manifest and stays; --prune removes it")
	default:
		r.Changes = changes
		p.dispose(plan.Delete)
	}
	return err
}

func (p *Planner) dispose(action plan.Action) {
	r := p.resource
	r.Action, r.Forget = action, true
	if p.policy.Leftovers == Prune {
		r.Needs = append(r.Needs, plan.Prune)
	}
}

// ownEntries returns the removal of each entry that is this manager's alone, and notes
// why its others stay. One that it found in place counts only if it created their owner.
func (p *Planner) ownEntries(live tree.Tree, created bool) ([]plan.Change, error) {
	r := p.resource
	held, err := p.policy.Book.Held(r.ID)
	if held == nil {
		return nil, err
	}
	dropped, err := p.policy.Book.Drop(r.Kind, r.ID, nil, live)
	if err != nil {
		return nil, err
	}
	var changes []plan.Change
	for _, path := range dropped.Remove {
		if held.Claims[path].Adopted && !created {
			r.Notes = append(r.Notes, "kept: "+path+" was there before this manager declared it")
		} else {
			changes = append(changes, plan.Change{Path: path, Before: diff.Get(r.Kind, live, path), Dropped: true})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(dropped.Stays)) {
		if diff.IsEntry(r.Kind, path) || cloudapi.Attachment(r.Kind) {
			r.Notes = append(r.Notes, dropped.Stays[path])
		}
	}
	return changes, nil
}

// reasonToKeep says why a resource is not this manager's to delete, or returns "".
func (p *Planner) reasonToKeep(relier string, live tree.Tree) (string, error) {
	r := p.resource
	held, err := p.policy.Book.Held(r.ID)
	if err != nil {
		return "", err
	}
	who, err := p.policy.Book.Declarer(r.Kind, r.ID)
	switch who = cmp.Or(who, relier); {
	case err != nil:
		return "", err
	case who != "":
		return DeclaredBy(who), nil
	case held == nil || r.Kind != schema.NodePool && !held.Created:
		return "this manager's record does not show that it created it", nil
	case r.Kind != schema.NodePool && held.ServerID != cloudapi.ServerID(live):
		return "the one that this manager created is gone, and this is another of its name", nil
	}
	for _, entry := range sharedEntries(r.Kind, live) {
		if _, ours := held.Claims[entry.Path]; !ours {
			return fmt.Sprintf("it holds %s, which this manager did not set", entry.Path), nil
		}
	}
	return "", nil
}

// DeclaredBy is the reason to keep a resource that another manager declares.
func DeclaredBy(who string) string { return "manager " + who + " declares it" }

// sharedEntries returns the entries that would go with a resource, less those that GKE puts there.
func sharedEntries(kind string, live tree.Tree) []plan.Entry {
	list := sharedLists[kind]
	if list == "" {
		return nil
	}
	_, entries := diff.Compare(kind, live, tree.Tree{list: []any{}}, diff.Options{})
	return entries
}

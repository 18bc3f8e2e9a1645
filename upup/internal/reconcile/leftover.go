package reconcile

import (
	"fmt"
	"slices"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/state"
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
	if live == nil {
		r.Forget = true
		return nil
	}
	held, err := p.policy.Book.Held(r.ID)
	if err != nil {
		return err
	}
	if cloudapi.Attachment(r.Kind) {
		return p.planDetachment(live)
	}
	reason, err := p.reasonToKeep(held, live)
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
		if sharedLists[r.Kind] != "" {
			if r.Changes, err = p.ownEntries(live); len(r.Changes) > 0 {
				p.dispose(plan.Update)
			}
		}
		r.Forget = true
	}
	return err
}

func (p *Planner) planDetachment(live tree.Tree) error {
	r := p.resource
	changes, err := p.ownEntries(live)
	switch {
	case len(changes) == 0:
		r.Forget = true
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

// ownEntries returns the removal of each entry that is this manager's alone.
func (p *Planner) ownEntries(live tree.Tree) ([]plan.Change, error) {
	r := p.resource
	dropped, err := p.policy.Book.Drop(r.Kind, r.ID, nil, live)
	var changes []plan.Change
	for _, path := range dropped.Remove {
		changes = append(changes, plan.Change{Path: path, Before: diff.Get(r.Kind, live, path), Dropped: true})
	}
	return changes, err
}

// reasonToKeep says why a resource is not this manager's to delete, or returns "".
func (p *Planner) reasonToKeep(held *state.Resource, live tree.Tree) (string, error) {
	r := p.resource
	if r.Kind == schema.Cluster {
		return "", nil // Only a teardown, which names it, makes a cluster a leftover.
	}
	who, err := p.policy.Book.Declarer(r.Kind, r.ID)
	if who == "" {
		who = p.policy.Declarer(r.ID)
	}
	switch {
	case err != nil:
		return "", err
	case who != "":
		return DeclaredBy(who), nil
	case held == nil || r.Kind != schema.NodePool && !held.Created:
		return "this manager's record does not show that it created it", nil
	case r.Kind != schema.NodePool && held.ServerID != cloudapi.ServerID(live):
		return "the one that this manager created is gone, and this is another of its name", nil
	}
	return othersEntries(r.Kind, held, live), nil
}

// DeclaredBy is the reason to keep a resource that another manager declares.
func DeclaredBy(who string) string { return "manager " + who + " declares it" }

func othersEntries(kind string, held *state.Resource, live tree.Tree) string {
	list := sharedLists[kind]
	if list == "" || kind == schema.TargetPool { // Instance groups put a target pool's instances there.
		return ""
	}
	_, entries := diff.Compare(kind, live, tree.Tree{list: []any{}}, diff.Options{})
	i := slices.IndexFunc(entries, func(entry plan.Entry) bool {
		_, ours := held.Claims[entry.Path]
		return !ours
	})
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("it holds %s, which this manager did not set", entries[i].Path)
}

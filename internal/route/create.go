package route

import (
	"cmp"
	"maps"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Create returns the request that creates a resource.
//
// What only an update can set is left out, so follow a creation with Update for whatever still differs.
func (t *Table) Create(id string, settings tree.Tree) (Request, error) {
	if t.Creation == nil {
		return Request{}, t.unknown()
	}
	return t.Creation(t, id, settings)
}

// Delete returns the request that deletes a resource. For a kind that has no
// such call, it names a method that the client refuses.
func (t *Table) Delete(id string) Request {
	return unguarded(cmp.Or(t.Deletion, t.Kind+".delete"), plan.Deletes, id, nil)
}

// Creating returns the request that creates a resource by a method.
func Creating(method, id string, body tree.Tree) Request {
	return unguarded(method, plan.Creates, id, body)
}

func unguarded(method string, effect plan.Effect, id string, body tree.Tree) Request {
	return Request{
		Step:   plan.Step{Method: method, Guard: plan.Unguarded, Effect: effect},
		Call:   gcp.Call{Method: method, Name: id, Body: body},
		Reread: true,
	}
}

// Creatable returns a copy of the settings that a creation takes, with the resource's name.
func (t *Table) Creatable(name string, settings tree.Tree) tree.Tree {
	body := tree.Tree{}
	maps.Copy(body, writable(t.Fields(), settings))
	body["name"] = name
	for _, r := range t.ByPath() {
		if r.AfterCreation {
			tree.Delete(body, keys(r.Path)...)
		}
	}
	return body
}

package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// batch is the changes that travel together: those of one row, or of one group of rows.
type batch struct {
	*update
	rows    []*row
	changes []plan.Change
}

func (b *batch) takes(r *row) bool {
	return b.rows[0] == r || r.group != "" && b.rows[0].group == r.group
}

func (b *batch) add(r *row, change plan.Change) {
	if !slices.Contains(b.rows, r) {
		b.rows = append(b.rows, r)
	}
	b.changes = append(b.changes, change)
}

func (b *batch) stage() stage {
	// Network policy goes on after its addon, and off before it.
	if b.rows[0].call == setNetworkPolicy && !tree.As[bool](b.after, "networkPolicy", "enabled") {
		return first
	}
	if b.rows[0].path == "releaseChannel" && b.bridge() != "" {
		return regular
	}
	return b.rows[0].stage
}

func (b *batch) requests() ([]Request, error) {
	if steps := b.rows[0].steps; steps != nil {
		return steps(b)
	}
	return []Request{b.whole()}, nil
}

// whole returns the request that gives each row's field its new value. An object
// goes as the live one with the changes on top, since GKE has no update mask.
func (b *batch) whole() Request {
	r := b.request(b.rows[0].call, b.changes)
	for _, row := range b.rows {
		b.put(r, row.field, b.value(b.after, row.path))
	}
	if b.rows[0].call.mergePatch {
		for _, change := range b.changes {
			path, _ := tree.ParsePath(change.Path) // route has parsed it.
			if change.After == nil && !path[len(path)-1].Bracket {
				tree.Set(r.Call.Body, nil, path.Keys()...)
			}
		}
	}
	return r
}

// sending returns a request for some of the changes that gives the first row's field a value.
func (b *batch) sending(value any, changes []plan.Change) Request {
	r := b.request(b.rows[0].call, changes)
	b.put(r, b.rows[0].field, value)
	return r
}

// request returns a call that holds nothing yet but its guard.
func (b *batch) request(c *call, changes []plan.Change) Request {
	r := Request{
		Step:   plan.Step{Method: c.method, Guard: plan.Unguarded, Effect: plan.InPlace},
		Call:   gcp.Call{Method: c.method, Name: b.id, Body: tree.Tree{}},
		Reread: true,
	}
	for _, change := range changes {
		r.Paths = append(r.Paths, change.Path)
	}
	for _, row := range b.rows {
		if row.effect == plan.RecreatesNodes {
			r.Effect, r.Detail = row.effect, "recreates "+b.nodes()
		}
	}
	guarded := b.live
	if c.onCluster {
		guarded = b.Cluster
		r.Call.Name, _, _ = strings.Cut(b.id, "/nodePools/")
	}
	if guard := tree.As[string](guarded, keys(c.guard)...); guard != "" {
		r.Guard, r.Reread = c.guardName(), c.onCluster
		b.put(r, c.guard, guard)
	}
	return r
}

// put sets a field of a request's envelope. An object is laid over what is there, which may be the guard.
func (b *batch) put(r Request, field string, value any) {
	at := keys(field)
	if envelope := b.rows[0].call.envelope; envelope != "" {
		at = slices.Insert(at, 0, envelope)
	}
	if object, ok := value.(tree.Tree); ok {
		for key, child := range tree.As[tree.Tree](r.Call.Body, at...) {
			object[key] = child
		}
	}
	tree.Set(r.Call.Body, value, at...)
}

// value returns a copy of the value at a path. An absent one is spelled out as
// its zero, since a request that omits a field leaves it as it is.
func (u *update) value(t tree.Tree, path string) any {
	if v := tree.Get(t, keys(path)...); v != nil {
		return tree.Clone(v)
	}
	parsed, _ := tree.ParsePath(path) // A test holds the tables' paths against the schema.
	field := schema.Of(u.table.kind).At(parsed)
	if len(field.Enum) > 0 && field.Omitted != nil {
		return field.Omitted
	}
	return field.Zero()
}

// touches reports whether a change of the batch is at or below a path.
func (b *batch) touches(path string) bool {
	return slices.ContainsFunc(b.changes, func(change plan.Change) bool {
		rest, ok := strings.CutPrefix(change.Path, path)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// nodes names the nodes that a step recreates.
func (u *update) nodes() string {
	if u.table.kind == schema.Cluster {
		return "the nodes of every pool"
	}
	return cmp.Or(count(u.Nodes, "node"), "the pool's nodes")
}

// count returns "1 node" or "2 nodes", and "" for none.
func count(n int, noun string) string {
	switch n {
	case 0:
		return ""
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// without returns the elements of a that b lacks.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(s string) bool { return slices.Contains(b, s) })
}

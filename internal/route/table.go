package route

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// call is a method that updates a resource.
type call struct {
	method string
	// envelope is the object that holds the request's fields and its guard, if they are not at the top.
	envelope string
	// guard is where the guard is, both in the live resource and in the envelope. It is empty if there is none.
	guard string
	// onCluster marks a pool's call that goes to its cluster, with the cluster's guard.
	onCluster bool
	// mergePatch marks a call in which an omitted field stays and null clears one.
	mergePatch bool
}

func (c *call) guardName() string {
	return cmp.Or(c.guard[strings.LastIndexByte(c.guard, '.')+1:], plan.Unguarded)
}

// stage is a place in the order of a resource's steps. Within one, steps go by path.
type stage int

const (
	// first is for what later steps obey or depend on.
	first stage = iota - 2
	early
	regular
	late
	last
)

// row says how the field at path, and everything below it that has no row of its own, is changed.
type row struct {
	path string
	// call is nil for a create-only field.
	call *call
	// field is the dotted place in the call's envelope that takes the value at path.
	field string
	// effect is InPlace if empty.
	effect plan.Effect
	stage  stage
	// Changes to rows of one group travel in one request. Other rows go alone.
	group string
	// note is what a reader should know of the field; for a create-only one, what to do instead.
	note string
	// oneWay returns what is wrong with a change that only a new resource can have, or "".
	oneWay func(live tree.Tree, change plan.Change) string
	// steps builds the requests where batch.whole is not enough. The rows of a group share it.
	steps func(*batch) ([]Request, error)
	// afterCreation marks a field that a creation ignores, so that only an update sets it.
	afterCreation bool
	// attached marks a field that a task of another kind writes, by call.
	attached bool
}

// createOnly returns why a change takes a new resource, or "" if it does not.
func (r *row) createOnly(live tree.Tree, change plan.Change) string {
	switch {
	case r.call == nil:
		return "can only be set at creation"
	case r.oneWay != nil:
		return r.oneWay(live, change)
	}
	return ""
}

// fixed returns rows for create-only fields, given as words, below a prefix.
func fixed(prefix, names string) []row {
	return each(row{path: prefix}, names)
}

// each returns a copy of a row for each word, with the word added to its path and its field.
func each(model row, names string) []row {
	var rows []row
	for name := range strings.FieldsSeq(names) {
		r := model
		r.path, r.field = model.path+name, model.field+name
		rows = append(rows, r)
	}
	return rows
}

// table is all that is known of how to write one kind.
type table struct {
	kind string
	// noun is the kind in a sentence, and collection the first half of its methods' names.
	noun, collection string
	// reference is the page of Google's REST reference.
	reference string
	// build returns the rows. Of two with one path the later wins, so the regular rule goes first.
	build func() []row
	once  sync.Once
	rows  map[string]*row
}

const (
	gkeReference     = "https://cloud.google.com/kubernetes-engine/docs/reference/rest/v1/"
	computeReference = "https://cloud.google.com/compute/docs/reference/rest/v1/"
	iamReference     = "https://cloud.google.com/iam/docs/reference/rest/v1/"
)

var tables = []*table{
	{kind: schema.Cluster, noun: "cluster", collection: "clusters", reference: gkeReference + "projects.locations.clusters", build: clusterRows},
	{kind: schema.NodePool, noun: "node pool", collection: "nodePools", reference: gkeReference + "projects.locations.clusters.nodePools", build: poolRows},
	computeTable(schema.Network, "network", "networks", networkRows),
	computeTable(schema.Subnetwork, "subnetwork", "subnetworks", subnetworkRows),
	computeTable(schema.Router, "router", "routers", routerRows),
	computeTable(schema.Firewall, "firewall rule", "firewalls", firewallRows),
	computeTable(schema.Address, "address", "addresses", addressRows),
	computeTable(schema.HTTPHealthCheck, "health check", "httpHealthChecks", healthCheckRows),
	computeTable(schema.TargetPool, "target pool", "targetPools", targetPoolRows),
	computeTable(schema.PoolHealthCheck, "target pool", "targetPools", poolHealthCheckRows),
	computeTable(schema.ForwardingRule, "forwarding rule", "forwardingRules", forwardingRuleRows),
	{kind: schema.ServiceAccount, noun: "service account", collection: "serviceAccounts", reference: iamReference + "projects.serviceAccounts", build: serviceAccountRows},
}

func computeTable(kind, noun, collection string, build func() []row) *table {
	return &table{kind: kind, noun: noun, collection: collection, reference: computeReference + collection, build: build}
}

// tableOf returns a kind's table. Its rows are built on first use, since a plan with no changes needs none.
func tableOf(kind string) (*table, error) {
	for _, t := range tables {
		if t.kind == kind {
			t.once.Do(func() {
				t.rows = map[string]*row{}
				for _, r := range t.build() {
					t.rows[r.path] = &r
				}
			})
			return t, nil
		}
	}
	return nil, fmt.Errorf("no calls are known for the kind %q", kind)
}

// find returns the row nearest to a path, or nil.
func (t *table) find(path tree.Path) *row {
	for n := len(path); n > 0; n-- {
		if r := t.rows[path[:n].String()]; r != nil {
			return r
		}
	}
	return nil
}

// route returns the row by which a change is made, or why it cannot be.
func (t *table) route(live tree.Tree, change plan.Change) (*row, error) {
	path, err := tree.ParsePath(change.Path)
	if err != nil {
		return nil, err
	}
	r := t.find(path)
	switch {
	case r == nil || t.explain(path).Class == OutputOnly:
		return nil, refuse(change.Path, "gkeup knows no call that changes it; remove it from the manifest")
	case r.attached:
		return nil, refuse(change.Path, "is written by a task of its own, not with the %s", t.noun)
	}
	// The service reads a request that holds only an enum's zero as an empty one.
	if f := schema.Of(t.kind).At(path); r.call == updateCluster && r.path == change.Path && !strings.Contains(r.field, ".") && len(f.Enum) > 0 && change.After == f.Enum[0] {
		return nil, refuse(change.Path, "cannot go back to %s; declare one of %s", f.Enum[0], strings.Join(f.Enum[1:], ", "))
	}
	why := r.createOnly(live, change)
	if why == "" {
		return r, nil
	}
	instead := "replace the " + t.noun + " with --allow-replace"
	if t.kind == schema.Cluster {
		instead = "create another cluster and move the workloads to it"
	}
	return nil, refuse(change.Path, "%s; declare the live value, leave the field out, or %s", why, instead)
}

// keys splits a path of the tables, which has only plain words.
func keys(path string) []string { return strings.Split(path, ".") }

// staysOn is the oneWay of a feature that can be turned on but not off.
func staysOn(_ tree.Tree, change plan.Change) string {
	if change.After == true {
		return ""
	}
	return "cannot be turned off once it is on"
}

// staysSet is the oneWay of a field whose empty value the request cannot tell from an absent one.
func staysSet(_ tree.Tree, change plan.Change) string {
	if list, isList := change.After.([]any); change.After == nil || change.After == "" || isList && len(list) == 0 {
		return "can be changed but not cleared"
	}
	return ""
}

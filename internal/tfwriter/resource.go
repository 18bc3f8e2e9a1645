package tfwriter

import (
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// resource is one resource block of the module. A Resource makes none, one or several.
type resource struct {
	Resource
	layout *layout

	// key identifies the block from run to run, and is its import ID.
	key string
	// typ and label make its address. The label starts as a wish, which layout.assignLabels may change.
	typ, label string
	// exists marks a block that adopts a live resource.
	exists bool
	// fill builds the body, once every address is known.
	fill func()

	body *block
	// referred holds the blocks that the body refers to.
	referred []*resource
	// ignored maps each entry of ignore_changes to its reason.
	ignored map[string]string
	// refused maps each declared field with no Terraform form to the rest of that sentence.
	refused map[string]string
	// lacks names an argument that the provider demands of the resource and that nothing supplies.
	lacks string
	// epilogue is written at the end of the body.
	epilogue string
}

// neverReturned is the reason to ignore an argument whose absence after an import would replace the resource.
const neverReturned = "the API never returns it"

func (r *resource) address() string { return r.typ + "." + r.label }

// attribute returns an expression for an attribute of another block.
func (r *resource) attribute(other *resource, name string) expression {
	r.referred = append(r.referred, other)
	return expression(other.address() + "." + name)
}

// refuse notes that declared fields have no Terraform form, or none under a condition.
func (r *resource) refuse(condition string, fields ...string) {
	for _, field := range fields {
		if field != "" {
			r.refused[field] = strings.TrimSpace("has no Terraform form " + condition)
		}
	}
}

// leaveAlone keeps Terraform from resetting a live value, or the lack of one, that an argument cannot express.
func (r *resource) leaveAlone(spec *argument) {
	if !r.exists {
		return
	}
	steps := strings.Split(spec.path, ".")[1:]
	if spec.required && spec.shape == "string" && spec.fallback == nil && len(steps) > 1 {
		steps = steps[:len(steps)-1] // Its block cannot be written without it.
	}
	r.ignored[strings.Join(steps, "[0].")] = "the provider cannot express the live value"
}

// changes reports whether gkeup would change the live value at a path, or one below it.
func (r *resource) changes(path string) bool {
	return path != "" && slices.ContainsFunc(r.Changes, func(c plan.Change) bool {
		rest, below := strings.CutPrefix(c.Path, path)
		return below && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// segment returns what follows the first of the collections in an ID, such as the region after "regions".
func segment(id string, collections ...string) string {
	parts := strings.Split(id, "/")
	for i := 0; i+1 < len(parts); i += 2 {
		if slices.Contains(collections, parts[i]) {
			return parts[i+1]
		}
	}
	return ""
}

// accountName returns the part of a service account's ID or email that its owner chose.
func accountName(id string) string {
	name, _, _ := strings.Cut(path.Base(id), "@")
	return strings.TrimPrefix(name, "serviceAccount:")
}

// plan returns the blocks that a managed Resource makes, with their bodies still to fill.
func (l *layout) plan(source Resource) []*resource {
	switch source.Kind {
	case schema.PoolHealthCheck:
		return nil // It is an argument of its target pool.
	case schema.ProjectIAMMember:
		return l.planRoles(source)
	case schema.TargetPoolMembers:
		return l.planMembers(source)
	}
	r := l.newResource(source, source.ID, resourceTypes[source.Kind], path.Base(source.ID))
	r.exists, r.fill = source.Live != nil, r.fillSettings
	switch source.Kind {
	case schema.NodePool:
		r.label = segment(r.ID, "clusters") + "_" + r.label
	case schema.ServiceAccount:
		r.label = accountName(r.ID)
	case schema.Address:
		if segment(r.ID, "regions") == "" {
			r.typ = "google_compute_global_address"
		}
	case schema.Router:
		return append([]*resource{r}, l.planNATs(r)...)
	}
	return []*resource{r}
}

func (l *layout) newResource(source Resource, key, typ, label string) *resource {
	return &resource{Resource: source, layout: l, key: key, typ: typ, label: label, ignored: map[string]string{}, refused: map[string]string{}}
}

// settings returns what the resource is to hold: the declared settings, or the live ones with gkeup's changes on top.
func (r Resource) settings() tree.Tree {
	values := tree.Tree{}
	if r.Live != nil {
		values = diff.Writable(r.Kind, diff.Apply(r.Kind, diff.Live(r.Kind, tree.Clone(r.Live)), r.Changes))
	}
	overlay(schema.Of(r.Kind), values, r.Settings)
	return values
}

// fillSettings builds the body of a kind that has a resource type.
func (r *resource) fillSettings() {
	values := r.settings()
	delete(values, "name")
	prepare, finish := func(tree.Tree) {}, func() {}
	switch r.Kind {
	case schema.Cluster:
		prepare, finish = r.prepareCluster, r.finishCluster
	case schema.NodePool:
		prepare, finish = r.prepareNodePool, r.finishNodePool
	case schema.Router:
		delete(values, "nats")
	case schema.Subnetwork:
		finish = r.finishSubnetwork
	case schema.TargetPool:
		finish = r.finishTargetPool
	case schema.ServiceAccount:
		// No manifest can hold this field, yet the provider would enable the account again.
		if r.Live["disabled"] == true {
			r.body.set("disabled", true)
		}
	}
	if r.exists && values["params"] != nil {
		r.ignored["params"] = neverReturned
	}
	prepare(values)
	r.identify(path.Base(r.ID))
	r.convert(position{field: schema.Of(r.Kind), name: r.Kind, declared: r.Settings, into: r.body}, values)
	r.settle(r.body)
	finish()
}

// identify writes the arguments that say which resource this is.
func (r *resource) identify(name string) {
	identity := map[string]any{
		"project":    segment(r.ID, "projects"),
		"location":   segment(r.ID, "locations"),
		"region":     segment(r.ID, "regions"),
		"name":       name,
		"account_id": accountName(name),
	}
	if r.Kind == schema.NodePool {
		// A pool that names its cluster by ID is replaced after an import.
		identity["cluster"] = r.nameOf(path.Dir(path.Dir(r.ID)))
	}
	for argument, value := range identity {
		if r.body.spec.children[argument] != nil {
			r.body.attributes[argument] = attribute{value: value, source: "name", idle: true}
		}
	}
}

// nameOf returns the name of the resource with an ID, as a reference if the module manages it.
func (r *resource) nameOf(id string) any {
	if other := r.layout.byKey[id]; other != nil {
		return r.attribute(other, "name")
	}
	return path.Base(id)
}

// reference returns an expression for a link to a resource that the module manages, and any other link as a value.
func (r *resource) reference(kind, link string, spec *argument) any {
	if kind == schema.ServiceAccount {
		if account := r.layout.account(link); account != nil {
			return r.attribute(account, "email")
		}
		return link
	}
	start := strings.Index(link, "projects/")
	if start < 0 {
		return link
	}
	id := link[start:]
	switch other := r.layout.byKey[id]; {
	case other == nil && strings.HasSuffix(spec.path, ".backup_pool"):
		// The provider compares this one link letter by letter.
		return "https://www.googleapis.com/compute/v1/" + id
	case other == nil:
		return id
	case strings.HasSuffix(spec.path, ".ip_address"):
		return r.attribute(other, "address")
	case r.Kind == schema.Cluster || r.Kind == schema.NodePool:
		return r.attribute(other, "id")
	default:
		return r.attribute(other, "self_link")
	}
}

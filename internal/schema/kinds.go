package schema

import (
	"slices"
	"strings"
	"sync"
)

// message is a type of an API, as hack/gen-schema writes it.
type message struct {
	name       string
	properties []property
}

type property struct {
	name       string
	shape      Type
	in         Type // List or Map if the property is a collection of shape.
	message    string
	form       Form
	enum       []string
	outputOnly bool
	deprecated bool
}

// attachmentMessages describes the kinds that are gkeup's own, sorted by name.
var attachmentMessages = []message{
	{PoolHealthCheck, []property{{name: "healthCheck"}}},
	{ProjectIAMMember, []property{{name: "roles", in: List}}},
	{TargetPoolMembers, []property{{name: "nodePools", in: List}}},
}

type kind struct {
	// specKey is the key of a manifest's spec that declares the kind.
	specKey  string
	name     string
	messages []message
	root     string
	// enumsStartAtZero holds for GKE, which omits an enum's first value. Compute sorts its enums by name.
	enumsStartAtZero bool

	once  sync.Once
	field *Field
}

var kinds = []*kind{
	{name: Cluster, specKey: "cluster", messages: containerMessages, root: "Cluster", enumsStartAtZero: true},
	{name: NodePool, specKey: "nodePools", messages: containerMessages, root: "NodePool", enumsStartAtZero: true},
	{name: Network, specKey: "networks", messages: computeMessages, root: "Network"},
	{name: Subnetwork, specKey: "subnetworks", messages: computeMessages, root: "Subnetwork"},
	{name: Router, specKey: "routers", messages: computeMessages, root: "Router"},
	{name: Firewall, specKey: "firewalls", messages: computeMessages, root: "Firewall"},
	{name: Address, specKey: "addresses", messages: computeMessages, root: "Address"},
	{name: HTTPHealthCheck, specKey: "httpHealthChecks", messages: computeMessages, root: "HttpHealthCheck"},
	{name: TargetPool, specKey: "targetPools", messages: computeMessages, root: "TargetPool"},
	{name: ForwardingRule, specKey: "forwardingRules", messages: computeMessages, root: "ForwardingRule"},
	{name: ServiceAccount, specKey: "serviceAccounts", messages: iamMessages, root: "ServiceAccount"},
	{name: PoolHealthCheck, messages: attachmentMessages, root: PoolHealthCheck},
	{name: TargetPoolMembers, messages: attachmentMessages, root: TargetPoolMembers},
	{name: ProjectIAMMember, messages: attachmentMessages, root: ProjectIAMMember},
}

// Kinds returns the name of every kind, the attachment kinds last.
func Kinds() []string {
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = k.name
	}
	return names
}

// SpecKey returns the key of a manifest's spec that declares a kind, or "" if there is none.
func SpecKey(name string) string {
	for _, k := range kinds {
		if k.name == name {
			return k.specKey
		}
	}
	return ""
}

// Of returns the root Object of a kind, or nil if there is no such kind. It is safe for concurrent use.
func Of(name string) *Field {
	for _, k := range kinds {
		if k.name == name {
			k.once.Do(k.build)
			return k.field
		}
	}
	return nil
}

func (k *kind) build() {
	k.field = k.expand(property{name: k.name, shape: Object, message: k.root})
	for _, p := range extensions(k.name) {
		k.field.Fields[p.name] = k.expand(p)
		k.field.Fields[p.name].Extension = true
	}
	for _, row := range irregular(k.name) {
		for _, f := range k.field.find(row.path) {
			row.apply(f)
		}
	}
	k.field.inherit()
}

// expand builds a field of its own for each place where a message occurs, so that a row can single one out.
func (k *kind) expand(p property) *Field {
	f := &Field{Name: p.name, Type: p.shape, Message: p.message, Enum: p.enum}
	f.Form = p.form
	if p.enum != nil && k.enumsStartAtZero {
		f.Omitted = p.enum[0]
	}
	if p.shape == Object {
		i, _ := slices.BinarySearchFunc(k.messages, p.message, func(m message, name string) int { return strings.Compare(m.name, name) })
		f.Fields = make(map[string]*Field, len(k.messages[i].properties))
		for _, child := range k.messages[i].properties {
			f.Fields[child.name] = k.expand(child)
		}
	}
	if p.in == List || p.in == Map {
		f = &Field{Name: p.name, Type: p.in, Elem: f, Shared: p.in == Map}
	}
	f.OutputOnly, f.Deprecated = p.outputOnly, p.deprecated
	return f
}

// find returns the fields at a row's path, which steps through collections
// without naming a key. A path that starts with "*." matches at any depth.
func (f *Field) find(path string) []*Field {
	rest, anywhere := strings.CutPrefix(path, "*.")
	var found []*Field
	at := f
	for name := range strings.SplitSeq(rest, ".") {
		if at = at.element().Fields[name]; at == nil {
			break
		}
	}
	if at != nil {
		found = append(found, at)
	}
	if anywhere {
		for _, child := range f.element().Fields {
			found = append(found, child.find(path)...)
		}
	}
	return found
}

// element returns what a collection holds, or else f itself.
func (f *Field) element() *Field {
	if f.Elem != nil {
		return f.Elem
	}
	return f
}

// inherit passes down the flags that cover everything below a field.
func (f *Field) inherit() {
	pass := func(child *Field) {
		child.OutputOnly = child.OutputOnly || f.OutputOnly
		child.Secret = child.Secret || f.Secret
		child.Extension = child.Extension || f.Extension
		child.AtCreation = child.AtCreation || f.AtCreation
		child.inherit()
	}
	if f.Elem != nil {
		pass(f.Elem)
	}
	for _, child := range f.Fields {
		pass(child)
	}
}

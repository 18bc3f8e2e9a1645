package manifest

import (
	"maps"
	"sync"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

const (
	clusterKind  = "Cluster"
	defaultsKind = "ClusterDefaults"
	// anchorPrefix starts the top-level keys that are ignored, so that anchors have a place to live.
	anchorPrefix = "x-"

	defaultManager = "default"
	syncLifecycle  = "Sync"
	globalRegion   = "global"
)

// section is a key of spec that declares resources.
type section struct {
	kind string
	// name and region check an entry's name and region. Only a regional kind has a region.
	name, region rule
	ownProject   bool
}

func (s section) key() string { return schema.SpecKey(s.kind) }

var sections = []section{
	{kind: schema.Cluster},
	{kind: schema.NodePool, name: gkeName},
	{kind: schema.Network, name: computeName, ownProject: true},
	{kind: schema.Subnetwork, name: computeName, ownProject: true, region: regionName},
	{kind: schema.Router, name: computeName, ownProject: true, region: regionName},
	{kind: schema.Firewall, name: computeName, ownProject: true},
	{kind: schema.Address, name: computeName, ownProject: true, region: regionOrGlobal},
	{kind: schema.HTTPHealthCheck, name: computeName, ownProject: true},
	{kind: schema.TargetPool, name: computeName, ownProject: true, region: regionName},
	{kind: schema.ForwardingRule, name: computeName, ownProject: true, region: regionName},
	{kind: schema.ServiceAccount, name: accountName, ownProject: true},
}

// entryKeys say which resource an entry is and how to treat it. They are no settings.
var entryKeys = []string{"name", "lifecycle", "exclusive", "project", "region"}

// misplaced holds the keys of spec.cluster that have another place in a manifest.
var misplaced = map[string]string{
	"name":               "use metadata.name",
	"project":            "use spec.project",
	"location":           "use spec.location",
	"zone":               "use spec.location",
	"region":             "use spec.location",
	"kubernetesVersion":  "use spec.kubernetesVersion",
	"deletionProtection": `did you mean "spec.deletionProtection"?`,
	"nodePools":          "move the pools to spec.nodePools",
	"nodeConfig":         "move it to the config of an entry of spec.nodePools",
	"initialNodeCount":   "move it to an entry of spec.nodePools",
}

// documentFormat describes a whole document as one field, so that one walk reads all of it.
type documentFormat struct {
	root, spec, cluster *schema.Field
	// rules check the text of a scalar, or the keys of a map.
	rules map[*schema.Field]rule
	// most is the service's limit on the entries of a collection.
	most map[*schema.Field]int
}

var format = sync.OnceValue(func() *documentFormat {
	d := &documentFormat{rules: map[*schema.Field]rule{}, most: map[*schema.Field]int{}}
	text := func(check rule) *schema.Field {
		f := &schema.Field{Type: schema.String}
		d.rules[f] = check
		return f
	}
	d.spec = object(map[string]*schema.Field{
		"project":            text(projectID),
		"location":           text(locationName),
		"manager":            text(managerName),
		"kubernetesVersion":  text(versionFloor),
		"deletionProtection": {Type: schema.Bool},
	})
	for _, s := range sections {
		entry := object(maps.Clone(schema.Of(s.kind).Fields))
		entry.Message = schema.Of(s.kind).Message
		for _, key := range entryKeys {
			delete(entry.Fields, key)
		}
		entry.Fields["lifecycle"] = &schema.Field{Enum: []string{syncLifecycle, "Ignore", "WarnIfInsufficientAccess", "ExistsAndValidates", "ExistsAndWarnIfChanges"}}
		entry.Fields["exclusive"] = &schema.Field{Type: schema.List, Elem: text(exclusivePath(s.kind))}
		if s.ownProject {
			entry.Fields["project"] = text(projectID)
		}
		if s.region != nil {
			entry.Fields["region"] = text(s.region)
		}
		if s.kind == schema.Cluster {
			maps.DeleteFunc(entry.Fields, func(key string, _ *schema.Field) bool { return misplaced[key] != "" })
			d.cluster, d.spec.Fields[s.key()] = entry, entry
			continue
		}
		entry.Fields["name"] = text(s.name)
		d.spec.Fields[s.key()] = &schema.Field{
			Type: schema.List, Elem: entry, KeyFields: []string{"name"},
			Key: func(entry any) string {
				object, _ := entry.(tree.Tree)
				return tree.As[string](object, "name")
			},
		}
	}
	d.root = object(map[string]*schema.Field{
		"apiVersion": {Enum: []string{APIVersion}},
		"kind":       {Enum: []string{clusterKind, defaultsKind}},
		"extends":    {},
		"metadata":   object(map[string]*schema.Field{"name": text(gkeName), "labels": {Type: schema.Map, Elem: &schema.Field{}}}),
		"spec":       d.spec,
	})
	d.addValueRules()
	return d
})

func object(fields map[string]*schema.Field) *schema.Field {
	return &schema.Field{Type: schema.Object, Fields: fields}
}

// childOf returns the field under a key of an object, or the elements' field of a collection.
func childOf(f *schema.Field, key string) *schema.Field {
	if f.Type == schema.Object {
		return f.Fields[key]
	}
	return f.Elem
}

// isNamedList reports whether a list's entries are told apart by their names.
func isNamedList(f *schema.Field) bool {
	return len(f.KeyFields) == 1 && f.KeyFields[0] == "name"
}

// settable reports whether a manifest may hold a field.
func settable(f *schema.Field) bool { return !f.OutputOnly && !f.Secret }

// kindOf returns a document's kind, or "" if it is none of ours. Nothing else in such a
// document is reported: its fields are not wrong, they belong to another format.
func kindOf(root *node, problems *Errors) string {
	version, kind := root.textOf("apiVersion"), root.textOf("kind")
	const start = "start it with `apiVersion: " + APIVersion + "` and `kind: Cluster`"
	sample := root
	if root.shape == listShape && len(root.children) > 0 {
		sample = root.children[0]
	}
	switch {
	case version == "" && (sample.get("currentMasterVersion") != nil || sample.get("selfLink") != nil || sample.get("masterAuth") != nil):
		problems.add(root.position(), "this looks like the output of `gcloud container clusters describe`, which is not a manifest: `gkeup import cluster NAME --project PROJECT --location LOCATION` prints one")
	case root.shape != mapShape:
		problems.add(root.position(), "a manifest is a map of keys, and this is %s: %s", describe(root), start)
	case version == "":
		problems.add(root.position(), "the document has no apiVersion: %s", start)
	case version != APIVersion:
		problems.add(root.get("apiVersion").valuePosition(), "apiVersion: this gkeup reads %s, not %s: correct it, or move the file away if it is another tool's", APIVersion, quote(version))
	case kind == "":
		problems.add(root.position(), "the document has no kind: %s", start)
	case kind != clusterKind && kind != defaultsKind:
		problems.add(root.get("kind").valuePosition(), "kind: %s is not a kind of manifest: use %s or %s", quote(kind), clusterKind, defaultsKind)
	default:
		return kind
	}
	return ""
}

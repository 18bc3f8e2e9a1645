package manifest

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/gcpname"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// builder makes a Document of a merged node, and checks what involves more than one field.
type builder struct {
	*Document
	root     *node
	source   func() *node
	problems *Errors
	// field and node are those of the latest entry, the one being checked.
	field *schema.Field
	node  *node
}

func build(root *node, source func() *node, problems *Errors) *Document {
	t := (&decoder{problems: problems}).object(format().root, root)
	delete(t, "extends")
	spec := tree.As[tree.Tree](t, "spec")
	b := builder{root: root, source: source, problems: problems, Document: &Document{
		Name:               tree.As[string](t, "metadata", "name"),
		Project:            tree.As[string](spec, "project"),
		Location:           tree.As[string](spec, "location"),
		Manager:            tree.As[string](spec, "manager"),
		KubernetesVersion:  tree.As[string](spec, "kubernetesVersion"),
		DeletionProtection: tree.As[bool](spec, "deletionProtection"),
		Tree:               t,
		Position:           root.position(),
	}}
	if root.get("spec").get("manager") == nil {
		b.Manager = defaultManager
	}
	for key, value := range tree.As[tree.Tree](t, "metadata", "labels") {
		if b.Labels == nil {
			b.Labels = map[string]string{}
		}
		b.Labels[key], _ = value.(string)
	}
	b.require("metadata", "name", "the name of the GKE cluster")
	b.require("spec", "project", "the id of the cluster's project")
	b.require("spec", "location", "the cluster's region or zone")

	b.addEntry(sections[0], tree.As[tree.Tree](spec, "cluster"), cmp.Or(root.get("spec").get("cluster"), root))
	if specNode := root.get("spec"); spec != nil {
		for _, child := range specNode.children {
			if i := slices.IndexFunc(sections, func(s section) bool { return s.key() == child.key }); i > 0 {
				b.addSection(sections[i], tree.List[tree.Tree](spec, child.key), child)
			}
		}
	}
	return b.Document
}

// require reports a missing field, unless its parent is of the wrong type and has been reported.
func (b *builder) require(parent, key, meaning string) {
	if n := b.root.get(parent); n.get(key) == nil && (n == nil || n.shape == mapShape) {
		b.problems.add(cmp.Or(n, b.root).position(), "%s.%s is missing: set it to %s", parent, key, meaning)
	}
}

func (b *builder) addSection(s section, entries []tree.Tree, list *node) {
	// Each map in the list became an entry, and nothing else did.
	for _, n := range list.children {
		if n.shape == mapShape && len(entries) > 0 {
			b.addEntry(s, entries[0], n)
			entries = entries[1:]
		}
	}
}

func (b *builder) addEntry(s section, declared tree.Tree, n *node) {
	e := &Entry{
		Kind:      s.kind,
		Name:      b.Name,
		Lifecycle: cmp.Or(tree.As[string](declared, "lifecycle"), syncLifecycle),
		Project:   cmp.Or(tree.As[string](declared, "project"), b.Project),
		Settings:  make(tree.Tree, len(declared)),
		Position:  n.position(),
		path:      tree.Path{{Key: "spec"}, {Key: s.key()}},
		source:    b.source,
	}
	if s.kind != schema.Cluster {
		e.Name = n.textOf("name")
		e.path = e.path.Entry(e.Name)
	}
	if s.region != nil {
		e.Region = cmp.Or(tree.As[string](declared, "region"), b.Region())
	}
	for _, path := range tree.List[string](declared, "exclusive") {
		if path = diff.Canonical(s.kind, path); !slices.Contains(e.Exclusive, path) {
			e.Exclusive = append(e.Exclusive, path)
		}
	}
	maps.Copy(e.Settings, declared)
	for _, key := range entryKeys {
		delete(e.Settings, key)
	}
	b.Entries, b.field, b.node = append(b.Entries, e), elementOf(format().spec.Fields[s.key()]), n
	if !b.problems.full() {
		b.check(e)
	}
}

func (b *builder) check(e *Entry) {
	var twins *diff.Contradiction
	if _, err := diff.Declared(e.Kind, e.Settings); errors.As(err, &twins) {
		b.fail(e, twins.Path, "this contradicts %s: keep one of them, and set the other to null if it is inherited", printable(twins.Other))
	} else if err != nil {
		b.fail(e, "", "%s", printable(err.Error()))
	}
	if e.Kind == schema.TargetPool {
		b.checkMembers(e)
	}
	if e.Kind != schema.Cluster && e.Kind != schema.NodePool {
		return
	}
	for _, zone := range tree.List[string](e.Settings, "locations") {
		if b.Location != "" && gcpname.Region(zone) != b.Region() {
			b.fail(e, tree.Path{{Key: "locations"}}.Entry(zone).String(), "the zone is outside the cluster's region: choose one in %s", b.Region())
		}
	}
	if tree.As[bool](e.Settings, "autopilot", "enabled") && b.Location != b.Region() {
		b.fail(e, "autopilot.enabled", "an Autopilot cluster is regional: set spec.location to %s", b.Region())
	}
	if e.Kind == schema.NodePool {
		b.checkPool(e)
	} else if e.Lifecycle != syncLifecycle && b.root.get("spec").get("manager") == nil {
		b.fail(e, "lifecycle", "a manifest that does not own its cluster needs spec.manager: name your team there, so that its record is not the owner's")
	}
}

// checkMembers refuses a path or a URL that leads to a pool of another cluster.
func (b *builder) checkMembers(e *Entry) {
	own := "/projects/" + b.Project + "/locations/" + b.Location + "/clusters/" + b.Name + "/nodePools/"
	for _, member := range tree.List[string](e.Settings, "nodePools") {
		// GKE's own links put a zonal cluster under zones.
		parent := "/" + strings.Replace(member[:strings.LastIndexByte(member, '/')+1], "/zones/", "/locations/", 1)
		if parent != "/" && !strings.HasSuffix(parent, own) {
			b.fail(e, "nodePools", "%s is not a pool of this cluster: list it in the manifest of its own", printable(member))
		}
	}
}

func (b *builder) checkPool(e *Entry) {
	if tree.As[bool](b.Entries[0].Settings, "autopilot", "enabled") {
		b.fail(e, "", "GKE manages the nodes of an Autopilot cluster: remove the pool, or set an inherited spec.nodePools to null")
	}
	b.checkRenaming(e)
	autoscaling := tree.As[tree.Tree](e.Settings, "autoscaling")
	if tree.As[bool](autoscaling, "enabled") && e.Settings["nodeCount"] != nil {
		b.fail(e, "nodeCount", "the autoscaler sets the size of this pool: use initialNodeCount for its first size, or turn autoscaling off")
	}
	for _, limits := range [][2]string{{"minNodeCount", "maxNodeCount"}, {"totalMinNodeCount", "totalMaxNodeCount"}} {
		low, high := tree.As[float64](autoscaling, limits[0]), tree.As[float64](autoscaling, limits[1])
		if high > 0 && low > high {
			b.fail(e, "autoscaling."+limits[0], "%.0f is above %s, which is %.0f: lower the one or raise the other", low, limits[1], high)
		}
	}
}

// checkRenaming refuses an earlier name that is still in use, or that two pools have had.
func (b *builder) checkRenaming(e *Entry) {
	old := tree.As[string](e.Settings, schema.RenamedFrom)
	if old == "" {
		return
	}
	if e.Lifecycle != syncLifecycle {
		b.fail(e, schema.RenamedFrom, "only a pool with the lifecycle Sync can take over from another: remove this key, or the lifecycle")
	}
	for _, pool := range tree.List[tree.Tree](b.Tree, "spec", "nodePools") {
		switch name := tree.As[string](pool, "name"); {
		case name == old:
			b.fail(e, schema.RenamedFrom, "the manifest still declares a pool named %s: remove that pool, or this key", quote(old))
		case name != e.Name && pool[schema.RenamedFrom] == old:
			b.fail(e, schema.RenamedFrom, "the pool %s is renamed from %s too: keep the key on one of them", quote(name), quote(old))
		}
	}
}

// fail reports a problem at a path of the latest entry's settings, or for "" at the entry.
func (b *builder) fail(e *Entry, path, message string, args ...any) {
	steps, _ := tree.ParsePath(path)
	d := decoder{problems: b.problems, path: slices.Concat(e.path, steps)}
	d.fail(locate(b.field, b.node, steps).position(), message, args...)
}

// exclusivePath is the rule for an element of a kind's exclusive list.
func exclusivePath(kind string) rule {
	return func(text string) string {
		known := sharedCollections(kind)
		path, _ := tree.ParsePath(text)
		if slices.Contains(known, strings.Join(path.Keys(), ".")) && schema.Of(kind).At(path) != nil {
			return ""
		}
		const problem = "is not a shared collection: "
		if guess := cmp.Or(nearest(text, known), withEnding(known, "."+text)); guess != "" {
			return problem + "did you mean " + strconv.Quote(guess) + "?"
		}
		if known == nil {
			return problem + "this kind has none, so remove exclusive"
		}
		return problem + "use one of " + strings.Join(known, ", ")
	}
}

func withEnding(paths []string, ending string) string {
	if i := slices.IndexFunc(paths, func(path string) bool { return strings.HasSuffix(path, ending) }); i >= 0 {
		return paths[i]
	}
	return ""
}

// sharedCollections returns the paths of a kind's collections that merge by entry, sorted.
// What lies inside another collection is part of that one's value.
func sharedCollections(kind string) []string {
	var paths []string
	var visit func(f *schema.Field, prefix string)
	visit = func(f *schema.Field, prefix string) {
		for name, child := range f.Fields {
			switch {
			case !settable(child) || child.AtCreation:
			case child.Shared:
				paths = append(paths, prefix+name)
			case child.Type == schema.Object:
				visit(child, prefix+name+".")
			}
		}
	}
	visit(schema.Of(kind), "")
	slices.Sort(paths)
	return paths
}

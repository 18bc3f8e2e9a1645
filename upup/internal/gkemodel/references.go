package gkemodel

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/gcpname"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
)

// Reference is a field that names a resource outside the manifest.
type Reference struct {
	// From is the ID of the task that holds it.
	From string
	// Written is the manifest's text, and Value what stands in the task's settings.
	Written, Value string
	cloudapi.Ref
	path tree.Path
}

// resolve writes a task's references out in full, and orders it after the entries that they name.
func (m *Model) resolve(task delta.Declared) {
	base := task.Base()
	visitReferences(kinds.Fields(base.Kind), nil, base.Settings, func(at tree.Path, kind, written string) string {
		id, value := m.target(m.entries[base.ID], kind, written)
		if target := m.byID[id]; target != nil {
			dependOn(task, target)
			return value
		}
		// GKE looks a short name up itself, and on a shared VPC it is not in the cluster's project.
		if base.Kind == kinds.Cluster && len(at) == 1 && !strings.Contains(written, "/") {
			value = written
		}
		if id != "" {
			m.outsideOf[base.ID] = append(m.outsideOf[base.ID], id)
			m.Outside = append(m.Outside, Reference{
				From: base.ID, Written: written, Value: value, Ref: cloudapi.Ref{Kind: kind, ID: id}, path: slices.Clone(at),
			})
		}
		return value
	})
}

// OutsideOf returns the IDs in Outside that one task refers to.
func (m *Model) OutsideOf(id string) []string { return m.outsideOf[id] }

// visitReferences replaces, in place, each reference in a value by what visit makes of it.
func visitReferences(field *schema.Field, at tree.Path, value any, visit func(at tree.Path, kind, written string) string) any {
	if field == nil {
		return value
	}
	switch value := value.(type) {
	case string:
		if field.Refers != "" && value != "" {
			return visit(at, field.Refers, value)
		}
	case []any:
		for i, element := range value {
			value[i] = visitReferences(field.Elem, at, element, visit)
		}
	case tree.Tree:
		// The order of dependencies is stored, so it must not vary.
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = visitReferences(field.Fields[key], append(at, tree.Step{Key: key}), value[key], visit)
		}
	}
	return value
}

// target returns the ID that a reference names, or "" if it names nothing that
// gkeup can read, and the spelling that the API takes.
func (m *Model) target(from *manifest.Entry, kind, written string) (id, value string) {
	link := gcpname.Relative(written)
	_, notIP := netip.ParseAddr(strings.Split(written, "/")[0])
	switch {
	case kind == kinds.ServiceAccount:
		return m.account(from, path.Base(link))
	case kind == kinds.NodePool:
		return m.idOf(kind, "", "", path.Base(link)), path.Base(link)
	case notIP == nil:
		return "", written
	case strings.HasPrefix(link, "global/"), strings.HasPrefix(link, "regions/"):
		link = "projects/" + from.Project + "/" + link
	case !strings.Contains(link, "/"):
		link = m.named(from, kind, link)
	}
	if cloudapi.ID(path.Dir(path.Dir(link)), kind, path.Base(link)) != link {
		return "", link // Such as a forwarding rule's target that is no target pool.
	}
	return link, link
}

// named returns the ID for a short name: that of a resource beside the one that
// refers to it, unless the manifest declares the name elsewhere only.
func (m *Model) named(from *manifest.Entry, kind, name string) string {
	beside := m.idOf(kind, from.Project, cmp.Or(from.Region, m.Document.Region()), name)
	if elsewhere, declared := m.firstNamed[kindAndName{kind, name}]; declared && m.byID[beside] == nil {
		return elsewhere
	}
	return beside
}

func (m *Model) account(from *manifest.Entry, name string) (id, email string) {
	account, domain, isEmail := strings.Cut(name, "@")
	project, ordinary := strings.CutSuffix(domain, accountDomain)
	switch {
	case name == "default":
		return "", name
	case !isEmail:
		id = m.named(from, kinds.ServiceAccount, name)
		return id, path.Base(id)
	case !ordinary:
		return "", name
	}
	if projectID, scope, scoped := strings.Cut(project, "."); scoped {
		project = scope + ":" + projectID
	}
	return m.idOf(kinds.ServiceAccount, project, "", account), name
}

// Describe says where a reference stands and what it names, as the start of a sentence.
func (m *Model) Describe(r Reference) string {
	field := r.path.String()
	if attached := taskKinds[m.byID[r.From].Base().Kind].field; attached != "" {
		field = attached
	}
	return fmt.Sprintf("%s: %s: %s %q is not in the manifest", m.entries[r.From].PositionOf(field), field, r.Kind, r.Written)
}

// Dangling returns the error for a reference to something that does not exist.
func (m *Model) Dangling(r Reference) error {
	var names []string
	for _, task := range m.Tasks {
		if base := task.Base(); base.Kind == r.Kind {
			names = append(names, base.Name)
		}
	}
	fix := "correct the name"
	if names != nil {
		fix = "name one that is declared (" + strings.Join(names, ", ") + ")"
	}
	return fmt.Errorf("%s, and %s does not exist; declare it under spec.%s, or %s", m.Describe(r), r.ID, kinds.Of(r.Kind).Key, fix)
}

// Package gkemodel turns a manifest's document into tasks, and its references into their order.
package gkemodel

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/stored"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gketasks"
)

// Model is the tasks of one document.
type Model struct {
	Document *manifest.Document
	Cluster  *gketasks.Cluster
	// Tasks are in the manifest's order, the cluster first and attachments after their owners.
	Tasks []delta.Declared
	// Outside holds the references that name no entry of the manifest.
	Outside []Reference

	entries map[string]*manifest.Entry
	byID    map[string]delta.Declared
	// firstNamed holds the ID of the first entry of each kind and name, outside the cluster.
	firstNamed map[kindAndName]string
	// outsideOf holds the IDs in Outside by the task that refers to them.
	outsideOf map[string][]string
	// renamedTo holds the pools that are renamed, by their old IDs.
	renamedTo map[string]*gketasks.NodePool
}

type kindAndName struct{ kind, name string }

// Build returns the tasks of a document.
func Build(doc *manifest.Document) (*Model, error) {
	m := &Model{
		Document:   doc,
		entries:    make(map[string]*manifest.Entry, len(doc.Entries)),
		byID:       make(map[string]delta.Declared, len(doc.Entries)),
		firstNamed: map[kindAndName]string{},
		outsideOf:  map[string][]string{},
		renamedTo:  map[string]*gketasks.NodePool{},
	}
	for _, entry := range doc.Entries {
		settings, err := diff.Declared(kinds.Fields(entry.Kind), entry.Settings)
		if err != nil {
			return nil, &manifest.Error{Position: entry.Position, Message: err.Error()}
		}
		if settings == nil {
			settings = tree.Tree{}
		}
		if entry.Kind == kinds.TargetPool && entry.Project != doc.Project && len(tree.As[[]any](settings, "nodePools")) > 0 {
			return nil, &manifest.Error{Position: entry.PositionOf("nodePools"), Message: fmt.Sprintf(
				"nodePools: the cluster's nodes are in project %s, so their target pool must be too; remove its project", doc.Project)}
		}
		m.declare(entry, settings)
	}
	for _, task := range m.Tasks {
		m.resolve(task)
	}
	m.order()
	return m, nil
}

// Key returns the key of the document's record.
func (m *Model) Key() state.Key { return stored.Key(m.Document) }

// Task returns the task with an ID, or nil.
func (m *Model) Task(id string) delta.Declared { return m.byID[id] }

// Add adds a task that is not in the manifest.
func (m *Model) Add(task delta.Declared) error {
	base := task.Base()
	if base.Kind == "" || base.Name == "" || base.ID == "" || m.byID[base.ID] != nil {
		return fmt.Errorf("task %s needs a Kind, a Name and an ID that no other task has; its ID is %q", base, base.ID)
	}
	m.Tasks, m.byID[base.ID] = append(m.Tasks, task), task
	return nil
}

func (m *Model) add(entry *manifest.Entry, kind, id string, settings tree.Tree, exclusive []string) delta.Declared {
	task := taskKinds[kind].new(delta.Resource{
		Kind: kind, Name: entry.Name, ID: id, Lifecycle: fi.Lifecycle(entry.Lifecycle), Settings: settings, Exclusive: exclusive,
	})
	m.Tasks, m.byID[id], m.entries[id] = append(m.Tasks, task), task, entry
	if name := (kindAndName{kind, entry.Name}); !cloudapi.InCluster(kind) && m.firstNamed[name] == "" {
		m.firstNamed[name] = id
	}
	return task
}

func (m *Model) declare(entry *manifest.Entry, settings tree.Tree) {
	doc := m.Document
	id := m.idOf(entry.Kind, entry.Project, entry.Region, entry.Name)
	owner := m.add(entry, entry.Kind, id, settings, slices.Clone(entry.Exclusive))
	switch task := owner.(type) {
	case *gketasks.Cluster:
		m.Cluster, task.DeletionProtection = task, doc.DeletionProtection
		if doc.KubernetesVersion != "" {
			settings["kubernetesVersion"] = doc.KubernetesVersion
		}
	case *gketasks.NodePool:
		task.Cluster, m.Cluster.NodePools = m.Cluster, append(m.Cluster.NodePools, task)
		task.After = append(task.After, m.Cluster)
		if old := tree.As[string](settings, kinds.RenamedFrom); old != "" {
			m.renamedTo[m.idOf(kinds.NodePool, "", "", old)] = task
		}
	case *gketasks.TargetPool:
		if checks, ok := settings["healthChecks"].([]any); ok {
			attached := m.attach(entry, owner, kinds.PoolHealthCheck, cloudapi.HealthCheckID(id)).Base()
			attached.Settings = tree.Tree{"healthCheck": append(checks, "")[0]}
		}
		m.attach(entry, owner, kinds.TargetPoolMembers, cloudapi.MembersID(id, m.Cluster.ID))
	case *gketasks.ServiceAccount:
		m.attach(entry, owner, kinds.ProjectIAMMember, "projects/"+entry.Project+"/members/serviceAccount:"+emailOf(entry.Project, entry.Name))
	}
}

// attach moves a field of an entry to the task that looks after it.
func (m *Model) attach(entry *manifest.Entry, owner delta.Declared, kind, id string) delta.Declared {
	base, field := owner.Base(), taskKinds[kind].field
	settings := tree.Tree{}
	if value := base.Settings[field]; value != nil {
		settings[field] = value
	}
	delete(base.Settings, field)
	var exclusive []string
	if i := slices.Index(base.Exclusive, field); i >= 0 {
		exclusive, base.Exclusive = []string{field}, slices.Delete(base.Exclusive, i, i+1)
	}
	attached := m.add(entry, kind, id, settings, exclusive)
	dependOn(attached, owner)
	return attached
}

// Idle reports whether a task is for a collection that the manifest does not
// mention. It has work only if the record holds entries that were dropped.
func Idle(task delta.Declared) bool {
	base := task.Base()
	return cloudapi.Attachment(base.Kind) && len(base.Settings) == 0 && len(base.Exclusive) == 0
}

func (m *Model) idOf(kind, project, region, name string) string {
	doc := m.Document
	switch kind {
	case kinds.Cluster:
		return cloudapi.ClusterID(doc.Project, doc.Location, doc.Name)
	case kinds.NodePool:
		return cloudapi.ID(m.Cluster.ID, kind, name)
	case kinds.ServiceAccount:
		return cloudapi.ID("projects/"+project, kind, emailOf(project, name))
	}
	return cloudapi.ID(cloudapi.ComputeScope(kind, project, region), kind, name)
}

const accountDomain = ".iam.gserviceaccount.com"

func emailOf(project, account string) string {
	if domain, id, scoped := strings.Cut(project, ":"); scoped {
		project = id + "." + domain
	}
	return account + "@" + project + accountDomain
}

func dependOn(task, dependency delta.Declared) {
	if base := task.Base(); task != dependency && !slices.Contains(base.After, fi.CloudupTask(dependency)) {
		base.After = append(base.After, dependency)
	}
}

// order adds the dependencies that no reference shows: nodes come up only if
// their account has its roles and, without public addresses, if there is a NAT.
// And a cluster that names no subnetwork gets the one that is named like its network.
func (m *Model) order() {
	cluster := m.Cluster.Settings
	implied := m.byID[m.idOf(kinds.Subnetwork, m.Document.Project, m.Document.Region(), path.Base(m.network()))]
	if implied != nil && cluster["subnetwork"] == nil {
		dependOn(m.Cluster, implied)
	}
	var rolesAndRouters []delta.Declared
	for _, task := range m.Tasks {
		switch task.(type) {
		case *gketasks.ProjectIAMMember, *gketasks.Router:
			rolesAndRouters = append(rolesAndRouters, task)
		}
	}
	for _, task := range m.Tasks {
		base := task.Base()
		if !cloudapi.InCluster(base.Kind) {
			continue
		}
		private := tree.As[bool](cluster, "networkConfig", "defaultEnablePrivateNodes") || tree.As[bool](base.Settings, "networkConfig", "enablePrivateNodes")
		for _, other := range rolesAndRouters {
			switch other := other.(type) {
			case *gketasks.ProjectIAMMember:
				if !Idle(other) && slices.Contains(base.After, other.After[0]) {
					dependOn(task, other)
				}
			case *gketasks.Router:
				if private && m.servesCluster(other) {
					dependOn(task, other)
				}
			}
		}
	}
}

func (m *Model) network() string {
	return cmp.Or(tree.As[string](m.Cluster.Settings, "network"), "default")
}

func (m *Model) servesCluster(router *gketasks.Router) bool {
	return len(tree.As[[]any](router.Settings, "nats")) > 0 && cloudapi.Location(router.ID) == m.Document.Region() &&
		diff.Same(kinds.Fields(kinds.Router), "network", m.network(), router.Settings["network"])
}

// After returns the IDs of the tasks that one depends on.
func After(task fi.CloudupHasDependencies) []string {
	var ids []string
	for _, dependency := range task.GetDependencies(nil) {
		if declared, ok := dependency.(delta.Declared); ok {
			ids = append(ids, declared.Base().ID)
		}
	}
	return ids
}

// RenamedTo returns the pool that is renamed from the pool of that ID, or nil.
func (m *Model) RenamedTo(id string) *gketasks.NodePool { return m.renamedTo[id] }

// Leftover is the function of that name for a resource that left this model's manifest.
func (m *Model) Leftover(kind, name, id string) delta.Declared {
	task := Leftover(kind, name, id)
	if pool, ok := task.(*gketasks.NodePool); ok && m.RenamedTo(id) != nil {
		pool.Cluster = m.Cluster
	}
	return task
}

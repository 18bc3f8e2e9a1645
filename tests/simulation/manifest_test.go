package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/tree"
)

// A manifest is one version of what a manager declares. It does not change once a run has it.
type manifest struct {
	manager *manager
	// protection is deletionProtection: true, false or nil.
	protection any
	// resources holds each declaration by its resource's path.
	resources map[string]tree.Tree
}

func (f *manifest) clone() *manifest {
	resources := make(map[string]tree.Tree, len(f.resources))
	for id, settings := range f.resources {
		resources[id] = tree.Clone(settings)
	}
	return &manifest{manager: f.manager, protection: f.protection, resources: resources}
}

// ids returns the declared resources of a kind.
func (f *manifest) ids(kind string) []string {
	var ids []string
	for id := range f.resources {
		if kindOf(id) == kind {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (f *manifest) declares(id string) bool { return f.resources[id] != nil }

func (f *manifest) syncs(id string) bool {
	return f.declares(id) && f.resources[id]["lifecycle"] == nil
}

func (f *manifest) isPrivate(pool string) bool {
	return tree.As[bool](f.resources[pool], "networkConfig", "enablePrivateNodes")
}

// renamedTo returns the declared pool that is to take over from a pool, or "".
func (f *manifest) renamedTo(old string) string {
	for id, settings := range f.resources {
		if name := tree.As[string](settings, "renamedFrom"); name != "" && poolID(parentOf(id), name) == old {
			return id
		}
	}
	return ""
}

// references returns what a declared resource needs to exist.
func (f *manifest) references(id string) []string {
	settings := f.resources[id]
	var ids []string
	for field, kind := range map[string]string{"network": networks, "subnetwork": subnetworks, "target": targetPools, "IPAddress": addresses} {
		if name := tree.As[string](settings, field); name != "" {
			ids = append(ids, idOf(kind, name))
		}
	}
	for _, name := range tree.List[string](settings, "healthChecks") {
		ids = append(ids, idOf(healthChecks, name))
	}
	if account := tree.As[string](settings, "config", "serviceAccount"); strings.HasSuffix(account, accountDomain) {
		ids = append(ids, idOf(serviceAccounts, account))
	}
	return ids
}

// entries returns the keys of the entries that are declared in a resource.
func (f *manifest) entries(id string) []string {
	settings := f.resources[id]
	var keys []string
	for _, place := range [][]string{{"labels"}, {"resourceLabels"}, {"config", "labels"}} {
		for key := range tree.As[tree.Tree](settings, place...) {
			keys = append(keys, labelEntry+key)
		}
	}
	for _, nat := range tree.List[tree.Tree](settings, "nats") {
		keys = append(keys, natEntry+tree.As[string](nat, "name"))
	}
	for _, secondary := range tree.List[tree.Tree](settings, "secondaryIpRanges") {
		keys = append(keys, rangeEntry+tree.As[string](secondary, "rangeName"))
	}
	for _, role := range tree.List[string](settings, "roles") {
		keys = append(keys, roleEntry+role)
	}
	for _, instance := range tree.List[string](settings, "instances") {
		keys = append(keys, instanceEntry+path.Base(instance))
	}
	return keys
}

func (f *manifest) document() tree.Tree {
	m := f.manager
	spec := tree.Tree{"project": project, "location": zone, "manager": m.name, "cluster": f.resources[m.cluster]}
	if f.protection != nil {
		spec["deletionProtection"] = f.protection
	}
	for _, id := range slices.Sorted(maps.Keys(f.resources)) {
		if id == m.cluster {
			continue
		}
		declaration := maps.Clone(f.resources[id])
		declaration["name"] = strings.TrimSuffix(path.Base(id), accountDomain)
		spec[kindOf(id)] = append(tree.As[[]any](spec, kindOf(id)), declaration)
	}
	return tree.Tree{"apiVersion": "gkeup/v1alpha1", "kind": "Cluster", "metadata": tree.Tree{"name": path.Base(m.cluster)}, "spec": spec}
}

// A revision prints how a manifest differs from an earlier one, which may be nil.
type revision struct{ before, after *manifest }

func (r revision) String() string {
	before := r.before
	if before == nil {
		before = &manifest{}
	}
	var out strings.Builder
	if before.protection != r.after.protection {
		fmt.Fprintf(&out, "\n          deletionProtection: %v", r.after.protection)
	}
	for _, id := range slices.Sorted(maps.Keys(before.resources)) {
		if !r.after.declares(id) {
			fmt.Fprintf(&out, "\n          - %s", id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.after.resources)) {
		switch settings := r.after.resources[id]; {
		case !before.declares(id):
			fmt.Fprintf(&out, "\n          + %s %s", id, encode(settings))
		case !tree.Equal(settings, before.resources[id]):
			fmt.Fprintf(&out, "\n          ~ %s %s", id, encode(settings))
		}
	}
	return out.String()
}

func encode(t tree.Tree) []byte {
	data, _ := json.Marshal(t) // A tree holds nothing but JSON.
	return data
}

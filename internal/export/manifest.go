package export

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/gcpname"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/internal/standin"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Manifest returns the YAML manifest of a live cluster and its pools. The
// network and subnetwork, if given, become entries that are checked and never
// written. nodeCounts holds the nodes per zone of the pools whose size is known.
func Manifest(project, location string, cluster, network, subnetwork tree.Tree, nodeCounts map[string]int) ([]byte, error) {
	cluster = diff.Live(schema.Cluster, tree.Clone(cluster))
	name := text(cluster, "name")
	spec := tree.Tree{"project": project, "location": location}
	if version := minor(text(cluster, "kubernetesVersion")); version != "" {
		spec["kubernetesVersion"] = version
	}
	if cluster[schema.DeletionProtection] == true {
		spec[schema.DeletionProtection] = true
	}

	refs := references{project: project, entries: map[string]string{}}
	add := func(kind string, live tree.Tree) {
		if live == nil {
			return
		}
		entry := Settings(kind, live)
		refs.shorten(schema.Of(kind), entry)
		entry["name"], entry["lifecycle"] = live["name"], "ExistsAndValidates"
		refs.entries[kind] = gcpname.Relative(text(live, "selfLink"))
		if host := projectOf(refs.entries[kind]); host != "" && host != project {
			entry["project"] = host
		}
		spec[schema.SpecKey(kind)] = tree.ListOf(entry)
	}
	add(schema.Network, network)
	add(schema.Subnetwork, subnetwork)

	settings := clusterSettings(cluster)
	refs.shorten(schema.Of(schema.Cluster), settings)
	if settings["network"] == "default" && settings["subnetwork"] == "default" && len(refs.entries) == 0 {
		delete(settings, "network")
		delete(settings, "subnetwork")
	}
	spec["cluster"] = settings
	if pools := poolEntries(cluster, refs, nodeCounts); pools != nil {
		spec["nodePools"] = pools
	}

	data, err := encode(tree.Tree{"apiVersion": "gkeup/v1alpha1", "kind": "Cluster", "metadata": tree.Tree{"name": name}, "spec": spec})
	if err != nil {
		return nil, fmt.Errorf("writing the manifest of cluster %s: %w", name, err)
	}
	return data, nil
}

// Warnings returns what a live cluster's manifest does not show.
func Warnings(cluster tree.Tree) (warnings []string) {
	for _, standIn := range standin.All(cluster) {
		warnings = append(warnings, fmt.Sprintf("the replacement of node pool %s is unfinished, and its stand-in %s is left out; "+
			"applying the manifest with --allow-replace removes it", standin.For(standIn), standIn["name"]))
	}
	return warnings
}

// poolEntries returns the pools that are the user's to manage.
func poolEntries(cluster tree.Tree, refs references, nodeCounts map[string]int) []any {
	if tree.As[bool](cluster, "autopilot", "enabled") {
		return nil
	}
	var entries []any
	pools := tree.List[tree.Tree](cluster, "nodePools")
	for _, pool := range pools {
		count, known := nodeCounts[text(pool, "name")]
		// A stand-in is no pool of the user's, but it speaks for one that is gone.
		if name := standin.For(pool); name != "" {
			present := slices.ContainsFunc(pools, func(other tree.Tree) bool { return other["name"] == name })
			if present || standin.In(cluster, name)[0]["name"] != pool["name"] {
				continue
			}
			pool = standin.Unmarked(pool)
		}
		if tree.As[bool](pool, "autoscaling", "autoprovisioned") || tree.As[bool](pool, "autopilotConfig", "enabled") {
			continue
		}
		entry := poolSettings(pool, cluster)
		refs.shorten(schema.Of(schema.NodePool), entry)
		entry["name"] = pool["name"]
		if known && !tree.As[bool](pool, "autoscaling", "enabled") {
			entry["nodeCount"] = float64(count)
			delete(entry, "initialNodeCount")
		}
		entries = append(entries, entry)
	}
	return entries
}

// references knows which networks and subnetworks a manifest can call by their short names.
type references struct {
	project string
	// entries holds the path of the manifest's entry of each kind.
	entries map[string]string
}

// shorten rewrites, in place, each reference that its short name would resolve to.
func (r references) shorten(f *schema.Field, v any) any {
	switch v := v.(type) {
	case tree.Tree:
		for key, value := range v {
			v[key] = r.shorten(f.At(tree.Path{{Key: key}}), value)
		}
	case []any:
		for i, element := range v {
			v[i] = r.shorten(f.Elem, element)
		}
	case string:
		if f.Refers != schema.Network && f.Refers != schema.Subnetwork {
			break
		}
		full, entry := gcpname.Relative(v), r.entries[f.Refers]
		if name := path.Base(full); full == entry || projectOf(full) == r.project && name != path.Base(entry) {
			return name
		}
		return full
	}
	return v
}

func projectOf(resourcePath string) string {
	if parts := strings.Split(resourcePath, "/"); len(parts) > 2 {
		return parts[1]
	}
	return ""
}

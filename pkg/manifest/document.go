// Package manifest turns files into validated documents, with source positions.
package manifest

import "github.com/gkeup/gkeup/pkg/tree"

// Document is one manager's declaration of one cluster, after extends.
type Document struct {
	Name   string
	Labels map[string]string
	// Manager is "default" where the manifest names none.
	Project, Location, Manager string
	KubernetesVersion          string
	DeletionProtection         bool
	// Entries holds the cluster, always and first, and then the other resources in the manifest's order.
	Entries []*Entry
	// Tree is the whole merged document, from apiVersion down. FromTree reads it back.
	Tree     tree.Tree
	Position Position
}

// Entry declares one resource.
type Entry struct {
	// Kind is the name of the resource's task, such as NodePool.
	Kind, Name string
	// Lifecycle is one of kops's five, and Sync where the manifest gives none.
	Lifecycle string
	// Exclusive holds the paths of the shared collections that hold this manager's entries only.
	Exclusive []string
	// Project is the cluster's where the manifest gives none.
	Project string
	// Region is the cluster's where the manifest gives none, "global" for a
	// global address, and empty for the kinds that are never regional.
	Region string
	// Settings holds the API's fields and gkeup's extensions as they were
	// declared, without name, lifecycle, exclusive, project and region.
	Settings tree.Tree
	Position Position
}

// Position is a place in a file.
type Position struct {
	File         string
	Line, Column int
}

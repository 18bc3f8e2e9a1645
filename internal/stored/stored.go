// Package stored joins manifests and records, whose packages know nothing of each other,
// and names the calls of a state store that are not exported.
package stored

import (
	"crypto/sha256"
	"fmt"

	"github.com/gkeup/gkeup/internal/jsontree"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Key returns the key of a document's record.
func Key(doc *manifest.Document) state.Key {
	return state.Key{Project: doc.Project, Location: doc.Location, Cluster: doc.Name, Manager: doc.Manager}
}

// Document returns the manifest that a record's spec and labels make. The source names it in errors.
func Document(source, cluster string, labels map[string]string, spec tree.Tree) (*manifest.Document, error) {
	metadata := tree.Tree{"name": cluster}
	for key, value := range labels {
		tree.Set(metadata, value, "labels", key)
	}
	return manifest.FromTree(source, tree.Tree{"apiVersion": manifest.APIVersion, "kind": "Cluster", "metadata": metadata, "spec": spec})
}

// Digest identifies a spec, or the lack of one.
func Digest(spec tree.Tree) string {
	if spec == nil {
		return ""
	}
	text := jsontree.Append(make([]byte, 0, 2048), spec)
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

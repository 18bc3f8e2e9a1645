package diff

import (
	"maps"
	"slices"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Between returns every difference in settings between two readings of a
// resource, sorted by path and in canonical spelling. Guards, status, injected
// entries, a cluster's pools and an autoscaled pool's size are not settings.
// Nor is a field that a known kind's schema lacks, since it may well be status.
func Between(root *schema.Field, before, after tree.Tree) []plan.Change {
	var c comparison
	c.between(known(root), make(tree.Path, 0, pathRoom), Settings(root, before), Settings(root, after))
	c.overlookUnmanaged(root, nil, after)
	for _, name := range relationsOf(root).OnDemand {
		if before[name] == nil || after[name] == nil {
			c.overlook(name)
		}
	}
	return sorted(c.changes)
}

// Settings returns a copy of a live resource with only what a manifest can hold it to, each setting in one spelling.
func Settings(root *schema.Field, resource tree.Tree) tree.Tree {
	out := shown(known(root), Live(root, tree.Clone(resource))).(tree.Tree)
	for _, s := range relationsOf(root).Spellings {
		tree.Delete(out, s.Second...)
	}
	return out
}

// Blueprint is Settings without the entries that GKE injects, and would inject
// again to suit a new resource. It is what creates a live resource's like.
func Blueprint(root *schema.Field, resource tree.Tree) tree.Tree {
	settings := Settings(root, resource)
	dropInjected(known(root), settings)
	for _, s := range relationsOf(root).Switches {
		s.Drop(settings)
	}
	return settings
}

func dropInjected(f *schema.Field, object tree.Tree) {
	for key, value := range object {
		field := child(f, key)
		switch value := value.(type) {
		case tree.Tree:
			maps.DeleteFunc(value, func(key string, _ any) bool { return isInjected(field, key) })
			dropInjected(field, value)
		case []any:
			object[key] = slices.DeleteFunc(value, func(entry any) bool { return field.Shared && isInjected(field, field.Key(entry)) })
		}
	}
}

func (c *comparison) between(f *schema.Field, path tree.Path, before, after tree.Tree) {
	visit := func(key string) {
		field, a, b := child(f, key), before[key], after[key]
		switch at := append(path, tree.Step{Key: key}); {
		case f.Shared:
			if !isInjected(f, key) && !alike.entry(f, a, b) {
				c.add(field, entryPath(f, path, key), a, b)
			}
		case field == unknown && f != unknown:
		case field.Shared:
			c.between(field, at, entries(field, a), entries(field, b))
		// One of several alternatives comes and goes as a whole.
		case isOrNil[tree.Tree](a) && isOrNil[tree.Tree](b) && (field.Excludes == nil || a != nil && b != nil):
			c.between(field, at, fieldsOf(field, a), fieldsOf(field, b))
		case !alike.value(field, a, b):
			c.add(field, at.String(), a, b)
		}
	}
	for key := range before {
		visit(key)
	}
	for key := range after {
		if _, seen := before[key]; !seen {
			visit(key)
		}
	}
}

package stored

import "github.com/gkeup/gkeup/pkg/state"

// DeclareLabels gives a record a manifest's labels, and removes those that only an earlier manifest had.
// The record and the set are those of Store.Edit.
func DeclareLabels(r *state.Record, declared map[string]bool, labels map[string]string) {
	for key := range declared {
		delete(r.Metadata.Labels, key)
	}
	clear(declared)
	for key, value := range labels {
		r.Metadata.Labels[key], declared[key] = value, true
	}
}

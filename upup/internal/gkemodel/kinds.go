package gkemodel

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/upup/internal/tasktypes"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
)

// Leftover returns the task for a resource that a record holds, or nil if its kind is not gkeup's own.
func Leftover(kind, name, id string) delta.Declared {
	return tasktypes.New(delta.Resource{Kind: kind, Name: name, ID: id, Lifecycle: fi.LifecycleSync})
}

// Covers reports whether a flag that names a kind, in any letter case, applies
// to a task's kind. What is attached to a resource goes with it.
func Covers(named, kind string) bool {
	return strings.EqualFold(named, kind) || named != "" && strings.EqualFold(named, kinds.AttachmentOf(kind).Owner)
}

// CheckKind returns an error unless a flag names a kind that there is.
func CheckKind(named string) error {
	names := slices.Sorted(slices.Values(kinds.Names()))
	if slices.ContainsFunc(names, func(kind string) bool { return Covers(named, kind) }) {
		return nil
	}
	return fmt.Errorf("there is no kind %q; use one of %s", named, strings.Join(names, ", "))
}

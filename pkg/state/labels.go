package state

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// A record knows which of its labels a manifest declared, so that they can leave with the manifest's line.
//
// A key of their own would make every labelled record unreadable to a gkeup that knows only
// format 1. So the file holds them in metadata.resourceVersion, for which it has no other use.
// Such a gkeup ignores that value and drops it when it writes, after which all labels stay.
const declaredPrefix = "declared-labels:"

func encodeDeclared(keys []string) string {
	if len(keys) == 0 {
		return ""
	}
	escaped := make([]string, len(keys))
	for i, key := range keys {
		escaped[i] = url.QueryEscape(key)
	}
	return declaredPrefix + strings.Join(escaped, ",")
}

func decodeDeclared(text string) (keys []string) {
	list, found := strings.CutPrefix(text, declaredPrefix)
	if !found {
		return nil
	}
	for escaped := range strings.SplitSeq(list, ",") {
		if key, err := url.QueryUnescape(escaped); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// stillDeclared returns the declared keys whose values are the same in labels. Whoever changes a label takes it over.
func (s *stored) stillDeclared(labels map[string]string) (keys []string) {
	for _, key := range s.declared {
		if value, found := labels[key]; found && value == s.Metadata.Labels[key] {
			keys = append(keys, key)
		}
	}
	return keys
}

// DeclaredLabels implements stored.Store.
func (s store) DeclaredLabels(ctx context.Context, filter Key) (map[Key][]string, error) {
	l, err := s.list(ctx, filter)
	return l.declared, err
}

// Edit implements stored.Store.
func (s store) Edit(ctx context.Context, key Key, edit func(r *Record, declared map[string]bool) error) error {
	name, err := key.name()
	if err != nil {
		return err
	}
	return untilStored(ctx, key, func() error {
		current, err := s.get(ctx, name)
		if errors.Is(err, ErrNotFound) {
			current = &stored{Record: *emptyRecord(key)}
		} else if err != nil {
			return err
		}
		r, declared := current.clone(), map[string]bool{}
		for _, label := range current.declared {
			declared[label] = true
		}
		if r.Metadata.Labels == nil {
			r.Metadata.Labels = map[string]string{}
		}
		changed, err := applyChange(r, func(r *Record) error { return edit(r, declared) })
		keys := slices.Sorted(maps.Keys(declared))
		if err != nil || !changed && slices.Equal(keys, current.declared) {
			return err
		}
		_, err = s.swap(ctx, r.Metadata, change{to: r, declares: true, declared: keys})
		return err
	})
}

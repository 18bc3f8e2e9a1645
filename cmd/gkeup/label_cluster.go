package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gkeup/gkeup/internal/stored"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

func newLabelCluster(g *globals) *cobra.Command {
	var s selection
	var edit labelEdit
	cmd := &cobra.Command{
		Use: "cluster [NAME] KEY=VALUE... KEY-...", Aliases: clusterAliases, Args: arguments(1, math.MaxInt, "a NAME and labels"),
		Short: "Set or remove the labels that --selector matches",
		Long: `Changes the labels of stored records. They are for --selector, and are never sent
to Google: a cluster's own labels are spec.cluster.resourceLabels.`,
		Example: `  gkeup label cluster prod team=platform
  gkeup label cluster prod team=web --overwrite
  gkeup label cluster --selector env=prod team-`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !strings.Contains(args[0], "=") && !strings.HasSuffix(args[0], "-") {
				s, args = s.named(args), args[1:]
			} else if s.selector == "" {
				return usageError(cmd, errors.New("say which clusters: a NAME before the labels, or --selector"))
			}
			if err := edit.parse(args); err != nil {
				return usageError(cmd, err)
			}
			return g.run(cmd, func(ctx context.Context, engine *cloudup.Engine) error { return edit.run(ctx, cmd, engine, s) })
		},
	}
	s.filterFlags(cmd)
	cmd.Flags().BoolVar(&edit.overwrite, "overwrite", false, "allow changing a label that has another value")
	return cmd
}

type labelEdit struct {
	set       map[string]string
	remove    []string
	overwrite bool
}

func (e *labelEdit) parse(args []string) error {
	if len(args) == 0 {
		return errors.New("give a label to set, as KEY=VALUE, or to remove, as KEY-")
	}
	e.set = map[string]string{}
	for _, arg := range args {
		key, value, sets := strings.Cut(arg, "=")
		if !sets {
			var removes bool
			if key, removes = strings.CutSuffix(arg, "-"); !removes {
				return fmt.Errorf("%q is neither KEY=VALUE nor KEY-", arg)
			}
		}
		if _, twice := e.set[key]; twice || slices.Contains(e.remove, key) {
			return fmt.Errorf("label %q is given twice", key)
		}
		if !sets {
			e.remove = append(e.remove, key)
			continue
		}
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(faults) > 0 {
			return fmt.Errorf("label %q: %s", arg, faults[0])
		}
		e.set[key] = value
	}
	return nil
}

// apply takes the labels that it names over from the manifest, so that they stay when they leave it.
func (e *labelEdit) apply(r *state.Record, declared map[string]bool) error {
	labels := r.Metadata.Labels
	for _, key := range slices.Sorted(maps.Keys(e.set)) {
		if old, found := labels[key]; found && old != e.set[key] && !e.overwrite {
			return fmt.Errorf("label %q is already %q: pass --overwrite to change it", key, old)
		}
		labels[key] = e.set[key]
		delete(declared, key)
	}
	for _, key := range e.remove {
		delete(labels, key)
		delete(declared, key)
	}
	return nil
}

func (e *labelEdit) run(ctx context.Context, cmd *cobra.Command, engine *cloudup.Engine, s selection) error {
	records, err := s.list(ctx, engine)
	if err != nil {
		return err
	}
	if err := settle(s, inStore, records, describeRecord); err != nil {
		return err
	}
	store, err := engine.Store(ctx)
	if err != nil {
		return err
	}
	var failures error
	for _, r := range records {
		name := keyName(r.Metadata.Key)
		if err := stored.Tolerant(store).Edit(ctx, r.Metadata.Key, e.apply); err != nil {
			failures = errors.Join(failures, fmt.Errorf("cluster %s: %w", name, err))
		} else {
			failures = errors.Join(failures, confirm(cmd, "Labelled %s.", name))
		}
	}
	return failures
}

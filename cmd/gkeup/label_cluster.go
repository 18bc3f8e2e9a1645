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

func (e *labelEdit) apply(old map[string]string) (map[string]string, error) {
	labels := maps.Clone(e.set)
	for _, key := range slices.Sorted(maps.Keys(old)) {
		value, sets := e.set[key]
		if sets && value != old[key] && !e.overwrite {
			return nil, fmt.Errorf("label %q is already %q: pass --overwrite to change it", key, old[key])
		}
		if !sets && !slices.Contains(e.remove, key) {
			labels[key] = old[key]
		}
	}
	return labels, nil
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
		if _, err := state.NewUpdater(store).UpdateLabels(ctx, r.Metadata.Key, e.apply); err != nil {
			failures = errors.Join(failures, fmt.Errorf("cluster %s: %w", name, err))
		} else {
			failures = errors.Join(failures, confirm(cmd, "Labelled %s.", name))
		}
	}
	return failures
}

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/gkeup/gkeup/internal/report"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

func newValidateCluster(g *globals) *cobra.Command {
	var s selection
	var wait time.Duration
	var output string
	cmd := &cobra.Command{
		Use: "cluster [NAME]", Aliases: clusterAliases, Args: optionalName,
		Short: "Check the health of a cluster and its node pools",
		Long: `Reads the status that GKE gives the cluster and the node pools that the manifest
declares. One that is missing, starting, stopping or in an error state is
unhealthy, and the exit status is 1. One that is being changed is healthy.

The result goes into the record, unless an apply is running.`,
		Example: `  gkeup validate cluster prod
  gkeup validate cluster -f prod.yaml --wait 10m`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if wait < 0 {
				return usageError(cmd, errors.New("--wait cannot be negative"))
			}
			return g.run(cmd, func(ctx context.Context, engine *cloudup.Engine) error {
				docs, err := s.named(args).outlines(ctx, cmd, engine)
				if err != nil {
					return err
				}
				clusters, err := engine.Validate(ctx, docs, wait)
				if err != nil {
					return err
				}
				return showHealth(cmd, output, clusters)
			})
		},
	}
	s.flags(cmd)
	cmd.Flags().DurationVar(&wait, "wait", 0, "keep checking for this long, until everything is healthy")
	choiceFlag(cmd, &output, "output", "o", "format", "table", "json")
	return cmd
}

func showHealth(cmd *cobra.Command, output string, clusters []cloudup.Health) error {
	rows := [][]string{{"CLUSTER", "KIND", "NAME", "HEALTH", "STATUS"}}
	var failures error
	for _, c := range clusters {
		name := keyName(c.Key)
		for _, condition := range c.Conditions {
			word := "Healthy"
			if !condition.Healthy {
				word = "Unhealthy"
				failures = errors.Join(failures, fmt.Errorf("%s: %s %s is unhealthy: %s", name, condition.Kind, condition.Name, condition.Reason))
			}
			rows = append(rows, []string{name, condition.Kind, condition.Name, word, condition.Reason})
		}
		if c.Error != "" {
			failures = errors.Join(failures, fmt.Errorf("%s: %s", name, c.Error))
		} else if !c.Recorded {
			warn(cmd, name+": an operation is running, so its health was not recorded")
		}
	}
	switch {
	case output == "json":
		return errors.Join(failures, report.Data(cmd.OutOrStdout(), clusters))
	case len(rows) > 1:
		return errors.Join(failures, report.Table(cmd.OutOrStdout(), rows))
	}
	return failures
}

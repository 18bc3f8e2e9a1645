package main

import (
	"github.com/spf13/cobra"

	"github.com/gkeup/gkeup/internal/report"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

func newGraph() *cobra.Command {
	var s selection
	var output string
	cmd := &cobra.Command{
		Use: "graph [NAME] -f FILE", Args: optionalName,
		Short: "Print the task graph as Mermaid or DOT",
		Long: `Prints the tasks of the manifests. An arrow points from a task to one that waits
for it. It needs no credentials.`,
		Example: `  gkeup graph -f prod.yaml
  gkeup graph -f prod.yaml -o dot > prod.dot`,
		RunE: func(cmd *cobra.Command, args []string) error {
			docs, err := s.named(args).load(cmd.Context(), cmd)
			if err != nil {
				return err
			}
			nodes, err := cloudup.Graph(docs)
			if err != nil {
				return err
			}
			if output == "dot" {
				return report.DOT(cmd.OutOrStdout(), nodes)
			}
			return report.Mermaid(cmd.OutOrStdout(), nodes)
		},
	}
	s.flags(cmd)
	choiceFlag(cmd, &output, "output", "o", "format", "mermaid", "dot")
	return cmd
}

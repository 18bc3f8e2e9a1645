package main

import (
	"github.com/spf13/cobra"

	"github.com/gkeup/gkeup/pkg/manifest"
)

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Args: noArguments,
		Short: "Print the manifest's JSON Schema, for editors",
		Long: `Prints a JSON Schema with which an editor completes and checks manifests.
For the YAML language server, start a manifest with this line:

  # yaml-language-server: $schema=gkeup.schema.json`,
		Example: `  gkeup schema > gkeup.schema.json`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(manifest.JSONSchema())
			return err
		},
	}
}

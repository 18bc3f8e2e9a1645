package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/gkeup/gkeup/models"
	"github.com/gkeup/gkeup/pkg/manifest"
)

func newCreateCluster() *cobra.Command {
	var project, location, model string
	var assignments []string
	cmd := &cobra.Command{
		Use: "cluster NAME --project PROJECT --location LOCATION", Aliases: clusterAliases, Args: oneName,
		Short: "Print a starter manifest",
		Long: `Prints a commented manifest, made from one of the models. Nothing is stored or
created: save it, and give it to 'gkeup update cluster -f'.

--set takes a path as 'gkeup explain' does, with an entry's name in brackets.
A list or a map is written in YAML's brackets, and null removes a field.`,
		Example: `  gkeup create cluster dev --project demo-project --location us-central1-a > dev.yaml

  gkeup create cluster prod --project demo-project --location us-central1 --model private \
    --set 'nodePools["general"].config.machineType=e2-standard-8' --set deletionProtection=true`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := require(cmd, "project", "location"); err != nil {
				return err
			}
			text, err := models.Render(model, args[0], project, location)
			if err == nil && len(assignments) > 0 {
				text, err = manifest.Edit("model "+model, text, assignments...)
			}
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&project, "project", "", "the cluster's project")
	cmd.Flags().StringVar(&location, "location", "", "the cluster's region or zone")
	cmd.Flags().StringArrayVar(&assignments, "set", nil, "change a field, as `PATH=VALUE`; may be repeated")
	const usual = "minimal"
	others := slices.DeleteFunc(models.Names(), func(name string) bool { return name == usual })
	choiceFlag(cmd, &model, "model", "", "what to start from", append([]string{usual}, others...)...)
	return cmd
}

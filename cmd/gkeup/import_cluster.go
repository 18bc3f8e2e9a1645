package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gkeup/gkeup/internal/atomicfile"
	"github.com/gkeup/gkeup/internal/escape"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

type importCluster struct {
	cloudup.ImportOptions
	all, force bool
	dir        string
}

func newImportCluster(g *globals) *cobra.Command {
	c := &importCluster{}
	cmd := &cobra.Command{
		Use: "cluster [NAME]", Aliases: clusterAliases, Args: optionalName,
		Short: "Print the manifest of a live cluster",
		Long: `Prints a short manifest whose plan is empty. It only reads the cloud, and writes
no record: the first 'update cluster --yes' adopts the cluster.

With --out, each cluster goes to DIR/NAME.yaml, or to DIR/NAME.LOCATION.yaml if
several have one name. If a file exists and differs, nothing is written.`,
		Example: `  gkeup import cluster prod --project demo-project --location us-central1 > prod.yaml

  # Every cluster of a project, each with its network
  gkeup import cluster --all --project demo-project --with-network --out imported`,
		RunE: func(cmd *cobra.Command, args []string) error {
			needed := []string{"project"}
			if len(args) > 0 {
				c.Name, needed = args[0], append(needed, "location")
			}
			if c.all == (c.Name != "") {
				return usageError(cmd, errors.New("give either a NAME or --all"))
			}
			if c.force {
				needed = append(needed, "out")
			}
			if err := require(cmd, needed...); err != nil {
				return err
			}
			return g.run(cmd, func(ctx context.Context, engine *cloudup.Engine) error { return c.run(ctx, cmd, engine) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.Project, "project", "", "the cluster's project")
	flags.StringVar(&c.Location, "location", "", "the cluster's region or zone; with --all, only that one")
	flags.BoolVar(&c.all, "all", false, "import every cluster of the project")
	flags.BoolVar(&c.WithNetwork, "with-network", false, "include the network and subnetwork, as ExistsAndValidates")
	flags.StringVar(&c.dir, "out", "", "write one file for each cluster to `DIR`")
	flags.BoolVar(&c.force, "force", false, "overwrite files in --out")
	return cmd
}

// run writes the clusters that could be read even if others could not.
func (c *importCluster) run(ctx context.Context, cmd *cobra.Command, engine *cloudup.Engine) error {
	clusters, err := engine.Import(ctx, c.ImportOptions)
	var documents []string
	for i, cluster := range clusters {
		// An imported manifest has all but plain words in double quotes.
		clusters[i].Manifest = escape.Encoded(cluster.Manifest)
		documents = append(documents, string(clusters[i].Manifest))
		for _, warning := range cluster.Warnings {
			warn(cmd, cluster.Name+": "+warning)
		}
	}
	if c.dir == "" || len(clusters) == 0 {
		return errors.Join(err, writeDocuments(cmd.OutOrStdout(), documents))
	}
	return errors.Join(err, c.writeFiles(cmd, clusters))
}

func (c *importCluster) writeFiles(cmd *cobra.Command, clusters []cloudup.Imported) error {
	namesakes := map[string]int{}
	for _, cluster := range clusters {
		namesakes[cluster.Name]++
	}
	paths := make([]string, len(clusters))
	var refusals error
	for i, cluster := range clusters {
		name := cluster.Name + ".yaml"
		if namesakes[cluster.Name] > 1 {
			name = cluster.Name + "." + cluster.Location + ".yaml"
		}
		if !filepath.IsLocal(name) || filepath.Base(name) != name {
			return fmt.Errorf("cluster %q cannot name a file: import it without --out", cluster.Name)
		}
		paths[i] = filepath.Join(c.dir, name)
		switch old, err := os.ReadFile(paths[i]); {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		case err == nil && !c.force && !bytes.Equal(old, cluster.Manifest):
			refusals = errors.Join(refusals, fmt.Errorf("%s exists and differs: move it, or pass --force to overwrite it", paths[i]))
		}
	}
	if refusals != nil {
		return refusals
	}
	if err := os.MkdirAll(c.dir, 0o755); err != nil {
		return err
	}
	for i, cluster := range clusters {
		if err := atomicfile.Write(paths[i], cluster.Manifest, 0o644); err != nil {
			return err
		}
		if err := confirm(cmd, "Wrote %s", paths[i]); err != nil {
			return err
		}
	}
	return nil
}

package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

func newDeleteCluster(g *globals) *cobra.Command {
	var s selection
	var r review
	cmd := &cobra.Command{
		Use: "cluster [NAME]", Aliases: clusterAliases, Args: optionalName,
		Short: "List what would go, stay and block, and delete with --yes",
		Long: `Deletes the cluster, with all its node pools, and the other resources that this
manager created. Resources that it adopted, or that another record still
declares, are listed and stay. deletionProtection in the manifest, in any
manager's record or on the cluster itself refuses the deletion.

A deletion that was interrupted or blocked finishes on a rerun.`,
		Example: `  # See what would go, then delete it
  gkeup delete cluster -f dev.yaml
  gkeup delete cluster -f dev.yaml --yes

  # A cluster that has neither a manifest nor a record
  gkeup delete cluster old --project demo-project --location us-central1`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return r.run(cmd, g, func(ctx context.Context, engine *cloudup.Engine) error {
				docs, err := documentsToDelete(ctx, cmd, engine, s.named(args))
				if err != nil {
					return err
				}
				p, err := engine.PlanDelete(ctx, docs)
				if err != nil {
					return err
				}
				return r.finish(ctx, cmd, engine, p)
			})
		},
	}
	s.flags(cmd)
	r.flags(cmd, g)
	return cmd
}

// documentsToDelete returns the selected documents, or a bare one for a cluster that only the flags identify.
func documentsToDelete(ctx context.Context, cmd *cobra.Command, engine *cloudup.Engine, s selection) ([]*manifest.Document, error) {
	docs, err := s.documents(ctx, cmd, engine)
	switch {
	case !errors.Is(err, errNoMatch) || len(s.files) > 0 || s.selector != "":
		return docs, err
	case !s.complete():
		return nil, s.unknown()
	}
	spec := tree.Tree{"project": s.filter.Project, "location": s.filter.Location}
	if s.filter.Manager != "" {
		spec["manager"] = s.filter.Manager
	}
	doc, err := storedDocument(&state.Record{Metadata: state.Metadata{Key: s.filter}, Spec: spec})
	return []*manifest.Document{doc}, err
}

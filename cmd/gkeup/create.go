package main

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/spf13/cobra"

	"github.com/gkeup/gkeup/internal/retry"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

func newCreate(g *globals) *cobra.Command {
	var s selection
	cmd := &cobra.Command{
		Use: "create -f FILE", Args: arguments(0, 0, `-f FILE, or the word "cluster"`),
		Short: "Store a new spec, or print a starter manifest",
		Long: `Puts the manifests' specs in the state store, where commands find them by NAME.
It refuses a cluster that has a stored spec, and never touches the cloud.`,
		Example: `  gkeup create -f prod.yaml
  gkeup update cluster prod --yes`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return g.run(cmd, func(ctx context.Context, engine *cloudup.Engine) error {
				return storeSpecs(ctx, cmd, engine, s, func(r *state.Record) error {
					if r.Spec != nil {
						return fmt.Errorf("cluster %s already has a stored spec: use 'gkeup replace -f'", keyName(r.Metadata.Key))
					}
					return nil
				})
			})
		},
	}
	s.fileFlag(cmd)
	cmd.AddCommand(newCreateCluster())
	return cmd
}

// storeSpecs stores the selected manifests, and none of them if allow objects to one of their records.
func storeSpecs(ctx context.Context, cmd *cobra.Command, engine *cloudup.Engine, s selection, allow func(*state.Record) error) error {
	docs, err := s.load(ctx, cmd)
	if err != nil {
		return err
	}
	if _, err := cloudup.Graph(docs); err != nil {
		return err
	}
	store, err := engine.Store(ctx)
	if err != nil {
		return err
	}
	read := func(doc *manifest.Document) (*state.Record, error) {
		key, _ := describeDocument(doc)
		r, err := store.Get(ctx, key)
		if errors.Is(err, state.ErrNotFound) {
			r = &state.Record{Metadata: state.Metadata{Key: key}}
		} else if err != nil {
			return nil, err
		}
		return r, allow(r)
	}
	var refusals error
	for _, doc := range docs {
		_, err := read(doc)
		refusals = errors.Join(refusals, err)
	}
	if refusals != nil {
		return refusals
	}
	for _, doc := range docs {
		if err := storeSpec(ctx, store, doc, read); err != nil {
			return err
		}
		key, _ := describeDocument(doc)
		if err := confirm(cmd, "Stored the spec of %s.", keyName(key)); err != nil {
			return err
		}
	}
	return nil
}

// storeSpec goes to the store and not through its updater, because the check, the
// spec and the labels must be one write: of two racing creates, one has to fail.
func storeSpec(ctx context.Context, store state.Store, doc *manifest.Document, read func(*manifest.Document) (*state.Record, error)) error {
	var backoff retry.Backoff
	for {
		r, err := read(doc)
		if err != nil {
			return err
		}
		r.Spec = tree.As[tree.Tree](doc.Tree, "spec")
		if r.Metadata.Labels == nil {
			r.Metadata.Labels = map[string]string{}
		}
		maps.Copy(r.Metadata.Labels, doc.Labels)
		if err := store.Put(ctx, r); !errors.Is(err, state.ErrConflict) {
			return err
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

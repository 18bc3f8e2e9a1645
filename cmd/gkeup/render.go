package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
)

func newRender() *cobra.Command {
	var s selection
	cmd := &cobra.Command{
		Use: "render [NAME] -f FILE", Args: optionalName,
		Short: "Check manifests and print them with extends merged in",
		Long: `Prints each manifest as gkeup reads it, after extends, anchors and merge keys.
It checks fields and references, and needs no credentials.`,
		Example: `  gkeup render -f prod.yaml
  gkeup render -f clusters/ --selector env=prod`,
		RunE: func(cmd *cobra.Command, args []string) error {
			docs, err := s.named(args).load(cmd.Context(), cmd)
			if err != nil {
				return err
			}
			if _, err := cloudup.Graph(docs); err != nil {
				return err
			}
			var documents []string
			for _, doc := range docs {
				text, err := doc.YAML()
				if err != nil {
					return err
				}
				documents = append(documents, string(text))
			}
			return writeDocuments(cmd.OutOrStdout(), documents)
		},
	}
	s.flags(cmd)
	return cmd
}

// writeDocuments writes YAML documents as one stream.
func writeDocuments(w io.Writer, documents []string) error {
	_, err := io.WriteString(w, strings.Join(documents, "---\n"))
	return err
}

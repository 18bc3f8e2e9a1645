package harness

import (
	"fmt"
	"strings"
)

// Fleet returns the manifests of clusters c0, c1 and so on, each with pools p0,
// p1 and so on, spread evenly over the projects project-0, project-1 and so on.
func Fleet(clusters, pools, projects int) string {
	var text strings.Builder
	for c := range clusters {
		fmt.Fprintf(&text, "---\napiVersion: gkeup/v1alpha1\nkind: Cluster\nmetadata: {name: c%d}\nspec:\n", c)
		fmt.Fprintf(&text, "  project: project-%d\n  location: us-central1\n  cluster: {resourceLabels: {team: platform}}\n  nodePools:\n", c%projects)
		for p := range pools {
			fmt.Fprintf(&text, "    - {name: p%d, initialNodeCount: 1, config: {machineType: e2-standard-4, labels: {tier: web}}}\n", p)
		}
	}
	return text.String()
}

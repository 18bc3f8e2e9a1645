package main

import (
	"context"
	"fmt"
	"strings"
)

// projects is how many projects the resources are spread over, so that no rate limit is reached.
const projects = 20

// growth is a manifest with any number of something.
type growth struct {
	name string
	// small is the first size. The second is ten times that.
	small int
	// manifest declares n of them, each with a value that an update can change.
	manifest func(n int, value string) string
	// inOneCluster is set if they are added to a cluster that exists, and pruned from it.
	inOneCluster bool
}

var (
	moreClusters = growth{name: "clusters, each with a firewall", small: 100, manifest: func(n int, value string) string {
		var text strings.Builder
		for i := range n {
			text.WriteString(cluster(i) + "  nodePools:\n" + pool(0, value) + "  firewalls:\n" + firewall(i, value))
		}
		return text.String()
	}}
	moreFirewalls = growth{name: "firewalls", small: 100, inOneCluster: true, manifest: func(n int, value string) string {
		var text strings.Builder
		for i := range n {
			text.WriteString(firewall(i, value))
		}
		if n == 0 {
			return cluster(0) + "  nodePools:\n" + pool(0, "first")
		}
		return cluster(0) + "  nodePools:\n" + pool(0, "first") + "  firewalls:\n" + text.String()
	}}
	morePools = growth{name: "pools", small: 20, inOneCluster: true, manifest: func(n int, value string) string {
		var text strings.Builder
		for i := range n {
			text.WriteString(pool(i+1, value))
		}
		return cluster(0) + "  nodePools:\n" + pool(0, "first") + text.String()
	}}
)

func cluster(i int) string {
	return fmt.Sprintf("---\napiVersion: gkeup/v1alpha1\nkind: Cluster\nmetadata: {name: c%d}\nspec:\n  project: project-%d\n  location: us-central1\n", i, i%projects)
}

func pool(i int, value string) string {
	return fmt.Sprintf("    - {name: p%d, initialNodeCount: 1, config: {machineType: e2-standard-4, labels: {tier: %s}}}\n", i, value)
}

func firewall(i int, value string) string {
	return fmt.Sprintf("    - {name: f%d, project: project-%d, network: default, description: %s, sourceRanges: [10.0.0.0/8], allowed: [{IPProtocol: tcp}]}\n",
		i, i%projects, value)
}

// measured is the cost of one command.
type measured struct {
	name string
	cost
}

// compare prints the CPU time of each command at both sizes.
func (g growth) compare(ctx context.Context) error {
	var costs [2][]measured
	for i, n := range []int{g.small, 10 * g.small} {
		err := withRig(ctx, 0, func(r *rig) (err error) {
			costs[i], err = g.measure(ctx, r, n)
			return err
		})
		if err != nil {
			return err
		}
	}
	fmt.Printf("| CPU for %s | %d | %d | Ratio, at most 12 |\n|---|---|---|---|\n", g.name, g.small, 10*g.small)
	for i, small := range costs[0] {
		large := costs[1][i]
		fmt.Printf("| %s | %.2f s, %d requests | %.2f s, %d requests | %.1f |\n", small.name,
			small.cpu.Seconds(), small.requests, large.cpu.Seconds(), large.requests, large.cpu.Seconds()/small.cpu.Seconds())
	}
	return nil
}

// measure plans and applies the creation of n resources, an update of each and their deletion.
func (g growth) measure(ctx context.Context, r *rig, n int) (costs []measured, err error) {
	type stage struct {
		name, manifest string
		args           []string
	}
	update := []string{"update", "cluster", "-f", "cluster.yaml"}
	deletion := stage{"deletion", g.manifest(n, "new"), []string{"delete", "cluster", "-f", "cluster.yaml"}}
	if g.inOneCluster {
		deletion = stage{"deletion", g.manifest(0, ""), append(update, "--prune")}
		if err := r.create(ctx, g.manifest(0, "")); err != nil {
			return nil, err
		}
	}
	for _, s := range []stage{{"creation", g.manifest(n, "old"), update}, {"update", g.manifest(n, "new"), update}, deletion} {
		if err := r.declare(s.manifest); err != nil {
			return nil, err
		}
		planned, err := r.once(r.gkeup(ctx, s.args...))
		if err != nil {
			return nil, err
		}
		applied, err := r.once(r.gkeup(ctx, append(s.args, "--yes")...))
		if err != nil {
			return nil, err
		}
		costs = append(costs, measured{"plan the " + s.name, planned}, measured{"apply the " + s.name, applied})
	}
	return costs, nil
}

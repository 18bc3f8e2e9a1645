package main

import (
	"context"
	"fmt"
	"time"

	"github.com/gkeup/gkeup/models"
	"github.com/gkeup/gkeup/tests/harness"
)

func (c cost) String() string {
	text := fmt.Sprintf("%.3f s, %.0f MiB, %d request", c.seconds(), c.mebi, c.requests)
	if c.requests != 1 {
		text += "s"
	}
	return text
}

func plans(ctx context.Context) error {
	fmt.Println("| Unchanged plan | gkeup | Terraform | Times faster | Share of the memory |\n|---|---|---|---|---|")
	for _, size := range []struct{ clusters, pools int }{{1, 3}, {20, 10}} {
		err := withRig(ctx, 0, func(r *rig) error {
			if err := r.create(ctx, harness.Fleet(size.clusters, size.pools, 1)); err != nil {
				return err
			}
			if err := r.adopt(ctx); err != nil {
				return err
			}
			ours, err := r.repeated(r.update(ctx, "--detailed-exitcode"))
			if err != nil {
				return err
			}
			theirs, err := r.repeated(r.terraform(ctx, "plan", "-detailed-exitcode"))
			fmt.Printf("| %d × %d pools | %s | %s | %.1f | %.2f |\n", size.clusters, size.pools, ours, theirs, theirs.seconds()/ours.seconds(), ours.mebi/theirs.mebi)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func fleets(ctx context.Context) error {
	fmt.Println("| Unchanged plan, 20 projects | gkeup | Time, against the first row | Memory, against the first row |\n|---|---|---|---|")
	var first cost
	for _, clusters := range []int{100, 1000} {
		err := withRig(ctx, 0, func(r *rig) error {
			if err := r.create(ctx, harness.Fleet(clusters, 10, 20)); err != nil {
				return err
			}
			ours, err := r.repeated(r.update(ctx, "--detailed-exitcode"))
			if first.wall == 0 {
				first = ours
			}
			fmt.Printf("| %d × 10 pools | %s | %.1f | %.1f |\n", clusters, ours, ours.seconds()/first.seconds(), ours.mebi/first.mebi)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

const operationTime = 4 * time.Second

// work is an apply, from one manifest or from nothing, whose longest chain has that many operations.
type work struct {
	name, from, to string
	chain          int
}

func applies(ctx context.Context) error {
	private, err := models.Read("private")
	if err != nil {
		return err
	}
	fmt.Println("| Apply, 4 s an operation | Critical path | gkeup | Against the path | Terraform | Against the path |\n|---|---|---|---|---|---|")
	for _, w := range []work{
		{name: "the `private` model", to: string(private), chain: 3},                                               // Network, subnetwork, cluster.
		{name: "10 pools added to a cluster", from: harness.Fleet(1, 1, 1), to: harness.Fleet(1, 11, 1), chain: 2}, // Five at a time.
		{name: "40 clusters at once", to: harness.Fleet(40, 1, 1), chain: 1},
	} {
		path := (time.Duration(w.chain) * operationTime).Seconds()
		row := fmt.Sprintf("| %s | %.0f s |", w.name, path)
		for _, withTerraform := range []bool{false, true} {
			err := withRig(ctx, operationTime, func(r *rig) error {
				spent, err := w.apply(ctx, r, withTerraform)
				row += fmt.Sprintf(" %.2f s, %d requests | %.2f |", spent.seconds(), spent.requests, spent.seconds()/path)
				return err
			})
			if err != nil {
				return err
			}
		}
		fmt.Println(row)
	}
	return nil
}

func (w work) apply(ctx context.Context, r *rig, withTerraform bool) (cost, error) {
	var steps []func() error
	apply := r.update(ctx, "--yes")
	if w.from != "" {
		steps = append(steps, func() error { return r.create(ctx, w.from) })
		if withTerraform {
			steps = append(steps, func() error { return r.adopt(ctx) })
		}
	}
	steps = append(steps, func() error { return r.declare(w.to) })
	if withTerraform {
		steps, apply = append(steps, func() error { return r.export(ctx) }), r.terraform(ctx, "apply", "-auto-approve")
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return cost{}, err
		}
	}
	spent, err := r.once(apply)
	if err != nil {
		return spent, err
	}
	return spent, r.update(ctx, "--detailed-exitcode").run()
}

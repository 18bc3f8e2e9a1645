package main

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/gkeup/gkeup/tests/harness/bucket"
)

// onBucket plans 100 clusters whose records are in Cloud Storage, at the same latency as the cloud.
func onBucket(ctx context.Context) error {
	return withRig(ctx, 0, func(r *rig) error {
		storage := httptest.NewServer(r.delayed(&bucket.Bucket{}))
		defer storage.Close()
		r.env = append(r.env, "GKEUP_STATE=gs://bench/state", "STORAGE_EMULATOR_HOST="+storage.URL)

		fmt.Println("| 100 clusters, each with a firewall, and a `gs://` store | Time | Requests | Round trips, at most 6 |\n|---|---|---|---|")
		measure := func(name, value string) error {
			if err := r.declare(moreClusters.manifest(100, value)); err != nil {
				return err
			}
			spent, err := r.repeated(r.update(ctx))
			if err != nil {
				return err
			}
			roundTrips, err := r.roundTrips(r.update(ctx))
			fmt.Printf("| %s | %.2f s | %d | %d |\n", name, spent.seconds(), spent.requests, roundTrips)
			return err
		}
		if err := measure("plan their creation", "old"); err != nil {
			return err
		}
		if err := r.update(ctx, "--yes").run(); err != nil {
			return err
		}
		if err := measure("unchanged plan", "old"); err != nil {
			return err
		}
		return measure("plan an update of each", "new")
	})
}

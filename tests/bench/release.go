package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/gkeup/gkeup/tests/harness"
)

// besideRelease compares the unchanged plan of a large fleet with the release's.
func besideRelease(ctx context.Context) error {
	commit := os.Getenv("GKEUP_RELEASE")
	if commit == "" {
		return errors.New("set GKEUP_RELEASE to the commit of the release, or run make bench")
	}
	return withRig(ctx, 0, func(r *rig) error {
		release, err := buildRelease(ctx, commit, r.dir)
		if err != nil {
			return err
		}
		if err := r.create(ctx, harness.Fleet(1000, 10, projects)); err != nil {
			return err
		}
		// The two take turns, so that other load on the machine falls on both.
		var cpu, mebi [2][]float64
		binaries := []string{release, r.binary}
		for range 5 {
			for i, binary := range binaries {
				r.binary = binary
				plan := r.update(ctx, "--detailed-exitcode")
				spent, err := r.once(plan)
				if err != nil {
					return err
				}
				memory, err := r.memory(plan)
				if err != nil {
					return err
				}
				cpu[i], mebi[i] = append(cpu[i], spent.cpu.Seconds()), append(mebi[i], memory)
			}
		}
		fmt.Println("| Unchanged plan, 1000 × 10 pools | The release | gkeup | Share | Target |\n|---|---|---|---|---|")
		fmt.Printf("| CPU | %.2f s | %.2f s | %.2f | 0.50 |\n", median(cpu[0]), median(cpu[1]), median(cpu[1])/median(cpu[0]))
		fmt.Printf("| memory | %.0f MiB | %.0f MiB | %.2f | 1.00 |\n", median(mebi[0]), median(mebi[1]), median(mebi[1])/median(mebi[0]))
		return nil
	})
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// buildRelease builds a commit of this checkout in a folder, and returns the binary.
func buildRelease(ctx context.Context, commit, dir string) (string, error) {
	source, archive, binary := filepath.Join(dir, "release"), filepath.Join(dir, "release.tar"), filepath.Join(dir, "gkeup-release")
	for _, args := range [][]string{
		{"git", "-C", harness.Root(), "archive", "--prefix", "release/", "--output", archive, commit},
		{"tar", "-x", "-f", archive, "-C", dir},
		{"go", "build", "-C", source, "-ldflags=-s -w", "-o", binary, "./cmd/gkeup"},
	} {
		if err := command(func() *exec.Cmd { return exec.CommandContext(ctx, args[0], args[1:]...) }).run(); err != nil {
			return "", fmt.Errorf("building the release: %w", err)
		}
	}
	return binary, nil
}

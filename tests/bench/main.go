// Command bench measures gkeup beside the real Terraform on one sandbox, and
// gkeup's executor beside kops's. It prints the tables of docs/performance.md.
//
// Usage: GKEUP_BINARY=bin/gkeup go run ./tests/bench [plan] [fleet] [apply] [executor]
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(only []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if os.Getenv("GKEUP_BINARY") == "" {
		return errors.New("set GKEUP_BINARY to the absolute path of gkeup, or run make bench")
	}
	fmt.Printf("%s/%s, %d cores, %s; %s a request\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), latency)
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{{"plan", plans}, {"fleet", fleets}, {"apply", applies}, {"executor", executors}} {
		if len(only) > 0 && !slices.Contains(only, part.name) {
			continue
		}
		fmt.Println()
		if err := part.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

// Command gen-terraform writes the table of the arguments that the installed
// Google provider accepts for the resources that gkeup renders. It needs the
// tools of hack/install-peers.sh.
//
// Usage: go run ./hack/gen-terraform FILE
package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/tests/peers/peertools"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: gen-terraform FILE")
		os.Exit(1)
	}
	if err := generate(context.Background(), os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "gen-terraform:", err)
		os.Exit(1)
	}
}

func generate(ctx context.Context, path string) error {
	provider, err := peertools.ReadProvider(ctx)
	if err != nil {
		return err
	}
	var resources []string
	for _, k := range kinds.All() {
		resources = append(resources, k.Terraform.Types...)
	}
	slices.Sort(resources)
	table, err := provider.Table(slices.Compact(resources))
	if err != nil {
		return err
	}
	return os.WriteFile(path, table, 0o644)
}

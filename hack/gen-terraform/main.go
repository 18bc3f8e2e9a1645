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

	"github.com/gkeup/gkeup/tests/peers/peertools"
)

var resources = []string{
	"google_compute_address",
	"google_compute_firewall",
	"google_compute_forwarding_rule",
	"google_compute_global_address",
	"google_compute_http_health_check",
	"google_compute_network",
	"google_compute_router",
	"google_compute_router_nat",
	"google_compute_subnetwork",
	"google_compute_target_pool",
	"google_container_cluster",
	"google_container_node_pool",
	"google_project_iam_member",
	"google_service_account",
}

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
	table, err := provider.Table(resources)
	if err != nil {
		return err
	}
	return os.WriteFile(path, table, 0o644)
}

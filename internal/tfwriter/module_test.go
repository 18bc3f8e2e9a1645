package tfwriter_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/tfwriter"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

const (
	clusterID = "projects/p/locations/us-central1/clusters/prod"
	poolID    = clusterID + "/nodePools/general"
	networkID = "projects/p/global/networks/vpc"
	routerID  = "projects/p/regions/us-central1/routers/vpc"
	targetID  = "projects/p/regions/us-central1/targetPools/web"
	checkID   = "projects/p/global/httpHealthChecks/web"
	email     = "nodes@p.iam.gserviceaccount.com"
	memberID  = "projects/p/members/serviceAccount:" + email
)

func managed(kind, id string, settings tree.Tree, after ...string) tfwriter.Resource {
	return tfwriter.Resource{Kind: kind, ID: id, Settings: settings, Managed: true, After: after}
}

func write(t *testing.T, dir string, o tfwriter.Options, resources ...tfwriter.Resource) (text string, warnings []string, err error) {
	t.Helper()
	m := tfwriter.NewModule(kinds.TerraformForms(), o)
	for _, r := range resources {
		if err := m.Add(r); err != nil {
			return "", nil, err
		}
	}
	_, warnings, err = m.Write(t.Context(), dir)
	data, _ := os.ReadFile(filepath.Join(dir, tfwriter.FileName))
	return string(data), warnings, err
}

// holds checks for each piece of text, or for its absence if it starts with "!". Runs of spaces count as one.
func holds(t *testing.T, got any, pieces ...string) {
	t.Helper()
	var text string
	switch got := got.(type) {
	case string:
		text = got
	case []string:
		text = strings.Join(got, "\n")
	case error:
		text = got.Error()
	}
	for _, piece := range pieces {
		if want, absent := strings.CutPrefix(piece, "!"); strings.Contains(strings.Join(strings.Fields(text), " "), want) == absent {
			t.Errorf("want %s in:\n%s", piece, text)
		}
	}
}

func TestGolden(t *testing.T) {
	resources := []tfwriter.Resource{
		managed(kinds.ServiceAccount, "projects/p/serviceAccounts/"+email, nil),
		managed(kinds.ProjectIAMMember, memberID, tree.Tree{"roles": []any{"roles/logging.logWriter"}}),
		managed(kinds.Network, networkID, nil),
		managed(kinds.Router, routerID, tree.Tree{"network": networkID, "nats": []any{
			tree.Tree{"name": "egress", "sourceSubnetworkIpRangesToNat": "ALL_SUBNETWORKS_ALL_IP_RANGES"},
		}}, networkID),
		managed(kinds.Cluster, clusterID, tree.Tree{
			"network": networkID, "subnetwork": "projects/host/regions/us-central1/subnetworks/shared", "kubernetesVersion": "1.34",
		}, networkID, routerID, memberID),
		{Kind: kinds.Cluster, ID: clusterID},
		managed(kinds.NodePool, poolID, tree.Tree{
			"version":     "1.34",
			"autoscaling": tree.Tree{"enabled": true, "minNodeCount": 2.0, "maxNodeCount": 5.0},
			"config":      tree.Tree{"serviceAccount": email, "labels": tree.Tree{"for": "web", "gone": nil}},
		}, clusterID, memberID),
		managed(kinds.NodePool, "projects/p/locations/us-central1/clusters/theirs/nodePools/ours", tree.Tree{
			"nodeCount": 3.0, "networkConfig": tree.Tree{"podRange": "pods"},
		}),
		managed(kinds.HTTPHealthCheck, checkID, tree.Tree{"port": 30080.0}),
		managed(kinds.TargetPool, targetID, nil),
		managed(kinds.PoolHealthCheck, targetID+"/healthCheck", tree.Tree{"healthCheck": checkID}, targetID, checkID),
		managed(kinds.TargetPoolMembers, targetID+"/clusters/us-central1/prod", tree.Tree{"nodePools": []any{"general", "other"}}, targetID, poolID),
	}
	const golden = "testdata/module.tf"
	for range 2 {
		text, _, err := write(t, t.TempDir(), tfwriter.Options{}, resources...)
		if err == nil && os.Getenv("GKEUP_UPDATE") == "1" {
			err = os.WriteFile(golden, []byte(text), 0o644)
		}
		want, readErr := os.ReadFile(golden)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		if difference := cmp.Diff(string(want), text); difference != "" {
			t.Fatalf("%s differs; GKEUP_UPDATE=1 refreshes it (-want +got):\n%s", golden, difference)
		}
		slices.Reverse(resources)
	}
}

func TestUnsupported(t *testing.T) {
	pool := managed(kinds.NodePool, poolID, tree.Tree{
		"config":          tree.Tree{"consolidationDelay": "60s", "spot": true},
		"autoscaling":     tree.Tree{"maxNodeCount": 3.0},
		"upgradeSettings": tree.Tree{"strategy": "SHORT_LIVED"},
	})
	problems := []string{
		"config.consolidationDelay has no Terraform form",
		"autoscaling.maxNodeCount has no Terraform form unless enabled is true",
		"upgradeSettings.strategy has no Terraform form with the value SHORT_LIVED",
	}
	dir := filepath.Join(t.TempDir(), "out")
	_, _, err := write(t, dir, tfwriter.Options{}, pool)
	holds(t, err, append(problems, poolID, "--skip-unsupported")...)
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused module left a folder")
	}
	text, warnings, _ := write(t, dir, tfwriter.Options{SkipUnsupported: true}, pool)
	holds(t, warnings, problems...)
	holds(t, text, append(problems, "spot = true", "!60s", "!autoscaling {")...)

	_, _, err = write(t, dir, tfwriter.Options{SkipUnsupported: true}, managed(kinds.Firewall, "projects/p/global/firewalls/f", nil))
	holds(t, err, "google_compute_firewall needs network")
	_, _, err = write(t, dir, tfwriter.Options{}, managed(kinds.Network, networkID, nil), managed(kinds.Network, networkID, tree.Tree{"mtu": 1500.0}))
	holds(t, err, "declared twice")
}

func TestImport(t *testing.T) {
	pool := managed(kinds.NodePool, poolID, tree.Tree{"initialNodeCount": 1.0, "config": tree.Tree{"labels": tree.Tree{"ours": "new"}}})
	pool.Live = tree.Tree{"initialNodeCount": 5.0, "version": "1.34.1-gke.1", "config": tree.Tree{
		"machineType": "e2-medium", "spot": true, "consolidationDelay": "60s",
		"labels": tree.Tree{"ours": "old", "dropped": "x", "theirs": "y"},
		"taints": []any{tree.Tree{"key": "nvidia.com/gpu", "value": "present", "effect": "NO_SCHEDULE"}},
	}}
	pool.Changes = []plan.Change{{Path: "config.labels.ours", Before: "old", After: "new"}, {Path: "config.labels.dropped", Before: "x"}}
	member := managed(kinds.ProjectIAMMember, memberID, tree.Tree{"roles": []any{"roles/held", "roles/new"}})
	member.Live = tree.Tree{"roles": []any{"roles/held", "roles/dropped", "roles/theirs"}}
	member.Changes = []plan.Change{{Path: `roles["roles/dropped"]`, Before: "roles/dropped"}}

	text, warnings, _ := write(t, t.TempDir(), tfwriter.Options{Import: true}, pool, member)
	holds(t, text, `labels = { "ours" = "new" "theirs" = "y" }`, "spot = true", `id = "`+poolID+`"`,
		"!initial_node_count", "!1.34.1", "!machine_type", "!nvidia", "!consolidation",
		`id = "p roles/held serviceAccount:`, `!id = "p roles/new`, `role = "roles/new"`, "!roles/theirs")
	holds(t, warnings, `will not remove roles["roles/dropped"]`)
}

func TestAddressesAreDistinctAndLast(t *testing.T) {
	first := managed(kinds.Cluster, clusterID, nil)
	namesake := managed(kinds.Cluster, "projects/p/locations/asia-east1/clusters/prod", nil)
	text, _, _ := write(t, t.TempDir(), tfwriter.Options{}, first, namesake)
	holds(t, text, `"`+tfwriter.Marked("prod", first.ID)+`"`, `"`+tfwriter.Marked("prod", namesake.ID)+`"`, `!"prod" {`)

	dir := t.TempDir()
	before, _, _ := write(t, dir, tfwriter.Options{}, first)
	after, warnings, _ := write(t, dir, tfwriter.Options{}, first, namesake)
	for _, text := range []string{before, after} {
		holds(t, text, clusterID+` resource "google_container_cluster" "prod" {`)
	}
	holds(t, warnings, "!destroy")
	text, warnings, _ = write(t, dir, tfwriter.Options{}, namesake)
	holds(t, text, `"`+tfwriter.Marked("prod", namesake.ID)+`"`, `!"prod" {`)
	holds(t, warnings, "google_container_cluster.prod has left the module, so Terraform will destroy it")
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	network := managed(kinds.Network, networkID, nil)
	for _, c := range []struct{ name, content, want string }{
		{"main.tf", `provider "google" {}`, `!provider "google"`},
		{"main.tf", `provider "google" { alias = "other" }`, `provider "google"`},
		{"my_override.tf", `provider "google" {}`, `provider "google"`},
		{"versions.tf", "terraform {\nrequired_providers {}\n}", "!required_providers"},
		{"broken.tf", "{{{", "required_providers"},
		{tfwriter.FileName, "# mine", "was not written by gkeup"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, c.name)
		if err := os.WriteFile(path, []byte(c.content), 0o644); err != nil {
			t.Fatal(err)
		}
		if text, _, err := write(t, dir, tfwriter.Options{}, network); err != nil {
			holds(t, err, c.want, c.name)
		} else {
			holds(t, text, c.want)
		}
		if data, _ := os.ReadFile(path); string(data) != c.content {
			t.Errorf("%s now holds %q", c.name, data)
		}
	}
}

func TestCancelledWriteWritesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	_, _, err := tfwriter.NewModule(kinds.TerraformForms(), tfwriter.Options{}).Write(ctx, dir)
	if files, _ := os.ReadDir(dir); !errors.Is(err, context.Canceled) || len(files) > 0 {
		t.Errorf("got %v and the files %v", err, files)
	}
}

package kinds

import (
	"path"
	"slices"
	"testing"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

func natFor(subnetworks ...string) tree.Tree {
	if subnetworks == nil {
		return tree.Tree{"name": "nat", "sourceSubnetworkIpRangesToNat": "ALL_SUBNETWORKS_ALL_IP_RANGES"}
	}
	var listed []any
	for _, name := range subnetworks {
		listed = append(listed, tree.Tree{"name": "projects/p/regions/us-central1/subnetworks/" + name})
	}
	return tree.Tree{"name": "nat", "sourceSubnetworkIpRangesToNat": "LIST_OF_SUBNETWORKS", "subnetworks": listed}
}

func TestWhichChangesReduceANAT(t *testing.T) {
	nat := tree.Path{{Key: "nats"}}.Entry("nat").String()
	for _, tc := range []struct {
		name   string
		change plan.Change
		want   bool
	}{
		{"removed", plan.Change{Path: nat, Before: natFor()}, true},
		{"narrowed to a list", plan.Change{Path: nat, Before: natFor(), After: natFor("a")}, true},
		{"a subnetwork less", plan.Change{Path: nat, Before: natFor("a", "b"), After: natFor("a")}, true},
		{"added", plan.Change{Path: nat, After: natFor("a")}, false},
		{"widened to all", plan.Change{Path: nat, Before: natFor("a"), After: natFor()}, false},
		{"the same list", plan.Change{Path: nat, Before: natFor("a"), After: natFor("a")}, false},
		{"no NAT", plan.Change{Path: "bgp", Before: tree.Tree{"asn": 1.0}}, false},
	} {
		if got := LifetimeOf(Router).Users.Service.Reduced(tc.change); got != tc.want {
			t.Errorf("%s: got %t, want %t", tc.name, got, tc.want)
		}
	}
}

func TestWhichPoolsLoseTheirNAT(t *testing.T) {
	router := func(name, network string, nat tree.Tree) Listed {
		return Listed{ID: "projects/p/regions/us-central1/routers/" + name, Live: tree.Tree{"network": "projects/p/global/networks/" + network, "nats": []any{nat}}}
	}
	cluster := tree.Tree{
		"networkConfig": tree.Tree{"network": "projects/p/global/networks/vpc", "subnetwork": "a", "defaultEnablePrivateNodes": true},
		"nodePools": []any{
			tree.Tree{"name": "in-a"},
			tree.Tree{"name": "in-b", "networkConfig": tree.Tree{"subnetwork": "b"}},
			tree.Tree{"name": "public", "networkConfig": tree.Tree{"enablePrivateNodes": false}},
		},
	}
	ours, both := router("ours", "vpc", natFor()), []string{"in-a", "in-b"}
	for _, tc := range []struct {
		name, location string
		after          tree.Tree
		other          Listed
		want           []string
	}{
		{"deleted", "us-central1-a", nil, Listed{}, both},
		{"narrowed", "us-central1", tree.Tree{"nats": []any{natFor("a")}}, Listed{}, []string{"in-b"}},
		{"a cluster in another region", "us-east1", nil, Listed{}, nil},
		{"another router takes over", "us-central1", nil, router("other", "vpc", natFor()), nil},
		{"a router of another network", "us-central1", nil, router("other", "lab", natFor()), both},
		{"a NAT of another type", "us-central1", nil, router("other", "vpc", tree.Tree{"type": "PRIVATE"}), both},
	} {
		around := Listing{Router: {ours, tc.other}, Cluster: {{ID: "projects/p/locations/" + tc.location + "/clusters/prod", Live: cluster}}}
		var got []string
		for _, id := range LifetimeOf(Router).Users.Service.Stranded(ours, tc.after, around) {
			got = append(got, path.Base(id))
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestWhoUsesASecondaryRange(t *testing.T) {
	const subnetworks = "projects/p/regions/us-central1/subnetworks/"
	pool := func(name, podRange string) tree.Tree {
		return tree.Tree{"name": name, "networkConfig": tree.Tree{"subnetwork": subnetworks + "nodes", "podRange": podRange}}
	}
	cluster := tree.Tree{
		"name": "prod", "networkConfig": tree.Tree{"subnetwork": subnetworks + "nodes"},
		"ipAllocationPolicy": tree.Tree{"clusterSecondaryRangeName": "pods"},
		"nodePools":          []any{pool("web", "pods"), pool("db", "more"), pool("old", "")},
	}
	for _, tc := range []struct {
		subnetwork, rangeName string
		want                  []string
	}{
		{"nodes", "pods", []string{"Cluster/prod", "NodePool/web"}},
		{"nodes", "more", []string{"NodePool/db"}},
		{"nodes", "spare", nil},
		{"nodes", "", nil},
		{"other", "pods", nil},
	} {
		got := LifetimeOf(Subnetwork).Users.OfEntry(subnetworks+tc.subnetwork, plan.Change{Before: tree.Tree{"rangeName": tc.rangeName}}, cluster)
		if !slices.Equal(got, tc.want) {
			t.Errorf("range %q of %s: got %q, want %q", tc.rangeName, tc.subnetwork, got, tc.want)
		}
	}
}

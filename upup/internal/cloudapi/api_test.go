package cloudapi

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"testing"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func TestWhichReadsReachTheCloud(t *testing.T) {
	const cluster = "projects/demo-project/locations/us-central1/clusters/"
	one := []Ref{{kinds.Cluster, cluster + "prod"}}
	var many []Ref
	for i := range listFrom {
		many = append(many, Ref{kinds.Cluster, fmt.Sprint(cluster, "c", i)})
	}
	for _, tc := range []struct {
		name              string
		refs              []Ref
		live, refusesList bool
		want              []string
	}{
		{name: "live", refs: one, live: true, want: []string{"prod", "prod"}},
		{name: "snapshot", refs: one, want: []string{"prod"}},
		{name: "pools come with their cluster", refs: append(one, Ref{kinds.NodePool, cluster + "prod/nodePools/web"}), want: []string{"prod"}},
		{name: "many are listed", refs: many, want: []string{"clusters"}},
		{name: "single reads follow a refused list", refs: many, refusesList: true, want: []string{"c0", "c1", "c2", "c3", "clusters"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			cloud := harness.NewCloud(t, sandbox.Options{})
			cloud.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
				if tc.refusesList && path.Base(r.Path) == "clusters" {
					harness.Refuse(w, http.StatusForbidden, "PERMISSION_DENIED", "", "no")
					return
				}
				forward(w)
			})
			api := New(harness.Must(gcp.New(t.Context(), kinds.Collections(), gcp.Options{Endpoint: cloud.URL}))).Snapshot(t.Context(), tc.refs)
			if tc.live {
				api = api.Live()
			}
			for range 2 {
				_, err := api.GetAll(t.Context(), tc.refs...)
				harness.Check(t, err)
			}
			var got []string
			for _, r := range cloud.Requests() {
				got = append(got, path.Base(r.Path))
			}
			if slices.Sort(got); !slices.Equal(got, tc.want) {
				t.Errorf("read %q, want %q", got, tc.want)
			}
		})
	}
}

func TestInstanceGroupsTellPoolsApart(t *testing.T) {
	const a, b = "projects/p/zones/us-central1-a/instanceGroupManagers/", "projects/p/zones/us-central1-b/instanceGroupManagers/"
	before := tree.Tree{"instanceGroupUrls": []any{a + "one"}}
	for _, tc := range []struct {
		name         string
		now          []any
		same, differ bool
	}{
		{"unchanged", []any{a + "one"}, true, false},
		{"a zone more", []any{b + "two", a + "one"}, true, false},
		{"another group in the zone", []any{a + "two"}, false, true},
		{"no groups", nil, true, false},
	} {
		now := tree.Tree{"instanceGroupUrls": tc.now}
		same, differ := SameGroups(GroupLinks(before), GroupLinks(now)), Differ(Identity(kinds.NodePool, before), Identity(kinds.NodePool, now))
		if same != tc.same || differ != tc.differ {
			t.Errorf("%s: SameGroups is %t and Differ %t, want %t and %t", tc.name, same, differ, tc.same, tc.differ)
		}
	}
}

func TestAClusterStandsForItsPoolsOnlyIfItIsAUserItself(t *testing.T) {
	const id = "projects/p/regions/r/subnetworks/nodes"
	uses := tree.Tree{"subnetwork": id}
	pools := []any{tree.Tree{"name": "web", "networkConfig": uses}, tree.Tree{"name": "db"}}
	for _, tc := range []struct {
		live tree.Tree
		want []string
	}{
		{tree.Tree{"networkConfig": uses, "nodePools": pools}, []string{"prod"}},
		{tree.Tree{"nodeConfig": uses, "nodePools": pools}, []string{"prod/nodePools/web"}},
		{tree.Tree{"nodePools": pools[1:]}, nil},
	} {
		u := Usage{used: Ref{kinds.Subnetwork, id}, lists: kinds.Listing{kinds.Cluster: {{ID: "prod", Live: tc.live}}}}
		if got := u.Users(tree.Tree{}); !slices.Equal(got, tc.want) {
			t.Errorf("%v: got %q, want %q", tc.live, got, tc.want)
		}
	}
}

package route_test

import (
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/pkg/tree"
)

func TestCreate(t *testing.T) {
	for _, test := range []struct {
		name, kind, id, settings, pools string
		// want is the method and the body's bytes, or a part of the error.
		want string
	}{
		{"pools come in order, with nodes", kinds.Cluster, clusterID, `{"kubernetesVersion": "1.34", "locations": ["a", "b"], "nodeConfig": {}, "resourceLabels": {"gone": null}}`,
			`{"z": {"nodeCount": 0, "version": "1.34.2"}, "a": {}, "b": {"autoscaling": {"enabled": true, "minNodeCount": 3}}, "c": {"autoscaling": {"enabled": true, "totalMinNodeCount": 3}}}`,
			`clusters.create {"cluster":{"initialClusterVersion":"1.34","ipAllocationPolicy":{"useIpAliases":true},"locations":["a","b"],"name":"c","nodePools":[{"initialNodeCount":0,"name":"z"},{"initialNodeCount":1,"name":"a"},` +
				`{"autoscaling":{"enabled":true,"minNodeCount":3},"initialNodeCount":3,"name":"b"},{"autoscaling":{"enabled":true,"totalMinNodeCount":3},"initialNodeCount":2,"name":"c"}],"resourceLabels":{}}}`},
		{"the control plane keeps up with its pools", kinds.Cluster, clusterID, `{}`, `{"a": {"version": "1.35"}, "b": {"version": "1.34"}}`,
			`clusters.create {"cluster":{"initialClusterVersion":"1.35","ipAllocationPolicy":{"useIpAliases":true},"name":"c","nodePools":[{"initialNodeCount":1,"name":"a"},{"initialNodeCount":1,"name":"b"}]}}`},
		{"listed networks are enforced", kinds.Cluster, clusterID, `{"autopilot": {"enabled": true}, "currentEmulatedVersion": "1.34",
			"controlPlaneEndpointsConfig": {"ipEndpointsConfig": {"authorizedNetworksConfig": {"cidrBlocks": [{"cidrBlock": "192.0.2.0/24"}]}}}}`, `{}`,
			`clusters.create {"cluster":{"autopilot":{"enabled":true},"controlPlaneEndpointsConfig":{"ipEndpointsConfig":{"authorizedNetworksConfig":{"cidrBlocks":[{"cidrBlock":"192.0.2.0/24"}],"enabled":true}}},"ipAllocationPolicy":{"useIpAliases":true},"name":"c"}}`},
		{"routes are not aliases", kinds.Cluster, clusterID, `{"ipAllocationPolicy": {"useRoutes": true}}`, `{"a": {}}`,
			`clusters.create {"cluster":{"ipAllocationPolicy":{"useRoutes":true},"name":"c","nodePools":[{"initialNodeCount":1,"name":"a"}]}}`},
		{"a private endpoint for every network", kinds.Cluster, clusterID, `{"controlPlaneEndpointsConfig": {"ipEndpointsConfig": {"enablePublicEndpoint": false}}}`,
			`{"a": {}}`, "also declare authorizedNetworksConfig.enabled: true"},
		{"no pools", kinds.Cluster, clusterID, `{}`, `{}`, "a new cluster needs a node pool"},
		{"Autopilot with pools", kinds.Cluster, clusterID, `{"autopilot": {"enabled": true}}`, `{"a": {}}`, "makes its own node pools"},
		{"a pool ahead", kinds.Cluster, clusterID, `{"kubernetesVersion": "1.33"}`, `{"a": {"version": "1.34"}}`, `node pool "a": version: nodes at 1.34 would be newer`},
		{"a start below the floor", kinds.Cluster, clusterID, `{"kubernetesVersion": "1.34", "initialClusterVersion": "1.33"}`, `{"a": {}}`, "1.33 is below spec.kubernetesVersion"},
		{"an alias is left to the cluster", kinds.NodePool, poolID, `{"version": "1.34", "initialNodeCount": 2}`, `{}`, `nodePools.create {"nodePool":{"initialNodeCount":2,"name":"a"}}`},
		{"never a legacy network", kinds.Network, "projects/p/global/networks/n", `{}`, `{}`, `networks.insert {"autoCreateSubnetworks":false,"name":"n"}`},
		{"no source is not every source", kinds.Firewall, "projects/p/global/firewalls/f", `{"sourceRanges": []}`, `{}`, "sourceRanges: an ingress rule with no source"},
		{"no destination is not every one", kinds.Firewall, "projects/p/global/firewalls/f", `{"direction": "EGRESS", "destinationRanges": []}`, `{}`,
			"destinationRanges: an egress rule with no destination"},
		{"labels come later", kinds.Address, "projects/p/global/addresses/a", `{"labels": {"a": "b"}}`, `{}`, `addresses.insert {"name":"a"}`},
		{"an account", kinds.ServiceAccount, "projects/p/serviceAccounts/nodes@p.iam.gserviceaccount.com", `{"displayName": "n", "roles": ["r"]}`, `{}`,
			`serviceAccounts.create {"accountId":"nodes","serviceAccount":{"displayName":"n"}}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			pools := map[string]tree.Tree{}
			for name, pool := range parse(t, test.pools) {
				pools[name] = pool.(tree.Tree)
			}
			settings := parse(t, test.settings)
			before := encode([]any{settings, pools})
			r, err := create(test.kind, test.id, settings, pools, "z")
			if encode([]any{settings, pools}) != before {
				t.Error("Create modified its arguments")
			}
			if err != nil {
				if !strings.Contains(err.Error(), test.want) {
					t.Errorf("got %v, want %s", err, test.want)
				}
			} else if got := r.Call.Method + " " + encode(r.Call.Body); got != test.want || r.Call.Name != test.id {
				t.Errorf("got  %s for %s\nwant %s", got, r.Call.Name, test.want)
			}
		})
	}
}

func TestCreatePoolVersion(t *testing.T) {
	c := route.Context{Cluster: tree.Tree{"currentMasterVersion": "1.34.9-gke.1"}, ServerConfig: parse(t, serverConfig)}
	for floor, want := range map[string]string{"1.34": "", "1.33.5-gke.1": "1.33.5-gke.1", "1.34.1-gke.7": "1.34.2-gke.1"} {
		r, err := kinds.CreatePool(poolID, tree.Tree{"version": floor}, c)
		if got := tree.As[string](r.Call.Body, "nodePool", "version"); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", floor, got, err, want)
		}
	}
	if _, err := kinds.CreatePool(poolID, tree.Tree{"version": "1.35"}, c); err == nil {
		t.Error("a pool ahead of its control plane was accepted")
	}
}

// create returns the request for a new resource, which for a cluster comes with its pools.
func create(kind, id string, settings tree.Tree, pools map[string]tree.Tree, order ...string) (route.Request, error) {
	if kind == kinds.Cluster {
		return kinds.CreateCluster(id, settings, pools, order, route.Context{})
	}
	return kinds.Routes(kind).Create(id, settings)
}

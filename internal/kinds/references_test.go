package kinds

import (
	"testing"
)

func TestResolve(t *testing.T) {
	const vpc, email = "projects/p/global/networks/vpc", "nodes@other.iam.gserviceaccount.com"
	place := Place{Project: "p", Region: "r", Location: "l", Cluster: "c"}
	for _, tc := range []struct{ kind, written, id, value string }{
		{Network, "vpc", vpc, vpc},
		{Network, "global/networks/vpc", vpc, vpc},
		{Network, "https://www.googleapis.com/compute/v1/" + vpc, vpc, vpc},
		{Network, "projects/host/global/networks/vpc", "projects/host/global/networks/vpc", "projects/host/global/networks/vpc"},
		{Address, "10.0.0.1", "", "10.0.0.1"},
		{Address, "2001:db8::/96", "", "2001:db8::/96"},
		{TargetPool, "regions/r/targetInstances/vm", "", "projects/p/regions/r/targetInstances/vm"},
		{NodePool, "web", "projects/p/locations/l/clusters/c/nodePools/web", "web"},
		{ServiceAccount, email, "projects/other/serviceAccounts/" + email, email},
		{ServiceAccount, "default", "", "default"},
		{ServiceAccount, "1-compute@developer.gserviceaccount.com", "", "1-compute@developer.gserviceaccount.com"},
	} {
		k := Of(tc.kind)
		id, value := k.Resolve(tc.written, Referrer{Place: place, Named: func(name string) string { return k.ID(place, name) }})
		if id != tc.id || value != tc.value {
			t.Errorf("%s %q: got %q and %q, want %q and %q", tc.kind, tc.written, id, value, tc.id, tc.value)
		}
	}
}

package kinds

import (
	"path"
	"slices"

	"google.golang.org/api/compute/v1"

	"github.com/gkeup/gkeup/internal/export"
	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/internal/textrule"
	"github.com/gkeup/gkeup/internal/tfwriter"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Network is the kind of a VPC network.
const Network = "Network"

func networkKind() *Kind {
	return &Kind{
		Name: Network, Noun: "network",
		Key: "networks", NameRule: textrule.ComputeName, Scope: Global,
		Collections: []*gcp.Collection{networkCalls()},
		ReadInBulk:  true,
		Lifetime:    computeLifetime(Lifetime{Users: Users{Except: []string{Subnetwork}, Listed: ownSubnetworks}}),
		Message:     "Network",
		irregular: []fieldRow{
			{"params", atCreation},
			{"networkProfile", form(schema.Link)},
			{"internalIpv6Range", all(form(schema.CIDR), zeroIsUnset)},
			{"mtu", all(zeroIsUnset, omitted(1460.0))},
			{"routingConfig.routingMode", omitted("REGIONAL")},
		},
		Routes: &route.Table{Rows: networkRows, Creation: createNetwork, Deletion: "networks.delete"},
		defaults: export.Defaults{
			"autoCreateSubnetworks":                  sometimes(true),
			"networkFirewallPolicyEnforcementOrder":  usually("AFTER_CLASSIC_FIREWALL"),
			"routingConfig.bgpBestPathSelectionMode": usually("LEGACY"),
		},
		Terraform: &tfwriter.Form{
			Order:     30,
			Types:     []string{"google_compute_network"},
			WriteOnly: []string{"params"},
			Names: map[string]string{
				"Network.routingConfig": tfwriter.Lifted,
			},
			Quirks: map[string]tfwriter.Quirk{
				"auto_create_subnetworks": {Fallback: false},
			},
		},
	}
}

func networkCalls() *gcp.Collection {
	return &gcp.Collection{
		Resource: "networks",
		Form:     "projects/PROJECT/global/networks/NAME",
		Calls: gcp.Compute.Calls(func(s *compute.Service) gcp.Verbs {
			api := s.Networks
			return gcp.Verbs{
				"get":                func(r *gcp.Request) error { return gcp.Do(r, api.Get(r.Project, r.Last)) },
				"list":               func(r *gcp.Request) error { return gcp.Page(r, api.List(r.Project)) },
				"insert":             func(r *gcp.Request) error { return gcp.Change(r, api.Insert(r.Project, nil)) },
				"delete":             func(r *gcp.Request) error { return gcp.Change(r, api.Delete(r.Project, r.Last)) },
				"patch":              func(r *gcp.Request) error { return gcp.Change(r, api.Patch(r.Project, r.Last, nil)) },
				"switchToCustomMode": func(r *gcp.Request) error { return gcp.Change(r, api.SwitchToCustomMode(r.Project, r.Last)) },
			}
		}),
		Permissions: map[string]string{
			"get":                "compute.networks.get",
			"list":               "compute.networks.list",
			"insert":             "compute.networks.create",
			"delete":             "compute.networks.delete",
			"patch":              "compute.networks.update",
			"switchToCustomMode": "compute.networks.switchToCustomMode",
		},
	}
}

func networkRows() []route.Row {
	p := patch("networks", "")
	return slices.Concat(
		each(route.Row{Method: p}, "mtu networkFirewallPolicyEnforcementOrder routingConfig"),
		[]route.Row{
			{Path: "enableUlaInternalIpv6", Method: p, Field: "enableUlaInternalIpv6", OneWay: staysOn, Note: onlyOn},
			{Path: "autoCreateSubnetworks", Method: &route.Method{Name: "networks.switchToCustomMode"}, Stage: route.First, Note: "Can be turned off, but not on.",
				OneWay: func(_ tree.Tree, change plan.Change) string {
					if change.After == true {
						return "cannot be turned on once it is off"
					}
					return ""
				},
				Steps: func(b *route.Batch) ([]route.Request, error) {
					return []route.Request{b.Request(b.Rows[0].Method, b.Changes)}, nil
				}},
		},
		fixed("", "name description IPv4Range internalIpv6Range networkProfile params"),
	)
}

func createNetwork(t *route.Table, id string, settings tree.Tree) (route.Request, error) {
	body := t.Creatable(path.Base(id), settings)
	// Without the field, Compute makes a legacy network.
	if body["autoCreateSubnetworks"] == nil && body["IPv4Range"] == nil {
		body["autoCreateSubnetworks"] = false
	}
	return route.Creating("networks.insert", id, body), nil
}

// ownSubnetworks returns the subnetworks that do not go with a network.
func ownSubnetworks(live tree.Tree) []string {
	if tree.As[bool](live, "autoCreateSubnetworks") {
		return nil
	}
	return tree.List[string](live, "subnetworks")
}

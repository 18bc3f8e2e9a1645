package compute

import (
	"fmt"
	"net/netip"

	"github.com/gkeup/gkeup/pkg/sandbox/internal/doc"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/place"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/rest"
)

const seeded = "compute/projects"

// seed gives a project its default network when one of its networks or
// subnetworks is first needed. The result is the same whenever that happens.
func seed(c rest.Cloud, near target) {
	if near.collection != networks && near.collection != subnetworks || c.Raw(seeded, near.project) != nil {
		return
	}
	c.Put(seeded, near.project, doc.Object{})
	t := target{near.project, "global", networks, "default"}
	r := doc.Object{"autoCreateSubnetworks": true, "description": "Default network for the project"}
	stamp(t, r, doc.Hash(t.path()), "2024-01-01T00:00:00Z")
	_ = save(c, t, nil, r) // nothing in an empty project can conflict with it
}

func checkNetwork(c rest.Cloud, t target, old, r doc.Object) error {
	if !r.Has("autoCreateSubnetworks") {
		return badField("autoCreateSubnetworks", nil, "Leaving it out asks for a legacy network, which can no longer be created.")
	}
	if err := rest.First(within(r, "mtu", 1300, 8896), t.linkUp(c, r, "networkProfile", "networkProfiles")); err != nil {
		return err
	}
	r["selfLinkWithId"] = target{t.project, t.scope, networks, r.String("id")}.link()
	if r.Bool("enableUlaInternalIpv6") {
		id := doc.Hash(r["id"])
		r.Default("internalIpv6Range", fmt.Sprintf("fd20:1%s:1%s:0:0:0:0:0/48", id[:2], id[2:4]))
	} else {
		delete(r, "enableUlaInternalIpv6") // unlike most of Compute's, this false is not spelt out
	}
	if old != nil || !r.Bool("autoCreateSubnetworks") {
		return nil
	}
	for i, region := range place.Regions {
		s := target{t.project, "regions/" + region, subnetworks, t.name}
		if c.Raw(s.bucket(), s.path()) != nil {
			return exists.Errorf("The resource '%s' already exists", s.path())
		}
		primary := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(128 + 2*i)}), 20)
		subnet := doc.Object{"network": t.link(), "ipCidrRange": primary.String(), "gatewayAddress": primary.Addr().Next().String()}
		subnet.Defaults(s.kind().defaults)
		stamp(s, subnet, doc.Hash([]string{r.String("id"), region}), r.String("creationTimestamp"))
		put(c, s, subnet)
	}
	return nil
}

func subnetworksOf(c rest.Cloud, network target) []target {
	return mentions(c, "projects/"+network.project+"/", network.path(), subnetworks)
}

func viewNetwork(c rest.Cloud, t target, r doc.Object) {
	for _, s := range subnetworksOf(c, t) {
		r.Append("subnetworks", s.link())
	}
}

func deleteAutomaticSubnetworks(c rest.Cloud, t target, r doc.Object) error {
	for _, s := range subnetworksOf(c, t) {
		if r.Bool("autoCreateSubnetworks") && s.name == t.name {
			if err := remove(c, s, c.Get(s.bucket(), s.path())); err != nil {
				return err
			}
		}
	}
	return nil
}

func switchToCustomMode(_ rest.Cloud, _ target, r, _ doc.Object) error {
	if !r.Bool("autoCreateSubnetworks") {
		return badField("autoCreateSubnetworks", false, "The network is in custom mode already.")
	}
	r["autoCreateSubnetworks"] = false
	return nil
}

func checkFirewall(c rest.Cloud, t target, _, r doc.Object) error {
	if r.Has("allowed") == r.Has("denied") {
		return badField("allowed", r["allowed"], "Exactly one of allowed and denied must be set.")
	}
	for _, rule := range append(r.Objects("allowed"), r.Objects("denied")...) {
		if err := required(rule, "IPProtocol"); err != nil {
			return err
		}
		for _, ports := range rule.Strings("ports") {
			if _, err := portRange("ports", ports); err != nil {
				return err
			}
		}
	}
	for _, field := range []string{"sourceRanges", "destinationRanges"} {
		for _, text := range r.Strings(field) {
			_, notRange := netip.ParsePrefix(text)
			if _, notAddress := netip.ParseAddr(text); notRange != nil && notAddress != nil {
				return badField(field, text, "Must be a CIDR address range.")
			}
		}
	}
	if r["direction"] == "EGRESS" {
		r.Default("destinationRanges", doc.List("0.0.0.0/0"))
	} else if !r.Has("sourceTags") && !r.Has("sourceServiceAccounts") {
		r.Default("sourceRanges", doc.List("0.0.0.0/0"))
	}
	if r.Bool("logConfig.enable") {
		r.Default("logConfig.metadata", "INCLUDE_ALL_METADATA")
	}
	return rest.First(within(r, "priority", 0, 65535), t.linkUp(c, r, "network", networks))
}

func checkRouter(c rest.Cloud, t target, old, r doc.Object) error {
	if err := rest.First(required(r, "network"), t.linkUp(c, r, "network", networks)); err != nil {
		return err
	}
	if r.Has("bgp") {
		r.Defaults(doc.Object{"bgp.advertiseMode": "DEFAULT", "bgp.keepaliveInterval": 20})
	}
	names := map[string]bool{}
	for _, nat := range r.Objects("nats") {
		name := nat.String("name")
		if !isName(name) || names[name] {
			return badField("nats.name", name, "Must be a valid name that no other NAT of the router has.")
		}
		names[name] = true
		if err := checkNAT(c, t, old.Find("nats", "name", name), nat); err != nil {
			return err
		}
	}
	return nil
}

func checkNAT(c rest.Cloud, t target, old, nat doc.Object) error {
	nat.Defaults(doc.Object{"type": "PUBLIC", "endpointTypes": doc.List("ENDPOINT_TYPE_VM"), "enableEndpointIndependentMapping": false})
	nat["effectiveTcpTimeWaitTimeoutSec"] = 120
	if nat.Has("tcpTimeWaitTimeoutSec") {
		nat["effectiveTcpTimeWaitTimeoutSec"] = nat["tcpTimeWaitTimeoutSec"]
	}
	for _, field := range []string{"type", "endpointTypes"} {
		if old != nil && !doc.Equal(old[field], nat[field]) {
			return badField("nats."+field, nat[field], "The field cannot be changed.")
		}
	}
	if (nat["sourceSubnetworkIpRangesToNat"] == "LIST_OF_SUBNETWORKS") != nat.Has("subnetworks") {
		return badField("nats.subnetworks", nat["subnetworks"], "Must be set if, and only if, sourceSubnetworkIpRangesToNat is LIST_OF_SUBNETWORKS.")
	}
	if (nat["natIpAllocateOption"] == "MANUAL_ONLY") != nat.Has("natIps") {
		return badField("nats.natIps", nat["natIps"], "Must be set if, and only if, natIpAllocateOption is MANUAL_ONLY.")
	}
	errs := []error{required(nat, "sourceSubnetworkIpRangesToNat")}
	if nat["type"] == "PRIVATE" {
		nat.Default("enableDynamicPortAllocation", true)
		nat = nat.Clone() // a private NAT's references come back as they were sent
	} else {
		errs = append(errs, required(nat, "natIpAllocateOption"))
	}
	errs = append(errs, t.linkUp(c, nat, "natIps", addresses), t.linkUp(c, nat, "drainNatIps", addresses))
	for _, s := range append(nat.Objects("subnetworks"), nat.Objects("nat64Subnetworks")...) {
		errs = append(errs, t.linkUp(c, s, "name", subnetworks))
	}
	for _, rule := range nat.Objects("rules") {
		errs = append(errs,
			t.linkUp(c, rule, "action.sourceNatActiveIps", addresses), t.linkUp(c, rule, "action.sourceNatDrainIps", addresses),
			t.linkUp(c, rule, "action.sourceNatActiveRanges", subnetworks), t.linkUp(c, rule, "action.sourceNatDrainRanges", subnetworks))
	}
	return rest.First(errs...)
}

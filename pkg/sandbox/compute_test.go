package sandbox_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
)

const links = "https://www.googleapis.com/compute/v1/projects/demo-project"

func TestComputeOperations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const (
			insert = global + "/networks?requestId=6ba7b810-9dad-11d1-80b4-00c04fd430c8"
			body   = `{"name":"n","autoCreateSubnetworks":false}`
			router = `{"name":"r","network":"global/networks/n"}`
		)
		c := open(t, sandbox.Options{OperationTime: 3 * time.Minute})
		op := c.do("POST", insert, body)
		c.expect(c.do("POST", insert, body), "name", encode(op["name"]))
		c.refused("POST", global+"/networks", body, 409, "alreadyExists")
		c.refused("POST", region+"/routers", router, 400, "resourceNotReady")
		c.refused("DELETE", global+"/networks/n", "", 400, "resourceNotReady")

		wait := pathOf(t, op.String("selfLink")) + "/wait"
		c.expect(c.do("POST", wait, ""), "status", `"RUNNING"`)
		c.expect(c.do("POST", wait, ""), "status", `"DONE"`)

		c.do("POST", region+"/routers", router)
		op = c.do("DELETE", global+"/networks/n", "")
		time.Sleep(3 * time.Minute)
		if op = c.get(pathOf(t, op.String("selfLink"))); op.Find("error.errors", "code", "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE") == nil {
			t.Errorf("deleting a network in use ended as %s", encode(op))
		}
		c.get(global + "/networks/n")
	})
}

func TestSubnetworkRules(t *testing.T) {
	const subnet = region + "/subnetworks/s"
	c := open(t, sandbox.Options{})
	c.refused("POST", global+"/networks", `{"name":"n"}`, 400, "legacy")
	c.refused("POST", region+"/subnetworks", `{"name":"s","network":"default","ipCidrRange":"10.0.0.0/24"}`, 400, "malformed")
	c.refused("POST", region+"/subnetworks", `{"name":"s","network":"global/networks/n","ipCidrRange":"10.0.0.0/24"}`, 404, "notFound")
	c.do("POST", region+"/subnetworks", `{"name":"s","network":"global/networks/default","ipCidrRange":"10.0.0.0/24",
		"secondaryIpRanges":[{"rangeName":"old","ipCidrRange":"10.1.0.0/16"}]}`)
	guard := `{"fingerprint":"` + c.get(subnet).String("fingerprint") + `",`
	for patch, text := range map[string]string{
		`{"secondaryIpRanges":[]}`: "resource.fingerprint",
		guard + `"secondaryIpRanges":[{"rangeName":"new","ipCidrRange":"10.2.0.0/16"}]}`: "Cannot add and remove",
		guard + `"secondaryIpRanges":[{"rangeName":"old","ipCidrRange":"10.2.0.0/16"}]}`: "cannot be modified",
		guard + `"secondaryIpRanges":[],"logConfig":{"enable":true}}`:                    "Only one setting",
		guard + `"ipCidrRange":"10.0.0.0/23"}`:                                           "cannot be changed",
	} {
		c.refused("PATCH", subnet, patch, 400, text)
	}
	c.do("PATCH", subnet, guard+`"logConfig":{"enable":true}}`)
	c.expect(c.get(subnet), "enableFlowLogs", `true`)
	c.refused("PATCH", subnet, guard+`"secondaryIpRanges":[]}`, 412, "conditionNotMet")

	c.refused("POST", subnet+"/expandIpCidrRange", `{"ipCidrRange":"10.0.0.0/25"}`, 400, "superset")
	c.refused("POST", subnet+"/expandIpCidrRange", `{"ipCidrRange":"10.0.0.0/15"}`, 400, "conflicts")
	c.do("POST", subnet+"/expandIpCidrRange", `{"ipCidrRange":"10.0.0.0/20"}`)
	c.expect(c.get(subnet), "ipCidrRange", `"10.0.0.0/20"`)
}

func TestPatchKeepsAndPutResets(t *testing.T) {
	const firewall = global + "/firewalls/f"
	c := open(t, sandbox.Options{})
	c.do("POST", global+"/firewalls", `{"name":"f","priority":0,"targetTags":["a"],"allowed":[{"IPProtocol":"tcp"}]}`)
	c.do("PATCH", firewall, `{"targetTags":null}`)
	c.expect(c.get(firewall), "targetTags", `null`)
	c.expect(c.get(firewall), "priority", `0`)
	c.refused("PATCH", firewall, `{"direction":"EGRESS"}`, 400, "cannot be changed")
	c.do("PUT", firewall, `{"allowed":[{"IPProtocol":"udp"}]}`)
	c.expect(c.get(firewall), "priority", `1000`)
}

func TestNATs(t *testing.T) {
	const (
		router = region + "/routers/r"
		nat    = `{"nats":[{"name":"n","sourceSubnetworkIpRangesToNat":"ALL_SUBNETWORKS_ALL_IP_RANGES","natIpAllocateOption":"MANUAL_ONLY"`
	)
	c := open(t, sandbox.Options{})
	c.do("POST", region+"/routers", `{"name":"r","network":"global/networks/default"}`)
	c.refused("PATCH", router, nat+`}]}`, 400, "natIps")
	c.do("POST", region+"/addresses", `{"name":"a"}`)
	c.do("PATCH", router, nat+`,"initialNatIps":[],"natIps":["regions/us-central1/addresses/a"]}]}`)
	c.expect(c.get(router).Objects("nats")[0], "natIps", `["`+links+`/regions/us-central1/addresses/a"]`)
	c.refused("DELETE", region+"/addresses/a", "", 400, "routers/r")
	c.do("PATCH", router, `{"nats":[]}`)
	c.do("DELETE", region+"/addresses/a", "")
}

func TestLoadBalancer(t *testing.T) {
	const targetPool = region + "/targetPools/t"
	check := func(name string) string {
		return `{"healthChecks":[{"healthCheck":"global/httpHealthChecks/` + name + `"}]}`
	}
	c := withCluster(t, "")
	c.refused("POST", global+"/httpHealthChecks", `{"name":"a","checkIntervalSec":2}`, 400, "timeoutSec")
	c.do("POST", global+"/httpHealthChecks", `{"name":"a"}`)
	c.do("POST", global+"/httpHealthChecks", `{"name":"b"}`)
	c.do("POST", region+"/targetPools", `{"name":"t","healthChecks":["global/httpHealthChecks/a"]}`)
	c.refused("POST", targetPool+"/addHealthCheck", check("b"), 400, "at most one")
	c.refused("POST", targetPool+"/removeHealthCheck", check("b"), 400, "not in the target pool")
	c.refused("DELETE", global+"/httpHealthChecks/a", "", 400, "resourceInUseByAnotherResource")
	c.do("POST", targetPool+"/removeHealthCheck", check("a"))
	c.do("POST", targetPool+"/addHealthCheck", check("b"))
	c.expect(c.get(targetPool), "healthChecks", `["`+links+`/global/httpHealthChecks/b"]`)

	group := pathOf(t, c.get(pool).Strings("instanceGroupUrls")[0])
	join := `{"targetPools":["regions/us-central1/targetPools/t"],"fingerprint":"` + c.get(group).String("fingerprint") + `"}`
	c.do("POST", group+"/setTargetPools", join)
	c.refused("POST", group+"/setTargetPools", join, 412, "conditionNotMet")
	c.refused("PATCH", group, join, 412, "conditionNotMet")
	c.refused("PATCH", group, `{"targetSize":1}`, 400, "cannot be changed")
	c.do("POST", group+"/resize?size=12", "")
	if n := len(c.get(targetPool).Strings("instances")); n != 12 {
		t.Errorf("the target pool has %d instances, want the group's 12", n)
	}
	c.expect(c.get(pool), "initialNodeCount", `2`)
	c.refused("DELETE", targetPool, "", 400, "instanceGroupManagers")

	c.do("POST", region+"/addresses", `{"name":"web"}`)
	c.do("POST", region+"/forwardingRules", `{"name":"web","IPAddress":"web","target":"regions/us-central1/targetPools/t"}`)
	address := c.get(region + "/addresses/web")
	c.expect(address, "users", `["`+links+`/regions/us-central1/forwardingRules/web"]`)
	c.expect(c.get(region+"/forwardingRules/web"), "IPAddress", encode(address["address"]))
	c.refused("DELETE", region+"/addresses/web", "", 400, "already being used")
	c.refused("POST", region+"/addresses/web/setLabels", `{"labels":{"a":"b"}}`, 412, "Labels fingerprint")
}

func TestPaging(t *testing.T) {
	c := open(t, sandbox.Options{})
	for i := range 5 {
		c.do("POST", global+"/httpHealthChecks", fmt.Sprintf(`{"name":"h%d"}`, i))
	}
	seen := ""
	for token, more := "", true; more; more = token != "" {
		page := c.get(global + "/httpHealthChecks?maxResults=2&pageToken=" + token)
		for _, item := range page.Objects("items") {
			seen += item.String("name")
		}
		seen, token = seen+" ", page.String("nextPageToken")
	}
	if want := "h0h1 h2h3 h4 "; seen != want {
		t.Errorf("pages = %q, want %q", seen, want)
	}
	c.expect(c.get(global+"/httpHealthChecks?fields=items/name&filter=name+eq+h[13]"), "items", `[{"name":"h1"},{"name":"h3"}]`)
}

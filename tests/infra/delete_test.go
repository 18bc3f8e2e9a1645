package infra_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/tests/harness"
)

func TestWhatIsNotOursSurvivesPruneAndDelete(t *testing.T) {
	c := start(t)
	c.Do(http.MethodPost, global+"/networks", `{"name": "shared", "autoCreateSubnetworks": false}`)
	c.grant("roles/viewer", "user:a@example.com")
	before := c.inventory()
	const cluster, nodes = "cluster: {network: shared, subnetwork: nodes}", "subnetworks: [{name: nodes, network: shared, ipCidrRange: 10.0.0.0/24}]"
	full := doc("prod", cluster, "nodePools: [{name: general}, {name: extra, config: {serviceAccount: prod-nodes}}]", sharedNetwork, nodes, account("prod-nodes", "roles/viewer"))
	c.Apply(full)
	c.Apply(doc("prod", "manager: ml", "cluster: {lifecycle: ExistsAndValidates}", "nodePools: [{name: training}]"))

	c.Requests()
	less := doc("prod", cluster, onePool, nodes)
	c.Update(less, "--yes").Want(0, "--prune deletes it", "--prune removes it", "--prune forgets it but keeps it")
	c.Update(less, "--prune").Want(0)
	c.wantWrites()
	c.Apply(less, "--prune")
	c.wantWrites("PUT extra", "DELETE extra", "POST demo-project:setIamPolicy", "DELETE "+email("prod-nodes"))
	c.wantThere(global+"/networks/shared", clusters+"/prod/nodePools/training")
	same(t, "the grants", []string{"roles/viewer user:a@example.com"}, c.grants())

	c.Apply(full)
	c.delete(full).Want(0, "general, training, extra", "does not show that it created it")
	c.delete(full, "--yes").Want(0)
	same(t, "the project", before, c.inventory())
}

func TestEntriesThatWereThereBeforeSurvive(t *testing.T) {
	t.Parallel()
	lines := []string{
		onePool, sharedNetwork, account("veteran", "roles/old, roles/new"),
		"subnetworks: [{name: nodes, secondaryIpRanges: [{rangeName: old, ipCidrRange: 10.1.0.0/20}, {rangeName: new, ipCidrRange: 10.2.0.0/20}]}]",
		"routers: [{name: egress, nats: [{name: old, " + natsAll + "}, {name: new, " + natsAll + "}]}]",
		"httpHealthChecks: [{name: web}]", "targetPools: [{name: web, healthChecks: [web], nodePools: [general]}]",
	}
	prepare := func(t *testing.T) (cloud, map[string]any) {
		c := start(t)
		c.addAccount("veteran")
		c.grant("roles/old", member("veteran"))
		c.Do(http.MethodPost, global+"/networks", `{"name": "shared", "autoCreateSubnetworks": false}`)
		c.Do(http.MethodPost, regional+"/subnetworks", `{"name": "nodes", `+onShared+`, "ipCidrRange": "10.0.0.0/24", "secondaryIpRanges": [{"rangeName": "old", "ipCidrRange": "10.1.0.0/20"}]}`)
		c.Do(http.MethodPost, regional+"/routers", `{"name": "egress", `+onShared+`, "nats": [{"name": "old", `+jsonNATs+`}]}`)
		c.Do(http.MethodPost, global+"/httpHealthChecks", `{"name": "web"}`)
		c.Do(http.MethodPost, regional+"/targetPools", `{"name": "web", "healthChecks": ["global/httpHealthChecks/web"]}`)
		before := c.inventory()
		c.Apply(doc("prod", lines...))
		c.Apply(doc("prod", lines...)) // A second run finds our own entries in place, and must not take them for older ones.
		return c, before
	}
	t.Run("delete", func(t *testing.T) {
		c, before := prepare(t)
		c.Run("delete", "cluster", "prod", "--yes").Want(0, `roles["roles/old"] was there before`)
		c.wantAsBefore(before)
	})
	t.Run("prune", func(t *testing.T) {
		c, before := prepare(t)
		c.Apply(doc("prod", onePool), "--prune")
		same(t, "the members", nil, c.members())
		c.Do(http.MethodDelete, clusters+"/prod", nil)
		same(t, "the project", before, c.inventory())
	})
	t.Run("but not the deletion of their own line", func(t *testing.T) {
		c, _ := prepare(t)
		c.Apply(strings.Replace(doc("prod", lines...), "roles/old, ", "", 1))
		same(t, "the grants", []string{"roles/new " + member("veteran")}, c.grants())
	})
}

func TestOurRouterStaysWithSomeoneElsesNAT(t *testing.T) {
	c := start(t)
	const router = regional + "/routers/egress"
	c.Apply(around("net", "routers: [{name: egress, network: default, nats: [{name: ours, "+natsAll+"}]}]"))
	c.Do(http.MethodPatch, router, `{"nats": [{"name": "ours", `+jsonNATs+`}, {"name": "theirs", `+jsonNATs+`}]}`)
	c.Apply(around("net"), "--prune").Want(0, "theirs", "did not set")
	same(t, "the NATs", []string{"theirs"}, c.entries(router, "nats", "name"))
}

func TestANamesakeOfWhatWeCreatedStays(t *testing.T) {
	c := start(t)
	c.Apply(around("lb", "addresses: [{name: web}]"))
	c.Do(http.MethodDelete, regional+"/addresses/web", nil)
	c.Do(http.MethodPost, regional+"/addresses", `{"name": "web"}`)
	c.Apply(around("lb"), "--prune").Want(0, "another of its name")
	c.wantThere(regional + "/addresses/web")
}

func TestWithoutItsRecordADeletionTakesOnlyTheCluster(t *testing.T) {
	c := start(t)
	c.Apply(model(t, "private"))
	c.State = t.TempDir()
	c.Apply(model(t, "private"))
	c.Requests()
	c.delete(model(t, "private"), "--yes").Want(0)
	same(t, "the one write", clusters+"/demo-private", c.wantWrites("DELETE demo-private")[0].Path)
}

func TestProtectionAndLifecycleRefuseADeletion(t *testing.T) {
	c := start(t)
	plain := doc("prod", onePool, "addresses: [{name: web}]")
	guest := func(protect bool) string {
		return doc("prod", "manager: ml", "cluster: {lifecycle: ExistsAndValidates}", fmt.Sprint("deletionProtection: ", protect))
	}
	c.Apply(plain)
	c.Requests()
	c.delete(plain+"  deletionProtection: true\n", "--yes").Want(1, "spec.deletionProtection")
	c.Apply(plain + "  deletionProtection: true\n")
	c.delete(plain, "--yes").Want(1, "record of manager default")
	c.Apply(plain)
	c.Apply(guest(true))
	c.delete(plain, "--yes").Want(1, "record of manager ml")
	c.Run("delete", "cluster", "prod", "--project", "demo-project", "--location", "us-central1", "--manager", "nobody", "--yes").Want(1, "record of manager ml")
	c.Apply(guest(false))
	c.delete(guest(false), "--yes").Want(1, "ExistsAndValidates")
	c.wantWrites("POST prod:setResourceLabels", "POST prod:setResourceLabels")
	c.delete(plain, "--yes").Want(0)
	c.wantGone(clusters+"/prod", regional+"/addresses/web")
}

func TestAFirewallOfKubernetesBlocksAndARerunFinishes(t *testing.T) {
	c := start(t)
	before := c.inventory()
	c.Apply(model(t, "private"))
	const rule = global + "/firewalls/k8s-fw-demo-private"
	c.Do(http.MethodPost, global+"/firewalls", `{"name": "k8s-fw-demo-private", "network": "global/networks/demo-private", "allowed": [{"IPProtocol": "tcp"}]}`)
	c.delete(model(t, "private")).Want(0, "blocked", "k8s-fw-demo-private")
	for range 2 {
		c.delete(model(t, "private"), "--yes").Want(1, "k8s-fw-demo-private", "run again")
		c.wantThere(rule, global+"/networks/demo-private")
		c.wantGone(clusters+"/demo-private", regional+"/subnetworks/demo-private")
	}
	c.Do(http.MethodDelete, rule, nil)
	c.Run("delete", "cluster", "demo-private", "--yes").Want(0)
	c.wantAsBefore(before)
}

func TestWhatAFailedCreationLeftIsDeleted(t *testing.T) {
	c := start(t)
	before := c.inventory()
	c.refuse("/clusters")
	both := model(t, "private") + "---\n" + model(t, "loadbalancer")
	c.Update(both, "--yes").Want(1)
	c.wantThere(global+"/networks/demo-private", regional+"/forwardingRules/demo-loadbalancer-web")
	c.delete(both, "--yes").Want(0)
	c.wantAsBefore(before)
}

func TestATeamPrunesItsOwnOnceTheClusterIsGone(t *testing.T) {
	c := start(t)
	before := c.inventory()
	c.Apply(doc("prod", onePool))
	c.Apply(doc("prod", "manager: ml", "cluster: {lifecycle: ExistsAndValidates}", account("trainer", "roles/viewer"),
		"nodePools: [{name: training, config: {serviceAccount: trainer}}]", "targetPools: [{name: web, nodePools: [training]}]"))
	c.delete(doc("prod", onePool), "--yes").Want(0)
	c.wantThere(regional + "/targetPools/web")
	c.Apply(around("ml"), "--prune")
	same(t, "the project", before, c.inventory())
}

func TestAnAccountThatOtherNodesRunAsIsNotDeleted(t *testing.T) {
	c := start(t)
	const pools = "nodePools: [{name: general, config: {serviceAccount: prod-nodes}}]"
	owner := doc("prod", pools, account("prod-nodes", "roles/viewer"))
	c.Apply(owner)
	c.Apply(doc("guest", pools))
	c.Requests()
	c.delete(owner, "--yes").Want(1, "clusters/guest/nodePools/general").Without("clusters/prod/nodePools/general")
	c.wantWrites()
	c.delete(owner+doc("guest", pools), "--yes").Want(0)
	c.wantGone(project + "/serviceAccounts/" + email("prod-nodes"))
}

func TestADeletionKilledAtAnyRequestFinishesOnARerun(t *testing.T) {
	t.Parallel()
	everything := doc("prod",
		"cluster: {network: shared, subnetwork: nodes, networkConfig: {defaultEnablePrivateNodes: true}}",
		"nodePools: [{name: general, locations: [us-central1-a], config: {serviceAccount: prod-nodes}}]", account("prod-nodes", "roles/viewer"),
		sharedNetwork, "subnetworks: [{name: nodes, network: shared, ipCidrRange: 10.0.0.0/24}]",
		"routers: [{name: egress, network: shared, nats: [{name: all, "+natsAll+"}]}]",
		"firewalls: [{name: ping, network: shared, allowed: [{IPProtocol: icmp}]}]", "addresses: [{name: web}]", "httpHealthChecks: [{name: web}]",
		"targetPools: [{name: web, healthChecks: [web], nodePools: [general]}]", "forwardingRules: [{name: web, IPAddress: web, target: web}]")
	const lanes = 4
	for lane := range lanes {
		t.Run(fmt.Sprint("lane", lane), func(t *testing.T) {
			c := startWith(t, sandbox.Options{OperationTime: time.Duration(lane/2) * 20 * time.Millisecond})
			before, file := c.inventory(), harness.File(t, everything)
			for n, killed := lane, true; killed; n += lanes {
				c.Update(everything, "--yes").Want(0)
				// Until its first write, a kill leaves the cloud as it is.
				left, writing := n, false
				killed = c.killAt(func(r harness.Request) bool {
					if writing = writing || r.Write(); writing {
						left--
					}
					return left < 0
				}, "delete", "cluster", "--yes", "-f", file)
				if byName := n/lanes%2 == 0; killed && byName {
					c.Run("delete", "cluster", "prod", "--yes").Want(0)
				} else {
					c.delete(everything, "--yes").Want(0)
				}
				c.wantAsBefore(before)
			}
		})
	}
}

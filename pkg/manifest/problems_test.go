package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/pkg/manifest"
)

func entries(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

// Each case is line 7 of a manifest, inside spec.
func TestProblemsInSpec(t *testing.T) {
	pool := func(fields string) string { return "nodePools: [{name: p, " + fields + "}]" }
	for _, c := range [][2]string{
		{pool("config: {machinType: x}"), `34: spec.nodePools["p"].config: unknown key "machinType": did you mean "machineType"?`},
		{pool("anme: x"), `25: *did you mean "name"?`},
		{pool("confgi: {}"), `25: *did you mean "config"?`},
		{pool("evrsino: x"), `25: *did you mean "version"?`},
		{pool("vrsino: x"), `25: *did you mean "version"?`},
		{"cluster: {lifecycle: Snyc}", "24: *did you mean Sync?"},
		{pool("initial_node_count: 1"), `25: *did you mean "initialNodeCount"?`},
		{pool("node_config: {}"), `25: *did you mean "config"?`},
		{pool("nodeConfig: {}"), `25: *did you mean "config"?`},
		{pool("machineType: x"), `25: *did you mean "config.machineType"?`},
		{pool("config: {guest_accelerator: []}"), `34: *did you mean "accelerators"?`},
		{pool("config: {spot:true}"), `34: *put a space after the colon`},
		{pool("project: other-project"), `25: *unknown key "project"`},
		{"node_pool: []", `3: *did you mean "nodePools"?`},
		{"cluster: {enable_autopilot: true}", `13: *did you mean "autopilot.enabled"?`},
		{"cluster: {deletion_protection: true}", `13: *did you mean "spec.deletionProtection"?`},
		{"cluster: {min_master_version: 1.34}", `13: *use spec.kubernetesVersion`},
		{`cluster: {"\e[2J": 1}`, `13: spec.cluster: unknown key "\x1b[2J"`},

		{"cluster: {nodePools: []}", "13: *move the pools to spec.nodePools"},
		{"cluster: {nodeConfig: {}}", "13: *config of an entry of spec.nodePools"},
		{"cluster: {initialNodeCount: 1}", "13: *entry of spec.nodePools"},
		{"cluster: {kubernetesVersion: 1.34}", "13: *use spec.kubernetesVersion"},
		{"cluster: {name: b}", "13: *use metadata.name"},
		{"cluster: {status: RUNNING}", "13: spec.cluster.status: the server sets this field"},
		{"cluster: {masterAuth: {password: hunter2}}", "26: spec.cluster.masterAuth.password: this is a secret"},

		{pool("nodeCount: 010"), `36: *"010" could be octal or decimal`},
		{pool("nodeCount: 1.000"), `36: *is not a whole number`},
		{pool("nodeCount: 0x10"), `36: *is not a whole number`},
		{pool("nodeCount: -1"), `36: *is out of range`},
		{pool("nodeCount: 99999999999"), `36: *out of the field's range`},
		{pool("config: {diskSizeGb: 100GB}"), `46: *no unit`},
		{pool("config: {spot: 1}"), `40: *neither true nor false`},
		{pool("autoscaling: true"), `38: *write {enabled: true}`},
		{pool("locations: us-central1-a"), `36: *expected a list`},
		{pool("config: {machineType: [a]}"), `47: *expected text, not a list`},
		{"subnetworks: [{name: s, logConfig: {flowSampling: .inf}}]", "53: *is not a number"},
		{"cluster: {releaseChannel: {channel: regular}}", "39: *did you mean REGULAR?"},
		{"cluster: {lifecycle: sync}", "24: *did you mean Sync?"},
		{"cluster: {description: “a”}", "26: *typographic quote"},
		{"cluster: {description: !Ref a}", `26: the tag "!Ref" is not supported`},

		{"manager: Team/A", "12: *not a valid manager"},
		{"kubernetesVersion: v1.34", "22: *is not a version"},
		{"kubernetesVersion: latest", "22: *is not a version"},
		{"nodePools: [{name: My_Pool}]", "22: *not a valid name"},
		{"nodePools: [{name: " + strings.Repeat("a", 41) + "}]", "22: *up to 40"},
		{"serviceAccounts: [{name: gke}]", "28: *6 to 30"},
		{"serviceAccounts: [{name: gke-nodes, roles: [viewer]}]", "47: *is not a role"},
		{"networks: [{name: a, project: 123456789012}]", "33: *not a project's id"},
		{"networks: [{name: a, project: demo-project/../x}]", "33: *not a project's id"},
		{"routers: [{name: a, region: global}]", "31: *not a region"},
		{"routers: [{name: a, region: us-central1-a}]", "31: *not a region"},
		{pool("locations: [europe-west1-b]"), "37: *outside the cluster's region"},
		{"subnetworks: [{name: s, ipCidrRange: 10.0.0.0}]", "40: *CIDR notation"},
		{"subnetworks: [{name: s, ipCidrRange: 10.0.1.0/20}]", "40: *write 10.0.0.0/20"},
		{"cluster: {clusterIpv4Cidr: /33}", "30: *size of a range"},
		{"firewalls: [{name: f, sourceRanges: [10.0.0.256]}]", "40: *CIDR notation"},
		{"forwardingRules: [{name: f, portRange: 90-80}]", "42: *range of ports"},
		{"cluster: {resourceLabels: {Team: a}}", "30: *not a Google Cloud label key"},
		{"cluster: {resourceLabels: {team: a.b}}", "36: *not a Google Cloud label value"},
		{"cluster: {resourceLabels: {" + entries(65, "k%d: v, ") + "}}", "13: *at most 64: remove 1"},
		{pool("config: {labels: {a/b/c: d}}"), "43: *not a Kubernetes label key"},
		{pool("config: {labels: {a: b c}}"), "46: *not a Kubernetes label value"},

		{"location: us-east1", `3: the key "location" is already on line 6`},
		{"nodePools: [{name: p}, {name: p}]", `26: *"p" is already listed at f.yaml:7:15`},
		{"nodePools: [{nodeCount: 1}]", "15: *the entry has no name"},
		{pool("config: {tags: [a, a]}"), `44: *"a" is already listed`},
		{pool("config: {taints: [{key: a}]}"), "43: *the entry has no effect"},
		{pool("config: {taints: [{key: a, effect: NO_EXECUTE}, {key: a, value: b, effect: NO_EXECUTE}]}"), `73: *"a:NO_EXECUTE" is already listed`},
		{pool("exclusive: [config.machineType]"), "37: *is not a shared collection: use one of"},
		{"cluster: {exclusive: [cidrBlocks]}", `25: *.authorizedNetworksConfig.cidrBlocks"?`},
		{"targetPools: [{name: t, nodePools: [projects/demo-project/locations/us-central1/clusters/b/nodePools/p]}]", "27: *not a pool of this cluster"},
		{pool("exclusive: [taints]"), `37: *did you mean "config.taints"?`},
		{pool(`exclusive: ['["config.taints"]']`), "37: *is not a shared collection"},

		{"cluster: {lifecycle: ExistsAndValidates}", "13: *needs spec.manager"},
		{pool("config: {diskSizeGb: 50, bootDisk: {sizeGb: 60}}"), "61: *contradicts config.diskSizeGb"},
		{pool("autoscaling: {maxNodeCount: 1, totalMaxNodeCount: 3}"), "39: *contradicts autoscaling.totalMaxNodeCount"},
		{pool("nodeCount: 0, autoscaling: {enabled: true}"), "25: *the autoscaler sets the size"},
		{pool("autoscaling: {minNodeCount: 3, maxNodeCount: 2}"), "39: *3 is above maxNodeCount"},
		{"nodePools: [{name: p}]\n  cluster: {autopilot: {enabled: true}}", "15: *Autopilot"},
		{"targetPools: [{name: t, healthChecks: [a, b]}]", "27: *at most 1"},
	} {
		t.Run(c[0][:min(len(c[0]), 60)], func(t *testing.T) {
			_, err := manifest.Parse(t.Context(), "f.yaml", []byte(cluster("a")+"  "+c[0]+"\n"))
			wantProblems(t, err, "f.yaml:7:"+c[1])
			if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\x1b") {
				t.Errorf("unsafe to print: %q", err)
			}
		})
	}
}

func TestProblemsInFiles(t *testing.T) {
	for _, c := range [][]string{
		{"f.yaml", "name: a\ncurrentMasterVersion: 1.34\nnodePools: []\n", "1:1: *`gkeup import cluster"},
		{"f.json", `[{"name": "a", "selfLink": "b"}]`, "1:2: *`gkeup import cluster"},
		{"f.yaml", "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec: {a: b}\n", "1:13: apiVersion: this gkeup reads"},
		{"f.yaml", "apiVersion: gkeup/v1alpha1\nkind: NodePool\n", "2:7: kind:"},
		{"f.yaml", "just text\n", "1:1: a manifest is a map"},
		{"f.yaml", "apiVersion: gkeup/v1alpha1\nkind: Cluster\n", "1:1: metadata.name is missing", "1:1: spec.location is missing", "1:1: spec.project is missing"},
		{"f.yaml", cluster("a") + "# caf\xe9\n", "7:6: this is not UTF-8"},
		{"f.yaml", "a\x00:\x00\n\x00\x00\xd8b\x00", "2:1: this is not UTF-8 or UTF-16"},
		{"f.yaml", cluster("a") + "  \x1b: b\n", `7:3: control character '\x1b'`},
		{"f.yaml", cluster("a") + "  cluster:\n    network: a\n   subnetwork: b\n  manager: c\n", "9:4: invalid YAML: did not find expected key"},
		{"f.yaml", cluster("a") + "  manager: \"a\n  cluster: {}\n", "7:3: invalid YAML: *close the quote"},
		{"f.yaml", cluster("a") + "  cluster: *c\n  manager: a\n", "7:3: invalid YAML: unknown anchor"},
		{"f.yaml", cluster("a") + "  cluster: &c {<<: *c}\n", "7:20: *inside its own anchor"},
		{"f.yaml", cluster("a") + "  cluster: {<<: text}\n", "7:17: << merges maps only"},
		{"f.yaml", cluster("a") + "  manager: {{ team }}\n", "7:12: spec.manager: expected text", "7:13: *render the template"},
		{"f.yaml", cluster("a") + cluster("b"), `7:1: the key "apiVersion" is already on line 1`, "8:1", "9:1", "10:1"},
		{"f.yaml", "{apiVersion: gkeup/v1alpha1}\nkind: Cluster\n", "2:1: invalid YAML"},
		{"f.yaml", "```yaml\n" + cluster("a"), "1:1: invalid YAML: *Markdown fence"},
		{"f.yaml", "// prod\n" + cluster("a"), "2:1: invalid YAML: *start a comment with #"},
		{"f.yaml", "apiVersion:\u00a0gkeup/v1alpha1\nkind: Cluster\n", "2:1: invalid YAML: *no-break space"},
		{"f.yaml", cluster("a") + "---\n" + cluster("a") + "  manager: B\n", "14:12: spec.manager"},
		{"f.json", "{\n\t\"a\": 1,\n}\n", "3:1: invalid JSON"},
		{"f.json", "\n {\"apiVersion\": \"gkeup/v1alpha1\",\n\t\"kind\": \"Cluster\", \"kind\": 1, \"metadata\": {\"name\": \"é\"}, \"spec\": 1}",
			`3:21: the key "kind" is already on line 3`, "3:53: metadata.name", "3:67: spec: expected a map"},
		{"f.yaml", cluster("A") + "\tmanager: a\n\tclustr: {}\n---\na: [\n---\n" + cluster("b") + "  manager: B\n",
			"3:18: metadata.name", "7:1: the line is indented with a tab", "8:1: the line is indented with a tab", `8:3: *"clustr"`, "10:1: invalid YAML", "18:12: spec.manager"},
	} {
		t.Run(c[2], func(t *testing.T) {
			_, err := manifest.Parse(t.Context(), c[0], []byte(c[1]))
			for i := range c[2:] {
				c[2+i] = c[0] + ":" + c[2+i]
			}
			wantProblems(t, err, c[2:]...)
		})
	}
}

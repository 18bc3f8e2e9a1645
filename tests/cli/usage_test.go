package cli

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/gkeup/gkeup/tests/harness"
)

func TestSenselessCommandLinesAreRefusedBeforeAnyRequest(t *testing.T) {
	c := newCloud(t)
	file := harness.File(t, prod)
	for line, want := range map[string]string{
		"updat cluster":                                           "update",
		"update":                                                  `did you mean "gkeup update cluster"`,
		"update clustr -f FILE":                                   `did you mean "gkeup update cluster"`,
		"update cluster":                                          "say which clusters",
		"update cluster a b":                                      `unexpected argument "b"`,
		"update cluster -f FILE --plan p":                         "--filename cannot be used with --plan",
		"update cluster prod --plan p":                            "NAME cannot be used with --plan",
		"update cluster -f FILE --save-plan p --yes":              "--yes cannot be used with --save-plan",
		"update cluster -f FILE --out tf":                         "--out needs --target terraform",
		"update cluster -f FILE --target terraform --prune":       "--prune has no meaning",
		"update cluster -f FILE --target pulumi":                  "direct, terraform",
		"update cluster -f FILE -o yaml":                          "text, json, markdown",
		"update cluster -f FILE --on-conflict mine":               "merge, fail, overwrite",
		"update cluster -f FILE --sandbox s --endpoint " + c.URL:  "--endpoint cannot be used with --sandbox",
		"update cluster -f FILE --yes --sandbox=":                 "--sandbox is empty",
		"update cluster -f FILE --yes --only=":                    "--only is empty",
		"delete cluster -f FILE --yes --selector=":                "--selector is empty",
		"update cluster -f FILE --selector env=none":              "no cluster matches",
		"update cluster -f FILE --selector env=(":                 "--selector",
		"update cluster other -f FILE":                            `no cluster matches the name "other"`,
		"update cluster -f FILE --parallelism -1":                 "negative",
		"update cluster -f FILE --timeout -1s":                    "negative",
		"update cluster -f FILE --lifecycle-overrides Network":    "KIND=LIFECYCLE",
		"update cluster -f FILE --lifecycle-overrides Network=No": "ExistsAndValidates",
		"update cluster prod":                                     "gkeup create -f",
		"delete cluster prod --yes":                               "--project and --location",
		"create cluster dev --project demo-project":               "needs --location",
		"create":                                           "-f FILE",
		"import cluster --project demo-project":            "NAME or --all",
		"label cluster prod":                               "KEY=VALUE",
		"label cluster a=b":                                "say which clusters",
		"label cluster prod a=b a-":                        "twice",
		"export kubeconfig prod --internal --dns-endpoint": "cannot be used with",
		"sandbox serve --faults 2":                         "between 0 and 1",
		"completion tcsh":                                  "bash",
	} {
		refused(t, c.Run(words(strings.Replace(line, "FILE", file, 1))...), want)
	}
	if requests := c.Requests(); len(requests) > 0 {
		t.Errorf("want no request, got %v", requests)
	}
}

func TestMistakesInAManifestComeWithTheirFix(t *testing.T) {
	c := newCloud(t)
	refused(t, c.Update(strings.Replace(prod, "machineType", "machinType", 1), "--yes"), ":10:16:", `did you mean "machineType"`)
	c.Update(prod+"  targetPools: [{name: web, healthChecks: [wbe]}]\n", "--yes").Want(1, "wbe", "httpHealthChecks")
	noWrites(t, c)
}

func TestMissingCredentialsComeWithTheirFix(t *testing.T) {
	t.Parallel()
	api := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("unexpected %s %s", r.Method, r.URL) }))
	defer api.Close()
	metadata := httptest.NewServer(http.NotFoundHandler())
	defer metadata.Close()
	r := harness.Command(t, []string{"GCE_METADATA_HOST=" + metadata.Listener.Addr().String()},
		"update", "cluster", "-f", harness.File(t, prod), "--yes", "--endpoint", api.URL).Finish()
	if r.Want(1); strings.Count(r.Stderr, "gcloud auth application-default login") != 1 || len(r.Stderr) > 600 {
		t.Errorf("want one short message with the fix\n%s", r)
	}
}

func TestFlagsOverrideTheEnvironment(t *testing.T) {
	c := newCloud(t)
	file, dir := harness.File(t, prod), t.TempDir()
	run := func(env []string, args ...string) harness.Result {
		return harness.Command(t, env, words("update cluster -y -f "+file, args...)...).Finish()
	}
	refused(t, run([]string{"GKEUP_ENDPOINT=" + c.URL, "GKEUP_SANDBOX=" + dir}), "both set")
	run([]string{"GKEUP_ENDPOINT=" + c.URL}, "--sandbox", dir).Want(0, "2 created")
	run([]string{"GKEUP_SANDBOX=" + dir}).Want(0, "No changes")
	noWrites(t, c)
	run([]string{"GKEUP_ENDPOINT=" + c.URL, "GKEUP_STATE=" + c.State}).Want(0, "2 created")
	c.Run("update", "cluster", "prod").Want(0, "No changes")
}

func TestCommandsThatNeedNoCloud(t *testing.T) {
	t.Parallel()
	dir := folder(t, map[string]string{
		"base.yaml": "apiVersion: gkeup/v1alpha1\nkind: ClusterDefaults\nspec: {cluster: {resourceLabels: {team: platform}}}\n",
		"prod.yaml": "extends: base.yaml\n" + prod,
	})
	for line, wants := range map[string][]string{
		"version":                                        {"gkeup version "},
		"--version":                                      {"gkeup version "},
		"completion zsh":                                 {"#compdef gkeup"},
		"__complete update cluster --target t":           {"terraform"},
		"render -f " + dir:                               {"team: platform", "name: general"},
		"graph -f " + dir:                                {"flowchart", "n0 --> n1"},
		"graph -o dot -f " + dir:                         {"digraph", "n0 -> n1"},
		"explain":                                        {"spec.nodePools", "spec.manager"},
		"explain cluster.addonsConfig":                   {"clusters.update", "httpLoadBalancing"},
		"explain config.labels":                          {"spec.nodePools.config.labels", "etag", "in-place", "by entry"},
		"explain cluster.description":                    {"create-only"},
		"explain routers.nats.name":                      {"spec.routers.nats.name"},
		"explain nodePools.lifecycle":                    {"ExistsAndValidates"},
		`explain spec.nodePools["a"].config.machineType`: {"nodePools.update", "recreates-nodes", "--allow-disruption", "https://"},
	} {
		offline(t, words(line)...).Want(0, wants...)
	}
	refused(t, offline(t, "explain", "machine_type"), "nodePools.config.machineType")
	refused(t, offline(t, "explain", `cidrBlocks["192.0.2.0/24"]`), "authorizedNetworksConfig.cidrBlocks")
	if schema := decode[map[string]any](t, offline(t, "schema").Want(0)); schema["properties"] == nil {
		t.Errorf("the schema has no properties")
	}
}

func TestCreateClusterFeedsUpdate(t *testing.T) {
	c := newCloud(t)
	create := words("create cluster dev", here...)
	r := offline(t, with(create, "--set", `nodePools["general"].config.labels={a: "1", b: c}`, "--set", "cluster.resourceLabels.version=010")...).Want(0, "# ")
	update := c.Command(words("update clusters -f - -y")...)
	update.Stdin = strings.NewReader(r.Stdout)
	update.Finish().Want(0, `config.labels.a: "1"`, `config.labels.b: "c"`, `version: "010"`, "done: 2 created")
	c.Update(r.Stdout, "--detailed-exitcode").Want(0, "No changes")
	refused(t, offline(t, with(create, "--set", "cluster.netwrk=x")...), "network")
	refused(t, offline(t, with(create, "--model", "huge")...), "autopilot")
}

func needSignals(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot signal a process")
	}
}

func TestSandboxServeKeepsItsCloudInTheFolder(t *testing.T) {
	needSignals(t)
	t.Parallel()
	dir, file := t.TempDir(), harness.File(t, prod)
	for _, want := range []string{"2 created", "No changes"} {
		server := harness.Command(t, nil, "sandbox", "serve", "--dir", filepath.Join(dir, "cloud"))
		server.Stdout = nil
		stdout, err := server.StdoutPipe()
		if err == nil {
			err = server.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		url, _ := bufio.NewReader(stdout).ReadString('\n')
		if !strings.HasPrefix(url, "http://127.0.0.1:") {
			t.Fatalf("the first line is %q", url)
		}
		offline(t, "update", "cluster", "-y", "-f", file, "--endpoint", strings.TrimSpace(url)).Want(0, want)
		signal(t, server, syscall.SIGTERM)
		server.Finish().Want(0)
	}
}

func signal(t *testing.T, p *harness.Process, s os.Signal) {
	t.Helper()
	if err := p.Process.Signal(s); err != nil {
		t.Fatal(err)
	}
}

package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func TestImportPlansEmpty(t *testing.T) {
	c := newCloud(t)
	c.Apply(prod)
	c.Do("POST", clusters+"prod/nodePools/general:setSize", `{"nodeCount": 4}`)
	c.Writes()
	refused(t, c.Run(words("import cluster typo", here...)...), "does not exist")
	plain := c.Run(words("import cluster prod", here...)...).Want(0, "nodeCount: 4", "tier: web").Without("networks:")
	whole := c.Run(words("import cluster prod --with-network", here...)...).Want(0, "subnetworks:", "ExistsAndValidates")
	for _, r := range []harness.Result{plain, whole} {
		c.Update(r.Stdout, "--detailed-exitcode").Want(0, "No changes")
	}
	noWrites(t, c)
}

func TestImportAll(t *testing.T) {
	c := newCloud(t)
	all := words("import cluster --all --project demo-project")
	refused(t, c.Run(all...), "has no clusters")
	c.Update(prod+"---\n"+strings.Replace(prod, "us-central1-a", "us-central1-b", 1)+"---\n"+manifest("dev", "dev", "web"), "-y").Want(0)
	c.Run(with(all, "--location", "us-central1-b")...).Want(0, "name: prod").Without("name: dev")

	dir := folder(t, map[string]string{"dev.yaml": "mine"})
	all = with(all, "--out", dir)
	refused(t, c.Run(all...), "dev.yaml exists and differs")
	if files, _ := os.ReadDir(dir); len(files) != 1 || read(t, dir, "dev.yaml") != "mine" {
		t.Errorf("a refused import wrote something: %v", files)
	}
	c.Run(with(all, "--force")...).Want(0, "dev.yaml", "prod.us-central1-a.yaml", "prod.us-central1-b.yaml")
	c.Run(all...).Want(0)
	c.Run("update", "cluster", "-f", dir, "--detailed-exitcode").Want(0, "All 3 clusters match")

	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if strings.HasSuffix(r.Path, "/dev") || strings.HasSuffix(r.Path, "/instanceGroupManagers") {
			harness.Refuse(w, http.StatusForbidden, "", "", "denied")
			return
		}
		forward(w)
	})
	c.Run(with(all, "--force")...).Want(1, "denied", "prod.us-central1-a.yaml", "nodeCount is left out")
}

func TestExportKubeconfig(t *testing.T) {
	c := newCloud(t)
	c.Apply(prod)
	live, path := c.Get(clusters+"prod"), filepath.Join(t.TempDir(), "config")
	endpoints := tree.As[tree.Tree](live, "controlPlaneEndpointsConfig")
	for flags, host := range map[string]string{
		"prod":                                   tree.As[string](live, "endpoint"),
		"--internal -f " + harness.File(t, prod): tree.As[string](endpoints, "ipEndpointsConfig", "privateEndpoint"),
		"prod --dns-endpoint " + strings.Join(here, " "): tree.As[string](endpoints, "dnsEndpointConfig", "endpoint"),
	} {
		c.Run(words("export kubeconfig "+flags, "--kubeconfig", path)...).Want(0, path)
		config, err := clientcmd.LoadFromFile(path)
		if err != nil {
			t.Fatal(err)
		}
		const name = "gke_demo-project_us-central1-a_prod"
		cluster := config.Clusters[name]
		if config.CurrentContext != name || cluster.Server != "https://"+host || config.AuthInfos[name].Exec.Command != "gke-gcloud-auth-plugin" ||
			(len(cluster.CertificateAuthorityData) == 0) != strings.Contains(flags, "--dns") {
			t.Errorf("%s: want %s, got\n%s", flags, host, read(t, path))
		}
	}
	c.Run(words("export kubeconfig prod")...).Want(0, "gke_demo-project_us-central1-a_prod_emulated", ".kube")
	refused(t, c.Run(words("export kubeconfig typo --kubeconfig "+path, here...)...), "does not exist")
}

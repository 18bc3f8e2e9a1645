package kubeconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"k8s.io/client-go/tools/clientcmd"
)

const existing = `apiVersion: v1
kind: Config
current-context: other
clusters:
- {name: other, cluster: {server: "https://other.example", certificate-authority: relative/ca.pem}}
- {name: prod, cluster: {server: "https://192.0.2.1", certificate-authority-data: b2xk, proxy-url: "http://proxy.example"}}
contexts:
- {name: other, context: {cluster: other, user: other}}
- {name: prod, context: {cluster: prod, user: prod, namespace: shop}}
users:
- {name: other, user: {token: secret}}
`

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMergeKeepsTheRest(t *testing.T) {
	path := file(t, existing)
	t.Setenv("KUBECONFIG", path)
	if got, err := Merge(t.Context(), "", Entry{Name: "prod", Host: "dns.example"}); err != nil || got != path {
		t.Fatalf("Merge = %q, %v", got, err)
	}
	c, err := clientcmd.LoadFromFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prod := c.Clusters["prod"]
	got := fmt.Sprintln(c.CurrentContext, prod.Server, len(prod.CertificateAuthorityData), prod.ProxyURL, c.Contexts["prod"].Namespace,
		c.AuthInfos["prod"].Exec.Command, c.AuthInfos["other"].Token, c.Clusters["other"].CertificateAuthority)
	if want := "prod https://dns.example 0 http://proxy.example shop gke-gcloud-auth-plugin secret relative/ca.pem\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestConcurrentMergesLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "config")
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			if _, err := Merge(t.Context(), path, Entry{Name: fmt.Sprint("c", i), Host: "192.0.2.1"}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if c, err := clientcmd.LoadFromFile(path); err != nil || len(c.Contexts) != 8 || clientcmd.Validate(*c) != nil {
		t.Errorf("got %+v, %v; want 8 valid contexts", c, err)
	}
}

func TestDamagedOrLockedFileIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		damaged, locked := file(t, "clusters: ["), file(t, existing)
		if err := os.WriteFile(locked+".lock", nil, 0o600); err != nil {
			t.Fatal(err)
		}
		for path, content := range map[string]string{damaged: "clusters: [", locked: existing} {
			_, err := Merge(t.Context(), path, Entry{Name: "prod", Host: "192.0.2.2"})
			after, _ := os.ReadFile(path)
			if err == nil || !strings.Contains(err.Error(), path) || string(after) != content {
				t.Errorf("error %v, file now %q", err, after)
			}
		}
	})
}

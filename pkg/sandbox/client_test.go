package sandbox_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/doc"
)

const (
	project  = "/v1/projects/demo-project"
	location = project + "/locations/us-central1"
	cluster  = location + "/clusters/c"
	pools    = cluster + "/nodePools"
	pool     = pools + "/p"
	accounts = project + "/serviceAccounts"
	global   = "/compute" + project + "/global"
	region   = "/compute" + project + "/regions/us-central1"
)

// client calls a sandbox's handler directly, which also works under testing/synctest.
type client struct {
	testing.TB
	handler http.Handler
}

func open(t testing.TB, options sandbox.Options) client {
	t.Helper()
	s, err := sandbox.New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return client{t, s}
}

// withCluster returns a sandbox that holds the cluster c, with extra fields, and its pool p.
func withCluster(t testing.TB, extra string) client {
	t.Helper()
	c := open(t, sandbox.Options{})
	c.do("POST", location+"/clusters", `{"cluster":{"name":"c","nodePools":[{"name":"p","initialNodeCount":2}]`+extra+`}}`)
	return c
}

func (c client) record(method, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	c.handler.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
	return w
}

// do sends a request that must succeed.
func (c client) do(method, path, body string) doc.Object {
	c.Helper()
	w := c.record(method, path, body)
	if w.Code != http.StatusOK {
		c.Fatalf("%s %s %s: %d %s", method, path, body, w.Code, w.Body)
	}
	return doc.Decode(w.Body.Bytes())
}

func (c client) get(path string) doc.Object {
	c.Helper()
	return c.do("GET", path, "")
}

// refused sends a request that must fail with the code and mention text.
func (c client) refused(method, path, body string, code int, text string) {
	c.Helper()
	if w := c.record(method, path, body); w.Code != code || !strings.Contains(w.Body.String(), text) {
		c.Errorf("%s %s %.300s:\ngot  %d %.400s\nwant %d with %q", method, path, body, w.Code, w.Body, code, text)
	}
}

// expect compares the value at a path of o with JSON.
func (c client) expect(o doc.Object, path, want string) {
	c.Helper()
	if got := doc.Encode(o.Get(path)); !bytes.Equal(got, []byte(want)) {
		c.Errorf("%s = %s, want %s", path, got, want)
	}
}

func encode(v any) string { return string(doc.Encode(v)) }

// repeat joins n results of item with commas.
func repeat(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

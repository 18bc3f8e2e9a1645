package gcp

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/pkg/tree"
)

// discoveryDocument returns the document that ships with an API's generated client.
func discoveryDocument(t *testing.T, a *api) tree.Tree {
	t.Helper()
	name, _, _ := strings.Cut(a.host, ".")
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), name, "v1", name+"-api.json"))
	if err != nil {
		t.Fatal(err)
	}
	var document tree.Tree
	if err := json.Unmarshal(data, &document); err != nil {
		t.Fatal(err)
	}
	return document
}

func TestEveryMethodSendsWhatItsDiscoveryDocumentSays(t *testing.T) {
	documents := map[*api]tree.Tree{}
	for _, a := range []*api{gkeAPI, computeAPI, iamAPI, projectsAPI} {
		documents[a] = discoveryDocument(t, a)
	}
	var sent *http.Request
	var sentBody []byte
	c := inProcess(t, func(w http.ResponseWriter, r *http.Request) {
		sent, sentBody = r, nil
		if r.Body != nil {
			sentBody, _ = io.ReadAll(r.Body)
		}
		fmt.Fprint(w, `{"name":"operation-1"}`)
	})
	// Each segment of a form is its own value, so arguments in the wrong order show.
	variable := regexp.MustCompile(`[A-Z]{4,}`)
	placeholder := regexp.MustCompile(`\{[^}]+\}`)
	above := map[*api][]string{gkeAPI: {"projects", "locations"}, iamAPI: {"projects"}}

	for name, kind := range collections {
		spec := documents[kind.api]
		for _, step := range above[kind.api] {
			spec = tree.As[tree.Tree](spec, "resources", step)
		}
		if name == "nodePools" {
			spec = tree.As[tree.Tree](spec, "resources", "clusters")
		}
		if name != "locations" {
			spec = tree.As[tree.Tree](spec, "resources", name)
		}
		for verb := range kind.verbs {
			t.Run(name+"."+verb, func(t *testing.T) {
				method := tree.As[tree.Tree](spec, "methods", verb)
				call := Call{Method: name + "." + verb, Name: kind.form, RequestID: "id-1"}
				wantBody, wantID := "", ""
				if method["request"] != nil {
					call.Body, wantBody = tree.Tree{"a": false}, `{"a":false}`
				}
				if tree.Get(method, "parameters", "requestId") != nil {
					wantID = "id-1"
				}
				var err error
				switch accessOf(verb) {
				case reads:
					_, err = c.Read(t.Context(), call)
				case lists:
					call.Name = path.Dir(call.Name)
					_, _, err = c.List(t.Context(), call)
				case writes:
					_, err = c.Write(t.Context(), call)
				}
				if err != nil {
					t.Fatal(err)
				}

				values := variable.FindAllString(kind.form, -1)
				template := "/" + tree.As[string](documents[kind.api], "servicePath") + tree.As[string](method, "flatPath")
				wantPath := placeholder.ReplaceAllStringFunc(template, func(string) (value string) {
					value, values = values[0], values[1:]
					return value
				})
				if sent.Method != method["httpMethod"] || sent.URL.Path != wantPath {
					t.Errorf("sent %s %s, want %s %s", sent.Method, sent.URL.Path, method["httpMethod"], wantPath)
				}
				if got := sent.URL.Query().Get("requestId"); got != wantID || string(sentBody) != wantBody {
					t.Errorf("sent requestId %q and body %q, want %q and %q", got, sentBody, wantID, wantBody)
				}
				if root := documents[kind.api]["rootUrl"]; root != "https://"+kind.api.host+"/" {
					t.Errorf("the host is %s, want that of %s", kind.api.host, root)
				}
			})
		}
	}
}

func TestBadCallsAreNeverSent(t *testing.T) {
	c := inProcess(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s", r.URL) })
	for _, test := range []struct {
		call Call
		want string
	}{
		{Call{Method: "clusters.explode", Name: clusterID}, "no such method"},
		{getCluster, "no such method to write with"},
		{Call{Method: "clusters.delete", Name: poolID}, "must have the form"},
		{Call{Method: "nodePools.delete", Name: clusterID + "/nodePools/.."}, "must have the form"},
		{Call{Method: "nodePools.delete", Name: clusterID + "/nodePools/"}, "must have the form"},
		{Call{Method: "clusters.delete", Name: clusterID + "?x"}, "must have the form"},
		{Call{Method: "clusters.update", Name: clusterID + ":verb"}, "must have the form"},
		{Call{Method: "firewalls.delete", Name: networkID}, "must have the form"},
		{Call{Method: "addresses.delete"}, "must have the form"},
		{Call{Method: "clusters.delete", Name: clusterID, Body: tree.Tree{"etag": "e"}}, "takes no body"},
	} {
		_, err := c.Write(t.Context(), test.call)
		wantError(t, err, Permanent, test.want)
	}
	_, err := c.Read(t.Context(), Call{Method: "clusters.delete", Name: clusterID})
	wantError(t, err, Permanent, "no such method to read with")
}

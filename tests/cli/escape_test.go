package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	pkgmanifest "github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

// steering holds control characters, line separators and every character that changes the direction of text.
const steering = "\x00\a\b\t\r\x1b\x7f\u0085\u009b\u2028\u2029\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"

// wantHarmless fails if a command printed a steering character, or did not print the override of direction spelled out.
func wantHarmless(t *testing.T, r harness.Result) {
	t.Helper()
	output := r.Stdout + r.Stderr
	if strings.ContainsAny(output, steering) || !strings.Contains(output, `\u202e`) {
		t.Errorf("want every steering character spelled out in %+q", r.String())
	}
}

func specOf(t *testing.T, text string) tree.Tree {
	t.Helper()
	docs, err := pkgmanifest.Parse(t.Context(), "output", []byte(text))
	harness.Check(t, err)
	return tree.As[tree.Tree](docs[0].Tree, "spec")
}

// steeringManifest has each steering character in a key and a value of its own, and all of them in several lines.
func steeringManifest() string {
	entries := []string{"lines: " + strconv.QuoteToASCII("first\n"+steering+"\nlast\n"), `backslash: "\\\u202e\\u202e"`}
	for _, r := range steering {
		entries = append(entries, fmt.Sprintf("%+q: %+q", "key"+string(r), "a"+string(r)+"b"))
	}
	return strings.Replace(prod, "machineType: e2-small", "metadata: {"+strings.Join(entries, ", ")+"}", 1)
}

func TestPrintedManifestsSpellOutSteeringCharactersAndLoadTheSame(t *testing.T) {
	c := newCloud(t)
	text := steeringManifest()
	file := harness.File(t, text)
	c.Run("create", "-f", file).Want(0)
	for _, args := range [][]string{{"render", "-f", file}, words("get clusters -o yaml")} {
		r := c.Run(args...).Want(0)
		wantHarmless(t, r)
		if !tree.Equal(specOf(t, r.Stdout), specOf(t, text)) {
			t.Errorf("the spec has changed in %+q", r.String())
		}
	}
	r := c.Run(words("get clusters -o json")...).Want(0)
	wantHarmless(t, r)
	if !tree.Equal(decode[[]state.Record](t, r)[0].Spec, specOf(t, text)) {
		t.Errorf("the spec has changed in %+q", r.String())
	}
}

func TestAStarterManifestSpellsOutWhatWasSet(t *testing.T) {
	t.Parallel()
	r := offline(t, words("create cluster dev --set cluster.description=a\u202eb", here...)...).Want(0)
	wantHarmless(t, r)
	if got := tree.As[string](specOf(t, r.Stdout), "cluster", "description"); got != "a\u202eb" {
		t.Errorf("the description is %+q", got)
	}
}

func TestAnImportSpellsOutSteeringCharactersAndPlansEmpty(t *testing.T) {
	c := newCloud(t)
	c.Apply(prod + fmt.Sprintf("  cluster: {description: %+q}\n", "first\n"+steering))
	r := c.Run(words("import cluster prod", here...)...).Want(0)
	wantHarmless(t, r)
	c.Update(r.Stdout, "--detailed-exitcode").Want(0, "No changes")
	dir := t.TempDir()
	c.Run(words("import cluster prod", with(here, "--out", dir)...)...).Want(0)
	if file := read(t, dir, "prod.yaml"); file != r.Stdout {
		t.Errorf("the file is not what was printed: %+q", file)
	}
}

func TestTheTextOfARecordIsSpelledOut(t *testing.T) {
	c := newCloud(t)
	c.Apply(prod)
	path := filepath.Join(c.State, "emulator-records", "demo-project", "us-central1-a", "prod", "default.json")
	record := harness.Request{Body: []byte(read(t, path))}.JSON()
	tree.Set(record, "me\nkind: Other"+steering, "status", "lastOperation", "who")
	tree.Set(record, tree.ListOf(tree.Tree{"name": steering}), "status", "conditions")
	save := func() { harness.Check(t, os.WriteFile(path, harness.Must(json.Marshal(record)), 0o600)) }
	save()
	r := c.Run(words("get clusters -o yaml")...).Want(0)
	wantHarmless(t, r)
	if !tree.Equal(specOf(t, r.Stdout), specOf(t, prod)) {
		t.Errorf("a comment has changed the spec in %+q", r.String())
	}

	tree.Set(record, steering, "metadata", "labels", "team")
	tree.Set(record, "x", "metadata", "labels", steering)
	save()
	for _, line := range []string{"get clusters", "get clusters -o json", "get clusters -o yaml", "label cluster prod team=web"} {
		wantHarmless(t, c.Run(words(line)...))
	}
}

func TestTheReasonOfAnUnhealthyClusterIsSpelledOut(t *testing.T) {
	c := newCloud(t)
	c.Apply(prod)
	cluster := c.Get(clusters + "prod")
	cluster["status"], cluster["statusMessage"] = "ERROR", "a"+steering+"b"
	c.Intercept(func(w http.ResponseWriter, _ harness.Request, _ func(http.ResponseWriter)) {
		_ = json.NewEncoder(w).Encode(cluster)
	})
	for _, format := range []string{"table", "json"} {
		wantHarmless(t, c.Run("validate", "cluster", "prod", "-o", format).Want(1))
	}
}

func TestRefusedNamesAreSpelledOut(t *testing.T) {
	c := newCloud(t)
	name := "a" + strings.TrimPrefix(steering, "\x00") // No argument can hold a zero.
	file := harness.File(t, prod+fmt.Sprintf("  firewalls: [{name: %+q}]\n", name))
	for _, args := range [][]string{{"graph", "-f", file}, {"explain", name}, {"explain", "cluster." + name}, {"label", "cluster", "prod", name + "=b"}} {
		wantHarmless(t, c.Run(args...).Want(1))
	}
}

func TestTheLogSpellsOutARefusalOfTheBucket(t *testing.T) {
	t.Parallel()
	var first sync.Once
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		code := http.StatusForbidden
		first.Do(func() { code = http.StatusServiceUnavailable })
		http.Error(w, "first\n"+steering, code)
	}))
	t.Cleanup(server.Close)
	env := []string{"GKEUP_STATE=gs://team-state", "STORAGE_EMULATOR_HOST=" + server.URL}
	wantHarmless(t, harness.Command(t, env, words("get clusters -v 2")...).Finish().Want(1, "Retrying Cloud Storage"))
}

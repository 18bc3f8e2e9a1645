package manifest_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gkeup/gkeup/models"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/tree"
)

func TestEditChangesNothingElse(t *testing.T) {
	for _, name := range models.Names() {
		data := must(models.Read(name))
		got := must(manifest.Edit(name, data, "cluster.releaseChannel.channel=STABLE"))
		if diff := cmp.Diff(strings.Replace(string(data), "REGULAR", "STABLE", 1), string(got)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestEdit(t *testing.T) {
	got := string(must(manifest.Edit("f.yaml", []byte(cluster("a")+"  cluster: {description: old}\n  nodePools:\n    - name: p\n      nodeCount: 1 # per zone\n    - name: gone\n"),
		"kubernetesVersion=1.30",
		"cluster.description=null",
		"cluster.resourceLabels.old=null",
		`spec.nodePools["p"].nodeCount=3`,
		`nodePools["p"].config.metadata["a=b"]=c=d: #e`,
		`nodePools["p"].config.metadata.word="null"`,
		`nodePools["p"].config.taints["team:NO_SCHEDULE"].value=010`,
		`nodePools["gone"]=null`,
		`nodePools["new"]={config: {tags: [a, no]}}`,
		"metadata.labels.env=prod",
	)))
	d := parse(t, got)
	want := `{"cluster":{"resourceLabels":{"old":null}},"kubernetesVersion":"1.30","location":"us-central1","nodePools":[` +
		`{"config":{"metadata":{"a=b":"c=d: #e","word":"null"},"taints":[{"effect":"NO_SCHEDULE","key":"team","value":"010"}]},"name":"p","nodeCount":3},` +
		`{"config":{"tags":["a","no"]},"name":"new"}],"project":"demo-project"}`
	if spec := string(must(json.Marshal(d.Tree["spec"]))); spec != want || d.Labels["env"] != "prod" || !strings.Contains(got, "nodeCount: 3 # per zone") {
		t.Errorf("got:\n%s", got)
	}
}

func TestEditRefuses(t *testing.T) {
	data := []byte(cluster("a") + "  nodePools:\n    - {name: p, config: &c {spot: true}, nodeCount: 1}\n    - {name: q, config: *c}\n")
	for assignment, want := range map[string]string{
		"manager":                                 "cannot set *PATH=VALUE",
		"nodePools[p].nodeCount=1":                "cannot set *single quotes",
		"nodePools.p.nodeCount=1":                 "cannot set *in brackets",
		`nodePools["p"].nodeCont=1`:               `cannot set *did you mean "nodeCount"?`,
		`nodePools["p"].nodeCount=many`:           "cannot set *not a whole number",
		`nodePools["p"].nodeCount.more=1`:         "cannot set *goes on below",
		`nodePools["p"].locations["a"]=b`:         "cannot set *as a whole",
		`nodePools["p"].locations=[a`:             "cannot set *invalid YAML",
		`nodePools["p"].config.spot=false`:        "cannot set *other places would change",
		`nodePools["q"].config.spot=false`:        "cannot set *other places would change",
		`nodePools["r"]=null`:                     "cannot set *no entry",
		"cluster.initialNodeCount=1":              "cannot set *spec.nodePools",
		"cluster.status=RUNNING":                  "f.yaml: *the server sets this field",
		`nodePools["p"].autoscaling.enabled=true`: "f.yaml: *the autoscaler sets the size",
	} {
		_, err := manifest.Edit("f.yaml", data, assignment)
		wantProblems(t, err, want)
	}
}

// Any text must come back from Edit, and from each stored form, as it went in.
func TestTextStaysText(t *testing.T) {
	pieces := []string{"a", " ", "\n", "\t", "\r", "#", ": ", "-", "---", "'", `"`, `\`, "|", "~", "null", "<<", "1", ".", "é", "“", "\u00a0", "\u2028", "\ufeff", "\x1b", "😀"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		var text string
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		assignment := fmt.Sprintf(`nodePools["p"].config.metadata[%q]=%[1]q`, text)
		data, err := manifest.Edit("f.yaml", []byte(cluster("a")+"  nodePools:\n    - name: p\n\n  # next\n  manager: m\n"), assignment)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		d := parse(t, string(data))
		if got := tree.Get(d.Entries[1].Settings, "config", "metadata", text); got != text {
			t.Fatalf("%q became %q", text, got)
		}
		checkRoundTrips(t, d)
	}
}

func TestEditSpellsOutDirectionCharactersThatTheFileHeld(t *testing.T) {
	const head = "apiVersion: gkeup/v1alpha1\nkind: Cluster\nmetadata: {name: c}\nspec:\n  project: demo-project\n  location: us-central1\n"
	out, err := manifest.Edit("file", []byte(head+"  cluster:\n    description: a\u202eb # c\u202ed\n"), "manager=web")
	if want := `description: "a\u202eb" # c\u202ed`; err != nil || !strings.Contains(string(out), want) {
		t.Errorf("got %+q, %v; want %s", out, err, want)
	}
}

func TestEditDoesNotGuessAmongNamesakes(t *testing.T) {
	const text = `apiVersion: gkeup/v1alpha1
kind: Cluster
metadata: {name: c}
spec:
  project: demo-project
  location: us-central1
  addresses: [{name: ip}, {name: ip, region: global}]
`
	_, err := manifest.Edit("f.yaml", []byte(text), `addresses["ip"].description=x`)
	wantProblems(t, err, `*several entries "ip"`)
}

package manifest_test

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/models"
	"github.com/gkeup/gkeup/pkg/manifest"
)

// FuzzParse demands of any input either documents that survive being stored, or problems that are safe to print.
func FuzzParse(f *testing.F) {
	for _, name := range models.Names() {
		data := must(models.Read(name))
		f.Add(data, `nodePools["general"].config.labels.a=b`)
		f.Add(must(json.Marshal(must(manifest.Parse(f.Context(), name, data))[0].Tree)), "cluster.locations=[us-central1-a]")
	}
	f.Add([]byte("x-a: &a {description: \" a\\n\\tb \"}\n"+cluster("a")+"  cluster: {<<: *a}\n---\n"+cluster("b")), "manager=null")
	f.Add([]byte(cluster("a")+"  cluster:\n    description: |+\n      a\n\n"), "cluster.description=a\n b")
	f.Fuzz(func(t *testing.T, data []byte, assignment string) {
		if strings.Contains(strings.ReplaceAll(string(data)+assignment, "\x00", ""), "extends") {
			t.Skip("it would read files")
		}
		docs, err := manifest.Parse(t.Context(), "f.yaml", data)
		checkPrintable(t, err)
		for _, d := range docs {
			checkRoundTrips(t, d)
			for _, e := range d.Entries {
				if at := e.PositionOf("config.labels"); at.Line < 1 {
					t.Errorf("%s has no position", e.Name)
				}
			}
		}
		_, err = manifest.Edit("f.yaml", data, assignment)
		checkPrintable(t, err)
	})
}

func checkPrintable(t *testing.T, err error) {
	t.Helper()
	var problems manifest.Errors
	if err != nil && !errors.As(err, &problems) {
		t.Fatalf("not a list of problems: %v", err)
	}
	for _, problem := range problems {
		if strings.ContainsFunc(problem.Error(), func(r rune) bool { return !strconv.IsPrint(r) }) {
			t.Errorf("unsafe to print: %q", problem.Error())
		}
	}
}

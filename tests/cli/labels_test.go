package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/tests/harness"
)

func withLabels(t *testing.T, declared string) string {
	return harness.File(t, strings.Replace(prod, "env: prod", declared, 1))
}

func wantLabels(t *testing.T, c *harness.Cloud, want string) {
	t.Helper()
	records := decode[[]state.Record](t, c.Run(words("get clusters -o json")...).Want(0))
	if got := labels.Set(records[0].Metadata.Labels).String(); got != want {
		t.Errorf("the labels are %q, want %q", got, want)
	}
}

func TestALabelLeavesTheRecordWithItsLineInTheManifest(t *testing.T) {
	for first, later := range map[string]string{"create -f": "replace -f", "update cluster -y -f": "update cluster -y -f"} {
		t.Run(first, func(t *testing.T) {
			c := newCloud(t)
			c.Run(words(first, withLabels(t, "a: x, b: x, c: x"))...).Want(0)
			c.Run(words("label cluster prod c=x set=x")...).Want(0)
			c.Run(words("update cluster prod -y")...).Want(0)
			c.Run(words("validate cluster prod")...).Want(0)
			wantLabels(t, c, "a=x,b=x,c=x,set=x")

			c.Run(words(later, withLabels(t, "a: z"))...).Want(0)
			wantLabels(t, c, "a=z,c=x,set=x")
			c.Run(words(later, withLabels(t, ""))...).Want(0)
			wantLabels(t, c, "c=x,set=x")
		})
	}
}

func TestLabelsOfUnknownOriginStay(t *testing.T) {
	c := newCloud(t)
	c.Run(words("update cluster -y -f", withLabels(t, "a: x, b: x"))...).Want(0)
	// An older gkeup writes the record without this line.
	file := filepath.Join(c.State, "emulator-records/demo-project/us-central1-a/prod/default.json")
	older := regexp.MustCompile(`,\s*"resourceVersion": "[^"]*"`).ReplaceAllString(read(t, file), "")
	harness.Check(t, os.WriteFile(file, []byte(older), 0o600))

	c.Run(words("update cluster -y -f", withLabels(t, "a: x"))...).Want(0)
	wantLabels(t, c, "a=x,b=x")
	c.Run(words("update cluster -y -f", withLabels(t, ""))...).Want(0)
	wantLabels(t, c, "b=x")
}

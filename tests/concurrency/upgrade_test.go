package concurrency

import (
	"os"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/tests/harness"
)

func firewall(name, source string) string {
	return "{name: " + name + ", network: default, sourceRanges: [" + source + "], allowed: [{IPProtocol: tcp}]}"
}

func firewalls(entries ...string) string { return "firewalls: [" + strings.Join(entries, ", ") + "]" }

func TestANewerGkeupsRecordBlocksOnlyItsResourcesAndKeepsItsKeys(t *testing.T) {
	for name, edit := range map[string]struct{ old, new, mark string }{
		"key of the record":   {`"status": {`, `"status": {"future": 7,`, `"future": 7`},
		"key of a resource":   {`"kind": "Firewall",`, `"kind": "Firewall", "future": 7,`, `"future": 7`},
		"key of the spec":     {`"spec": {`, `"spec": {"future": 7,`, `"future": 7`},
		"key of a spec entry": {`"network": "default",`, `"network": "default", "future": 7,`, `"future": 7`},
		"format":              {`"formatVersion": 1`, `"formatVersion": 99`, `"formatVersion": 99`},
	} {
		t.Run(name, func(t *testing.T) {
			shared, own := firewall("shared", "10.0.0.0/8"), firewall("own", "10.0.0.0/8")
			relied := firewall("relied", "10.0.0.0/8")
			c := start(t,
				manifest("team", pool(), firewalls(shared, own, relied)),
				manifest("newer", "cluster: {lifecycle: ExistsAndValidates}", firewalls(shared, "{name: relied, lifecycle: ExistsAndValidates}")))
			file := c.recordFile("newer")
			harness.Check(t, os.WriteFile(file, []byte(strings.Replace(read(t, file), edit.old, edit.new, 1)), 0o600))

			c.Update(manifest("team", pool(), firewalls(firewall("shared", "10.1.0.0/16"), own, relied)), "--yes").Want(1, "manager newer", "upgrade gkeup")
			c.Run("delete", "cluster", "prod", "--manager", "team", "--yes").Want(1, "manager newer", "upgrade gkeup")
			c.Run("update", "cluster", "prod", "--manager", "newer", "--yes").Want(1, "upgrade gkeup")
			c.wantNoWrites()

			c.Apply(manifest("team", pool("config: {labels: {a: b}}"), firewalls(shared, firewall("own", "10.1.0.0/16"), relied)))
			c.Apply(manifest("team", pool()), "--prune")
			for name, stays := range map[string]bool{"own": false, "shared": true, "relied": true} {
				same(t, "whether the firewall "+name+" exists", c.Get(global+"/firewalls/"+name) != nil, stays)
			}
			c.Run("get", "clusters").Want(0, "newer")
			c.Run("label", "cluster", "prod", "--manager", "newer", "team=shop").Want(0)
			c.Run("validate", "cluster", "prod", "--manager", "newer").Want(0)

			record := c.record("newer")
			same(t, "whether the firewall has passed on", record.Status.Resources["projects/demo-project/global/firewalls/shared"].Created, true)
			same(t, "the label", record.Metadata.Labels["team"], "shop")
			same(t, "the conditions", len(record.Status.Conditions), 1)
			if text := read(t, file); !strings.Contains(text, edit.mark) {
				t.Errorf("the record has lost %s:\n%s", edit.mark, text)
			}
		})
	}
}

package state

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gkeup/gkeup/pkg/tree"
)

// newerRecord has an unknown key at each level. It takes the format version, and the values that a test changes.
const newerRecord = `{"future": 9007199254740993,
	"metadata": {"formatVersion": %d, "project": "demo-project", "location": "us-central1", "cluster": "prod", "manager": "platform", "future": []},
	"spec": {"future": [{"name": "x"}]},
	"status": {"future": {"a": null},
		"conditions": [{"kind": "Cluster", "name": "prod", "healthy": %[2]t, "checked": "2026-01-01T00:00:00Z", "future": 1}],
		"resources": {"id": {"kind": "Network", "name": "n", "serverId": "%[2]t", "future": false, "claims": {"mtu": {"value": 1500, "future": "x"}}}}}}`

func TestANewerRecordIsRewrittenOnlyByATolerantStoreWhichKeepsItsKeys(t *testing.T) {
	for _, version := range []int{1, formatVersion + 1} {
		onBothStores(t, func(t *testing.T, at site) {
			ctx, s, text := t.Context(), at.open(t).(store), fmt.Sprintf(newerRecord, version, false)
			at.write(prodName, text)
			edit := func(status *Status) error {
				status.Resources["id"].ServerID, status.Conditions[0].Healthy = "true", true
				return nil
			}

			records, newer, err := s.ListShared(ctx, Key{})
			ok(t, err)
			_, getErr := s.GetShared(ctx, prod)
			_, listErr := s.List(ctx, Key{})
			_, updateErr := NewUpdater(s).UpdateStatus(ctx, prod, edit)
			for _, err := range []error{newer[prod], getErr, listErr, updateErr, s.Put(ctx, records[0].clone()), s.Tolerant().Delete(ctx, records[0])} {
				wantError(t, err, prodName, "upgrade gkeup")
			}
			if got := at.read(prodName); got != text {
				t.Fatalf("the file became %s", got)
			}

			must(NewUpdater(s.Tolerant()).UpdateStatus(ctx, prod, edit))
			got := must(decodeExactly([]byte(at.read(prodName))))
			delete(got.(tree.Tree), "writes")
			if diff := cmp.Diff(must(decodeExactly(fmt.Appendf(nil, newerRecord, version, true))), got); diff != "" {
				t.Errorf("the rewritten record differs:\n%s", diff)
			}
		})
	}
}

func TestATolerantStoreRefusesWhatDoesNotParse(t *testing.T) {
	good := fmt.Sprintf(newerRecord, 1, false)
	for text, want := range map[string]string{
		good[:len(good)/2]: "damaged",
		good + "{}":        "damaged",
		strings.Replace(good, `"status"`, `"statuz"`, 1):                         "damaged",
		strings.Replace(good, `"Network"`, `7`, 1):                               "damaged",
		strings.Replace(fmt.Sprintf(newerRecord, 9, false), `"Network"`, `7`, 1): "upgrade gkeup",
	} {
		at := diskSite(t)
		at.write(prodName, text)
		_, err := NewUpdater(at.open(t).(store).Tolerant()).UpdateSpec(t.Context(), prod, tree.Tree{"a": true})
		wantError(t, err, prodName, want)
		if got := at.read(prodName); got != text {
			t.Errorf("the file became %s", got)
		}
	}
}

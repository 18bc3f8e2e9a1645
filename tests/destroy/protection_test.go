package destroy_test

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

const (
	protected   = "deletionProtection: true"
	unprotected = "deletionProtection: false"
)

var here = []string{"--project", "demo-project", "--location", "us-central1"}

func (c cloud) protectionLabel() string {
	return tree.As[string](c.Get(prod), "resourceLabels", "gkeup-deletion-protection")
}

// deleteWithEmptyStore deletes the cluster as someone who has neither its manifest nor its records.
func (c cloud) deleteWithEmptyStore() harness.Result {
	c.t.Helper()
	return c.Run(append([]string{"delete", "cluster", "prod", yes, "--state", c.t.TempDir()}, here...)...)
}

func TestTurningProtectionOnOrOffIsAPlannedChange(t *testing.T) {
	c := start(t)
	c.Apply(manifest(web))
	for _, step := range []struct{ line, label string }{{protected, "true"}, {unprotected, ""}, {protected, "true"}} {
		next := manifest(web, step.line)
		c.Update(next, "--detailed-exitcode").Want(2, "deletionProtection")
		changes := c.planned("prod", next).Changes
		if !slices.ContainsFunc(changes, func(change plan.Change) bool { return change.Path == "deletionProtection" }) {
			t.Errorf("%s: the changes are %v", step.line, changes)
		}
		c.Apply(next)
		same(t, "the label after "+step.line, c.protectionLabel(), step.label)
	}
}

func TestAProtectedClusterIsNotDeletedByARunWithAnotherStore(t *testing.T) {
	c := start(t)
	c.Apply(manifest(web, protected))
	c.Requests()
	c.deleteWithEmptyStore().Want(1, "deletionProtection")
	c.wantNoWrites()

	c.Apply(manifest(web, unprotected))
	c.deleteWithEmptyStore().Want(0)
	c.wantGone(prod)
}

func TestAnImportReadsProtectionBack(t *testing.T) {
	c := start(t)
	c.Apply(manifest(web, protected))
	c.State = t.TempDir()
	imported := c.Run(append([]string{"import", "cluster", "prod"}, here...)...).Want(0, "\n  "+protected+"\n").Without("gkeup-deletion-protection")
	c.wantEmptyPlan(imported.Stdout)
}

func TestTheLastPoolOfAProtectedClusterIsNotPruned(t *testing.T) {
	c := start(t)
	c.Apply(manifest("nodePools: [{name: api}, {name: batch}, {name: web}]", protected))
	c.Apply(manifest("nodePools: [{name: api}, {name: web}]", protected), prune)
	c.Requests()
	c.Update(manifest("nodePools: []", protected), yes, prune).Want(1, "deletionProtection")
	if c.names(prod, "nodePools") == nil {
		t.Fatal("every pool is gone")
	}

	c.Apply(manifest("nodePools: []", unprotected))
	c.Apply(manifest("nodePools: []", unprotected), prune)
	c.wantPools()
}

func TestProtectionThatIsSetWhileADeletionBacksOffStopsIt(t *testing.T) {
	t.Parallel()
	for name, protect := range map[string]func(cloud){
		"in a record of this store": func(c cloud) { c.Update(around("guard", protected), yes).Want(0) },
		"in a spec that is only stored": func(c cloud) {
			c.Run("create", "-f", harness.File(c.t, around("guard", protected))).Want(0)
		},
		"from another store": func(c cloud) {
			c.Update(manifest("manager: guard", protected), yes, "--state", c.t.TempDir()).Want(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			c.Apply(manifest(web))
			refused := make(chan struct{})
			noteRefusal := sync.OnceFunc(func() { close(refused) })
			var isProtected, accepting atomic.Bool
			c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
				if !deletes(prod)(r) || accepting.Load() {
					forward(w)
					return
				}
				// The first attempt to arrive after the protection may have been checked before it, so it is refused too.
				accepting.Store(isProtected.Load())
				harness.Refuse(w, http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "", "Too many requests.")
				noteRefusal()
			})
			ended := make(chan harness.Result, 1)
			process := c.deleting(manifest(web))
			go func() { ended <- process.Finish() }()
			select {
			case <-refused:
			case result := <-ended:
				t.Fatalf("the deletion was never sent\n%s", result)
			}
			protect(c)
			isProtected.Store(true)
			result := <-ended
			c.wantThere(prod)
			result.Want(1, "deletionProtection")
			c.wantEmptyPlan(manifest(web))
		})
	}
}

package infra_test

import (
	"path/filepath"
	"testing"
)

// These tests move the ground between the plan of a deletion and its turn.

const runningAsAccount = "nodePools: [{name: general, config: {serviceAccount: prod-nodes}}]"

// savePrune saves the plan that prunes down to a manifest, and returns the arguments that apply it.
func (c cloud) savePrune(manifest string) []string {
	c.t.Helper()
	file := filepath.Join(c.t.TempDir(), "saved.plan")
	c.Update(manifest, "--prune", "--save-plan", file).Want(0, "to delete")
	return []string{"update", "cluster", "--plan", file, "--prune", "--yes"}
}

func TestAnAccountThatNodesCameToRunAsIsNotDeleted(t *testing.T) {
	c := start(t)
	c.Apply(around("iam", account("prod-nodes", "roles/viewer")))
	apply := c.savePrune(around("iam"))
	c.Apply(doc("guest", runningAsAccount))
	c.Requests()
	c.Run(apply...).Want(1, "nodes still run as this account", "clusters/guest/nodePools/general")
	c.wantWrites()

	c.delete(doc("guest"), "--yes").Want(0)
	c.Apply(around("iam"), "--prune")
	c.wantGone(project + "/serviceAccounts/" + email("prod-nodes"))
}

func TestAnAccountStaysIfTheClusterThatWasToLeaveItIsRefused(t *testing.T) {
	c := start(t)
	c.Apply(around("iam", account("prod-nodes", "roles/viewer")))
	c.Apply(doc("guest", runningAsAccount))
	c.Requests()
	both := around("iam") + doc("guest", "nodePools: [{name: general, config: {serviceAccount: default}}]")
	c.Update(both, "--prune", "--yes").Want(1, "add --allow-replace", "nodes still run as this account")
	c.wantWrites()

	c.Apply(both, "--prune", "--allow-replace")
	c.wantGone(project + "/serviceAccounts/" + email("prod-nodes"))
}

func TestASavedPlanSparesWhatAnotherManagerHasComeToRelyOn(t *testing.T) {
	c := start(t)
	c.Apply(around("net", "addresses: [{name: web}]", account("reader", "roles/viewer")))
	apply := c.savePrune(around("net"))
	c.Apply(around("shop", "addresses: [{name: web, lifecycle: ExistsAndValidates}]", "serviceAccounts: [{name: reader, lifecycle: ExistsAndValidates}]"))
	c.Requests()
	c.Run(apply...).Want(0, "manager shop of cluster prod declares it")
	c.wantWrites()
	c.Update(around("net"), "--prune", "--detailed-exitcode").Want(0, "No changes")
}

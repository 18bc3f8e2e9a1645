package infra_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func account(name, roles string) string {
	return "serviceAccounts: [{name: " + name + ", roles: [" + roles + "]}]"
}

func TestAGrantLeavesTheRestOfThePolicy(t *testing.T) {
	c := start(t)
	c.addAccount("reader")
	c.Do(http.MethodPost, project+":setIamPolicy", `{"updateMask": "bindings,auditConfigs", "policy": {"version": 3,
		"auditConfigs": [{"service": "allServices", "auditLogConfigs": [{"logType": "DATA_READ"}]}],
		"bindings": [{"role": "roles/viewer", "members": ["user:a@example.com"]},
			{"role": "roles/viewer", "members": ["`+member("reader")+`"], "condition": {"title": "never", "expression": "false"}}]}}`)
	policy := func() tree.Tree {
		policy := c.policy()
		delete(policy, "etag")
		return policy
	}
	before := policy()
	want := policy()
	tree.List[tree.Tree](want, "bindings")[0]["members"] = []any{member("reader"), "user:a@example.com"}

	c.Apply(around("iam", account("reader", "roles/viewer")))
	same(t, "the policy with the grant", want, policy())
	c.Apply(around("iam", account("reader", "")))
	same(t, "the policy without it", before, policy())
}

func TestAGrantIsSentAgainAfterThePolicyMoved(t *testing.T) {
	c := start(t)
	c.addAccount("reader")
	seen := c.policy()["etag"]
	c.BeforeWrite(":setIamPolicy", func() { c.grant("roles/editor", "user:a@example.com") })
	c.Apply(around("iam", account("reader", "roles/viewer")))
	writes := c.wantWrites("POST demo-project:setIamPolicy", "POST demo-project:setIamPolicy")
	same(t, "the first etag", seen, tree.Get(writes[0].JSON(), "policy", "etag"))
	same(t, "the grants", []string{"roles/editor user:a@example.com", "roles/viewer " + member("reader")}, c.grants())
}

func TestSixteenProcessesLoseNoRole(t *testing.T) {
	t.Parallel()
	for name, accountOf := range map[string]func(int) string{
		"one account":  func(int) string { return "common" },
		"one for each": func(i int) string { return fmt.Sprint("worker-", i) },
	} {
		t.Run(name, func(t *testing.T) {
			c := startWith(t, sandbox.Options{Latency: 10 * time.Millisecond})
			var processes []*harness.Process
			var want []string
			for i := range 16 {
				role := fmt.Sprint("roles/team", i)
				manifest := harness.File(t, around(fmt.Sprint("team-", i), account(accountOf(i), role)))
				processes, want = append(processes, c.Command("update", "cluster", "--yes", "-f", manifest)), append(want, role+" "+member(accountOf(i)))
			}
			for _, process := range processes {
				if err := process.Start(); err != nil {
					t.Fatal(err)
				}
			}
			for _, process := range processes {
				process.Finish().Want(0)
			}
			slices.Sort(want)
			same(t, "the grants", want, c.grants())
			for i := range 16 {
				c.Run("update", "cluster", "prod", "--manager", fmt.Sprint("team-", i), "--detailed-exitcode").Want(0)
			}
		})
	}
}

func TestANewAccountIsWaitedForAndAMistypedOneIsNot(t *testing.T) {
	c := startWith(t, sandbox.Options{OperationTime: 400 * time.Millisecond})
	with := func(pools string) string {
		return doc("prod", "nodePools: [{name: general, config: {serviceAccount: prod-nodes}}"+pools+"]", account("prod-nodes", "roles/logging.logWriter"))
	}
	c.Apply(with("")).Want(0, "waiting for IAM")
	same(t, "the pool's account", email("prod-nodes"), tree.As[string](c.Get(clusters+"/prod/nodePools/general"), "config", "serviceAccount"))
	c.Requests()
	c.Update(with(", {name: more, config: {serviceAccount: prod-nodse}}"), "--yes").Want(1, "prod-nodse", "does not exist", "(prod-nodes)")
	c.wantWrites()
}

func TestAnAccountInAProjectWithADomain(t *testing.T) {
	c := start(t)
	text := doc("prod", "nodePools: [{name: one, config: {serviceAccount: prod-nodes}}]", account("prod-nodes", "roles/viewer"))
	c.Apply(strings.Replace(text, "demo-project", "example.com:demo-project", 1), "--timeout", "1m").
		Want(0, "prod-nodes@demo-project.example.com.iam.gserviceaccount.com")
}

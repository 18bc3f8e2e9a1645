package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/tests/harness"
)

func TestStoredSpecs(t *testing.T) {
	c := newCloud(t)
	file := harness.File(t, prod)
	c.Run("get", "clusters").Want(0, "no clusters")
	c.Run("get", "clusters", "-o", "json").Want(0, "[]")
	refused(t, c.Run("get", "cluster", "prod"), "no cluster matches")
	refused(t, c.Run("replace", "-f", file), "--force")
	c.Run("create", "-f", file).Want(0, "Stored")
	refused(t, c.Run("create", "-f", harness.File(t, manifest("new", "dev", "web")+"---\n"+prod)), "gkeup replace -f")
	c.Run("get", "clusters").Want(0, "prod", "env=prod").Without("new")

	c.Run(words("label cluster prod team=web old=1")...).Want(0)
	refused(t, c.Run(words("label cluster prod team=api extra=1")...), "--overwrite")
	refused(t, c.Run(words("label cluster prod team=a/b")...), "team=a/b")
	refused(t, c.Run(words("label cluster typo team=a")...), "no cluster matches")
	c.Run(words("label cluster -l env=prod team=api old- --overwrite")...).Want(0)
	c.Run("replace", "-f", file).Want(0)
	c.Run("get", "clusters").Want(0, "  env=prod,team=api\n")
	if requests := c.Requests(); len(requests) > 0 {
		t.Errorf("the store's commands sent %v", requests)
	}

	c.Run(words("update cluster -l team=api -y")...).Want(0, "2 created")
	stored := c.Run(words("get clusters prod -o yaml")...).Want(0, "# lastOperation: Create Succeeded").Stdout
	c.Run("replace", "-f", harness.File(t, strings.Replace(stored, "tier: web", "tier: api", 1))).Want(0)
	c.Run(words("update cluster prod -y")...).Want(0, `"web" -> "api"`)
	c.Run(words("update cluster prod")...).Want(0, "No changes")
}

func TestOneOfRacingCreatesWins(t *testing.T) {
	c := newCloud(t)
	var processes []*harness.Process
	for range 6 {
		p := c.Command("create", "-f", harness.File(t, prod))
		if err := p.Start(); err != nil {
			t.Fatal(err)
		}
		processes = append(processes, p)
	}
	winners := 0
	for _, p := range processes {
		if r := p.Finish(); r.Code == 0 {
			winners++
		} else {
			refused(t, r, "already has a stored spec")
		}
	}
	if winners != 1 {
		t.Errorf("%d creates succeeded", winners)
	}
}

func TestAmbiguousNameIsRefused(t *testing.T) {
	c := newCloud(t)
	file := harness.File(t, prod+"---\n"+strings.Replace(prod, "us-central1-a", "us-central1-b", 1))
	c.Run("replace", "--force", "-f", file).Want(0)
	for _, line := range []string{"update cluster prod -y", "delete cluster prod -y", "delete cluster prod -y -f " + file, "validate cluster prod", "label cluster prod a=b", "export kubeconfig prod"} {
		refused(t, c.Run(words(line)...), "--location us-central1-a", "--location us-central1-b")
	}
	c.Run(words("update cluster prod --location us-central1-b")...).Want(0, "us-central1-b").Without("us-central1-a")
	noWrites(t, c)
}

func TestValidate(t *testing.T) {
	c := newCloud(t)
	c.Run("create", "-f", harness.File(t, prod)).Want(0)
	c.Run(words("validate cluster prod --wait 300ms")...).Want(1, "Cluster prod is unhealthy: it does not exist")
	c.Run("get", "clusters").Want(0, "Unhealthy: prod,general")
	c.Apply(prod)
	c.Writes()
	c.Run(words("validate cluster prod")...).Want(0, "general", "RUNNING").Without("Unhealthy")
	c.Run("get", "clusters").Want(0, "Healthy")
	r := c.Run("validate", "cluster", "-o", "json", "-f", harness.File(t, prod+"    - name: absent\n")).Want(1, "NodePool absent is unhealthy")
	if got := decode[[]state.Status](t, r); len(got) != 1 || len(got[0].Conditions) != 3 {
		t.Errorf("want three conditions\n%s", r)
	}
	noWrites(t, c)
}

func TestValidateWaitsForACluster(t *testing.T) {
	t.Parallel()
	c := harness.NewCloud(t, sandbox.Options{OperationTime: 2 * time.Second})
	c.Send("POST", strings.TrimSuffix(clusters, "/"), `{"cluster": {"name": "prod", "nodePools": [{"name": "general", "initialNodeCount": 1}]}}`)
	c.Run("validate", "cluster", "--wait", "2m", "-f", harness.File(t, prod)).Want(0, "RUNNING")
}

func TestARunningOperationIsNotBuriedAndExpires(t *testing.T) {
	c := newCloud(t)
	c.Apply(prod)
	store, err := state.Open(t.Context(), c.State, state.Options{Emulator: true})
	if err != nil {
		t.Fatal(err)
	}
	runUntil := func(expires time.Time) {
		key := state.Key{Project: "demo-project", Location: "us-central1-a", Cluster: "prod", Manager: "default"}
		if _, err := state.NewUpdater(store).UpdateStatus(t.Context(), key, func(s *state.Status) error {
			s.LastOperation = &state.Operation{Type: "Update", State: state.Running, Progress: 40, Expires: expires, Updated: time.Now()}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	runUntil(time.Now().Add(time.Hour))
	c.Run(words("validate cluster prod")...).Want(0, "not recorded")
	c.Run("get", "clusters").Want(0, "Update Running (40%)").Without("Healthy")
	runUntil(time.Now().Add(-time.Second))
	c.Run(words("validate cluster prod")...).Want(0).Without("not recorded")
	c.Run("get", "clusters").Want(0, "Update Expired", "Healthy")
	if r := decode[[]state.Record](t, c.Run(words("get clusters -o json")...)); r[0].Status.LastOperation.State != "Expired" {
		t.Errorf("got %+v", r[0].Status.LastOperation)
	}
}

func TestDelete(t *testing.T) {
	c := newCloud(t)
	c.Apply(prod + "  deletionProtection: true\n")
	c.Writes()
	c.Run(words("delete cluster prod -y")...).Want(1, "deletionProtection")
	c.Run(words("delete cluster prod -y --manager other", here...)...).Want(1, "deletionProtection")
	c.Apply(prod + "  networks: [{name: default}]\n")
	c.Writes()
	c.Run(words("delete cluster prod")...).Want(0, "- Cluster prod: delete", "= Network default: stays", "general", "add --yes.")
	noWrites(t, c)
	c.Run(words("delete cluster prod -y")...).Want(0, "1 deleted")
	c.Run("get", "clusters").Want(0, "no clusters")

	c.Do("POST", strings.TrimSuffix(clusters, "/"), `{"cluster": {"name": "prod", "initialNodeCount": 1}}`)
	c.Run(words("delete cluster prod -y", here...)...).Want(0, "1 deleted")
	if c.Get(clusters+"prod") != nil {
		t.Error("the cluster is still there")
	}
	c.Run(words("delete cluster prod", here...)...).Want(0, "No changes")
}

package concurrency

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/tests/harness"
)

func TestADryRunWritesNothingToTheStore(t *testing.T) {
	c := start(t)
	c.save(labelled("team", "k: x"))
	entries, err := os.ReadDir(c.State)
	harness.Check(t, err)
	same(t, "entries of a new store", len(entries), 0)

	c.Apply(labelled("team", "k: x"))
	c.Requests()
	before := files(t, c.State)
	c.save(labelled("team", "j: x"), "--prune")
	c.Run("delete", "cluster", "prod").Want(0)
	same(t, "the store", files(t, c.State), before)
	c.wantNoWrites()
}

func TestARecordThatCannotBeReadStopsTheRunAndStays(t *testing.T) {
	for name, spoil := range map[string]func(string) string{
		"damaged": func(text string) string { return text[:len(text)/2] },
		"newer":   func(text string) string { return strings.Replace(text, `"formatVersion": 1`, `"formatVersion": 99`, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, labelled("team", "k: x"))
			file := c.recordFile("team")
			spoilt := spoil(read(t, file))
			harness.Check(t, os.WriteFile(file, []byte(spoilt), 0o600))
			c.Update(labelled("team", "j: x"), "--yes").Want(1, file, name)
			c.Update(labelled("other", "k: z"), "--yes").Want(1, file) // It may claim the value.
			c.Run("delete", "cluster", "-f", harness.File(t, labelled("team", "")), "--yes").Want(1, file)
			c.Run("replace", "-f", harness.File(t, labelled("team", ""))).Want(1, file)
			c.wantNoWrites()
			same(t, "the record", read(t, file), spoilt)
		})
	}
}

func TestSecretsReachNoPlanRecordOrLog(t *testing.T) {
	const secret = "c2VjcmV0LXRleHQ"
	c := start(t, labelled("team", "k: old"))
	c.onRequest(func(r harness.Request) bool { return r.Path == clusterPath && !r.Write() }, func(w http.ResponseWriter, forward func(http.ResponseWriter)) bool {
		answer := httptest.NewRecorder()
		forward(answer)
		cluster := harness.Request{Body: answer.Body.Bytes()}.JSON()
		for _, field := range []string{"password", "clientKey", "clientCertificate"} {
			tree.Set(cluster, secret, "masterAuth", field)
		}
		return json.NewEncoder(w).Encode(cluster) == nil
	})
	next := manifest("team", "cluster: {resourceLabels: {a: b}}", pool("config: {labels: {k: new}}"))
	file := c.save(next)
	outputs := files(t, c.State)
	if outputs[file] = read(t, file); !strings.Contains(outputs[file], "masterAuth") {
		t.Fatal("the saved plan holds no observation of the cluster, so this test shows nothing")
	}
	for _, format := range []string{"text", "json", "markdown"} {
		c.Update(next, "-o", format, "-v", "9").Want(0).Without(secret)
	}
	c.applySaved(file, "-v", "9").Want(0).Without(secret)
	c.Update(manifest("team", "cluster: {masterAuth: {password: "+secret+"}}"), "--yes").Want(1, "this is a secret").Without(secret)
	outputs["the record"] = read(t, c.recordFile("team"))
	for name, text := range outputs {
		if strings.Contains(text, secret) {
			t.Errorf("%s holds a secret", name)
		}
	}
	c.clean(next)
}

func TestManagersShareAStoreInABucket(t *testing.T) {
	c := start(t)
	storage, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true})
	harness.Check(t, err)
	storage.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "team-state"})
	var mu sync.Mutex // The service checks a precondition and writes in one step.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		storage.HTTPHandler().ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	env := []string{"GKEUP_ENDPOINT=" + c.URL, "GKEUP_STATE=gs://team-state/gkeup", "STORAGE_EMULATOR_HOST=" + server.Listener.Addr().String()}
	apply := func(text string) *harness.Process {
		return harness.Command(t, env, "update", "cluster", "--yes", "-f", harness.File(t, text))
	}

	apply(labelled("team", "")).Finish().Want(0)
	c.collide(3)
	for _, result := range together(t, apply(labelled("team", "a: x")), apply(labelled("team", "b: x")), apply(labelled("other", "c: x"))) {
		result.Want(0)
	}
	c.wantLabels("a=x b=x c=x")
	apply(labelled("team", "c: ours")).Finish().Want(3, "is claimed by manager")
	apply(labelled("team", "")).Finish().Want(0)
	c.wantLabels("c=x")
	harness.Command(t, env, "update", "cluster", "prod", "--manager", "other", "--detailed-exitcode").Finish().Want(0, "No changes")
	for _, manager := range []string{"team", "other"} {
		_, err := storage.GetObject("team-state", fmt.Sprintf("gkeup/emulator-records/demo-project/us-central1-a/prod/%s.json", manager))
		harness.Check(t, err)
	}
}

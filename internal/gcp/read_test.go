package gcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gkeup/gkeup/pkg/tree"
)

func TestBodiesTravelVerbatim(t *testing.T) {
	// diskSizeGb has the wrong type for the generated struct, which must never see it.
	const body = `{"config":{"diskSizeGb":"9"},"labels":{"labels":{}},"newerThanTheLibrary":{"n":0,"on":false,"s":""},"taints":{"taints":[]}}`
	written := make(chan string, 1)
	c := overLoopback(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, body)
			return
		}
		data, _ := io.ReadAll(r.Body)
		written <- string(data)
		fmt.Fprint(w, `{"name":"operation-1"}`)
	})
	live, err := c.Read(t.Context(), Call{Method: "nodePools.get", Name: poolID})
	if err != nil {
		t.Fatal(err)
	}
	for want, sent := range map[string]tree.Tree{body: live, "{}": nil} {
		if _, err := c.Write(t.Context(), Call{Method: "nodePools.update", Name: poolID, Body: sent}); err != nil {
			t.Fatal(err)
		}
		if got := <-written; got != want {
			t.Errorf("wrote %s, want %s", got, want)
		}
	}
}

func TestOnlyTheAPIsOwn404MeansAbsent(t *testing.T) {
	if got, err := overLoopback(t, refuse(404, "NOT_FOUND", "Not found")).Read(t.Context(), getCluster); got != nil || err != nil {
		t.Errorf("Read = %v, %v; want nil, nil", got, err)
	}
	for _, handler := range []http.HandlerFunc{http.NotFound, reply(200, "null"), reply(200, ""), reply(200, "<html>")} {
		_, err := overLoopback(t, handler).Read(t.Context(), getCluster)
		wantError(t, err, Permanent, "--endpoint")
	}
}

func TestReadOutlastsPassingFailures(t *testing.T) {
	var count atomic.Int32
	c := overLoopback(t, inTurn(&count, hangUp, refuse(503, "UNAVAILABLE", "x"), cutShort, refuse(429, "RESOURCE_EXHAUSTED", "x"), reply(200, `{"name":"c"}`)))
	if got, err := c.Read(t.Context(), getCluster); err != nil || got["name"] != "c" || count.Load() != 5 {
		t.Errorf("Read = %v, %v after %d requests", got, err, count.Load())
	}
}

func TestReadRetriesUntilItsContextEndsAndNamesTheLastCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err := inProcess(t, refuse(503, "UNAVAILABLE", "backend down")).Read(ctx, getCluster)
		wantError(t, err, Permanent, "clusters.get "+clusterID, "HTTP 503: backend down")
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%v does not wrap the context's error", err)
		}
	})
}

func TestARequestThatHangsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var count atomic.Int32
		ok, hang := reply(200, "{}"), func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
		c := inProcess(t, inTurn(&count, ok, hang, ok, hang))
		for range 2 {
			if _, err := c.Read(t.Context(), getCluster); err != nil {
				t.Fatal(err)
			}
		}
		_, err := c.Write(t.Context(), Call{Method: "clusters.delete", Name: clusterID})
		wantError(t, err, Unknown, "no answer in time")
		if errors.Is(err, context.DeadlineExceeded) {
			t.Error("the error passes for the end of the caller's context")
		}
	})
}

func TestAnEndpointThatNeverAnsweredFailsSoon(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(hangUp))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := newClient(t, Options{Endpoint: server.URL}).Read(ctx, getCluster)
	wantError(t, err, Permanent, server.URL+" has never answered")
}

func TestAnEndpointThatOnceAnsweredIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		c := newClient(t, Options{Endpoint: "http://127.0.0.1", Transport: roundTripFunc(func(*http.Request) (*http.Response, error) {
			if since := time.Since(start); since > 0 && since < time.Hour {
				return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
			}
			w := httptest.NewRecorder()
			fmt.Fprint(w, "{}")
			return w.Result(), nil
		})})
		for range 2 {
			if _, err := c.Read(t.Context(), getCluster); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestClustersLoseTheirSecretsOnEveryPath(t *testing.T) {
	const cluster = `{"name":"c","location":"l","masterAuth":{"password":"s","clientKey":"s","clientCertificate":"s","clusterCaCertificate":"ca"}}`
	var count atomic.Int32
	c := overLoopback(t, inTurn(&count, reply(200, cluster), reply(200, `{"clusters":[`+cluster+`]}`)))
	read, err1 := c.Read(t.Context(), getCluster)
	listed, _, err2 := c.List(t.Context(), Call{Method: "clusters.list", Name: "projects/p/locations/-/clusters"})
	encoded, complete, err3 := c.ListClusters(t.Context(), "p")
	decoded, err4 := DecodeCluster(encoded["l/c"])
	if err := errors.Join(err1, err2, err3, err4); err != nil || !complete {
		t.Fatal(err, complete)
	}
	for _, got := range []tree.Tree{read, listed[0], decoded} {
		want := tree.Tree{"clusterCaCertificate": "ca", "clientCertificateConfig": tree.Tree{"issueClientCertificate": true}}
		if diff := cmp.Diff(want, got["masterAuth"]); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMissingZonesMakeAListIncomplete(t *testing.T) {
	got, complete, err := overLoopback(t, reply(200, `{"clusters":[{"name":"c","zone":"z"}],"missingZones":["y"]}`)).ListClusters(t.Context(), "p")
	if err != nil || complete || got["z/c"] == nil {
		t.Errorf("ListClusters = %s, %t, %v", got, complete, err)
	}
}

func TestListFollowsPages(t *testing.T) {
	for key, call := range map[string]Call{
		"items":    {Method: "firewalls.list", Name: "projects/p/global/firewalls"},
		"accounts": {Method: "serviceAccounts.list", Name: "projects/p/serviceAccounts"},
	} {
		got, complete, err := overLoopback(t, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, map[string]string{
				"":  `{%q:[{"name":"a"}],"nextPageToken":"2"}`,
				"2": `{%q:[],"nextPageToken":"3"}`,
				"3": `{%q:[{"name":"b"}]}`,
			}[r.URL.Query().Get("pageToken")], key)
		}).List(t.Context(), call)
		if err != nil || !complete || !cmp.Equal(got, []tree.Tree{{"name": "a"}, {"name": "b"}}) {
			t.Errorf("%s = %v, %t, %v", call.Method, got, complete, err)
		}
		_, _, err = overLoopback(t, reply(200, `{"nextPageToken":"again"}`)).List(t.Context(), call)
		wantError(t, err, Permanent, "same page token")
	}
}

func TestPoliciesAreReadWithTheirConditions(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }
	got, err := inProcess(t, echo).Read(t.Context(), Call{Method: "projects.getIamPolicy", Name: "projects/p"})
	if err != nil || tree.Get(got, "options", "requestedPolicyVersion") != 3.0 {
		t.Errorf("asked with %v (%v)", got, err)
	}
}

func TestParallelReadsOverlapAndKeepTheirConnections(t *testing.T) {
	const parallel = 200
	var arrived sync.WaitGroup
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		arrived.Wait()
		fmt.Fprint(w, "{}")
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	c := newClient(t, Options{Endpoint: server.URL})
	for range 2 {
		var readers sync.WaitGroup
		arrived.Add(parallel)
		for range parallel {
			readers.Go(func() {
				if _, err := c.Read(t.Context(), getCluster); err != nil {
					t.Error(err)
				}
			})
		}
		readers.Wait()
	}
	if got := connections.Load(); got > parallel*3/2 {
		t.Errorf("two rounds of %d reads opened %d connections", parallel, got)
	}
}

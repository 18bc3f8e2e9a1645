package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gkeup/gkeup/pkg/tree"
)

const running = `{"name":"op-1","status":"RUNNING"}`

var (
	updatePool   = Call{Method: "nodePools.update", Name: poolID, Body: tree.Tree{"etag": "e"}}
	deleteSubnet = Call{Method: "subnetworks.delete", Name: subnetID}
)

func writeAndWait(t *testing.T, c *Client, call Call, progress func(*Operation)) (*Operation, error) {
	t.Helper()
	op, err := c.Write(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	return op, c.Wait(t.Context(), op, progress)
}

func TestWriteIsSentExactlyOnce(t *testing.T) {
	redirect := func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/again", http.StatusTemporaryRedirect)
	}
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    Class
	}{
		"no answer":    {hangUp, Unknown},
		"half of one":  {cutShort, Unknown},
		"no operation": {reply(200, "{}"), Unknown},
		"503":          {refuse(503, "UNAVAILABLE", "x"), Unknown},
		"429":          {refuse(429, "RESOURCE_EXHAUSTED", "x"), RateLimited},
		"redirect":     {redirect, Permanent},
	} {
		for _, call := range []Call{updatePool, deleteSubnet} {
			t.Run(name+"/"+call.Method, func(t *testing.T) {
				var count atomic.Int32
				c := overLoopback(t, inTurn(&count, reply(200, "{}"), test.handler, reply(200, running)))
				// net/http replays requests only on a connection that it has used before.
				if _, err := c.Read(t.Context(), getCluster); err != nil {
					t.Fatal(err)
				}
				_, err := c.Write(t.Context(), call)
				wantError(t, err, test.want)
				if writes := count.Load() - 1; writes != 1 {
					t.Errorf("the server saw %d writes", writes)
				}
			})
		}
	}
}

func TestIAMWritesAreDoneAtOnce(t *testing.T) {
	var count atomic.Int32
	c := overLoopback(t, inTurn(&count, reply(200, `{"uniqueId":"7","disabled":false}`)))
	op, err := writeAndWait(t, c, Call{Method: "serviceAccounts.create", Name: accountID}, nil)
	if err != nil || !op.Done || op.Target != accountID || op.TargetID != "7" || op.Result["disabled"] != false || count.Load() != 1 {
		t.Errorf("%+v, %v after %d requests", op, err, count.Load())
	}
}

func TestOperationsAreFollowedWhereTheyLive(t *testing.T) {
	const group = "projects/p/zones/z/instanceGroupManagers/g"
	for _, test := range []struct {
		call                       Call
		fields, poll, id, progress string
	}{
		{updatePool, `"targetLink":"https://container.googleapis.com/v1/projects/123/zones/us-central1-a/clusters/c/nodePools/n",
			"progress":{"metrics":[{"name":"NODES_TOTAL","intValue":"3"},{"name":"NODES_DONE","intValue":"1"}]}`,
			"GET /v1/projects/p/locations/us-central1-a/operations/op-1", "", "1 of 3 nodes"},
		{Call{Method: "clusters.create", Name: clusterID}, `"detail":"Deploying\n"`, "GET /v1/projects/p/locations/us-central1-a/operations/op-1", "", "Deploying"},
		{Call{Method: "networks.insert", Name: networkID}, `"targetId":"18446744073709551615","progress":40`,
			"POST /compute/v1/projects/p/global/operations/op-1/wait", "18446744073709551615", "40%"},
		{deleteSubnet, `"targetLink":"https://www.googleapis.com/compute/v1/projects/123/regions/r/subnetworks/s"`, "POST /compute/v1/projects/p/regions/r/operations/op-1/wait", "", ""},
		{Call{Method: "instanceGroupManagers.setTargetPools", Name: group}, `"targetLink":"` + group + `"`, "POST /compute/v1/projects/p/zones/z/operations/op-1/wait", "", ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			var count atomic.Int32
			unfinished := reply(200, `{"name":"op-1","operationType":"T","status":"RUNNING",`+test.fields+`}`)
			c := inProcess(t, inTurn(&count, unfinished, refuse(503, "UNAVAILABLE", "x"), unfinished, func(w http.ResponseWriter, r *http.Request) {
				if got := r.Method + " " + r.URL.Path; got != test.poll {
					t.Errorf("polled with %s, want %s", got, test.poll)
				}
				fmt.Fprint(w, `{"name":"op-1","operationType":"T","status":"DONE"}`)
			}))
			var seen []string
			op, err := writeAndWait(t, c, test.call, func(op *Operation) { seen = append(seen, op.Progress) })
			if err != nil || !op.Done || op.Name != "op-1" || op.Type != "T" || op.Target != test.call.Name || op.TargetID != test.id || seen[0] != test.progress {
				t.Errorf("%s: %+v, %v, progress %q", test.call.Method, op, err, seen)
			}
		})
	}
}

func TestErrorsInsideFinishedOperations(t *testing.T) {
	for _, test := range []struct {
		call   Call
		fields string
		class  Class
		text   string
	}{
		{updatePool, `"error":{"code":10,"message":"etag"},"statusMessage":"etag"`, Stale, "op-1 failed: etag"},
		{updatePool, `"error":{"code":8,"message":"stockout"}`, Permanent, "stockout"},
		{updatePool, `"error":{"code":10,"message":"Operation was aborted: op-1."}`, Permanent, "aborted"},
		{updatePool, `"error":{"code":13}`, Permanent, "INTERNAL"},
		{updatePool, `"error":{"code":1,"message":"stopped"}`, Permanent, "stopped"},
		{updatePool, `"error":{"code":9,"message":"Cluster is running incompatible operation x."}`, Busy, "operation x"},
		{updatePool, `"statusMessage":"Not all instances running in IGM"`, Permanent, "IGM"},
		{updatePool, `"statusMessage":"a.","nodepoolConditions":[{"canonicalCode":"RESOURCE_EXHAUSTED","message":"b"}]`, Permanent, "a; b"},
		{updatePool, `"clusterConditions":[{"code":"GCE_STOCKOUT"}]`, Permanent, "GCE_STOCKOUT"},
		{deleteSubnet, `"error":{"errors":[{"code":"RESOURCE_IN_USE_BY_ANOTHER_RESOURCE","message":"by x"}]}`, InUse, "by x"},
		{deleteSubnet, `"error":{"errors":[{"code":"RESOURCE_NOT_READY"}]}`, NotReady, "RESOURCE_NOT_READY"},
		{deleteSubnet, `"error":{"errors":[{"code":"CONDITION_NOT_MET"}]}`, Stale, ""},
		{deleteSubnet, `"httpErrorStatusCode":403,"error":{"errors":[{"code":"QUOTA_EXCEEDED","message":"NETWORKS"}]}`, Permanent, "NETWORKS"},
		{deleteSubnet, `"httpErrorStatusCode":503,"httpErrorMessage":"SERVICE UNAVAILABLE"`, Permanent, "SERVICE UNAVAILABLE"},
	} {
		var count atomic.Int32
		c := inProcess(t, inTurn(&count, reply(200, running), reply(200, `{"name":"op-1","status":"DONE",`+test.fields+`}`)))
		_, err := writeAndWait(t, c, test.call, nil)
		wantError(t, err, test.class, test.call.Method+" "+test.call.Name, test.text)

		// The second write's own answer is the failed operation.
		op, err := c.Write(t.Context(), test.call)
		wantError(t, err, test.class)
		wantError(t, c.Wait(t.Context(), op, nil), test.class)
	}
}

func TestALostOperationIsNotAMissingResource(t *testing.T) {
	var count atomic.Int32
	c := inProcess(t, inTurn(&count, reply(200, running), refuse(404, "NOT_FOUND", "gone")))
	_, err := writeAndWait(t, c, Call{Method: "clusters.delete", Name: clusterID}, nil)
	wantError(t, err, Unknown, "waiting for op-1")
}

func TestPollingIsPromptButPolite(t *testing.T) {
	for length, mostPolls := range map[time.Duration]int{0: 1, 1010 * time.Millisecond: 12, 4 * time.Second: 37, 77 * time.Second: 97, time.Hour: 460} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			var polls []time.Duration
			c := inProcess(t, func(w http.ResponseWriter, r *http.Request) {
				status := "RUNNING"
				if r.Method == http.MethodGet {
					if polls = append(polls, time.Since(start)); time.Since(start) >= length {
						status = "DONE"
					}
					time.Sleep(50 * time.Millisecond)
				}
				fmt.Fprintf(w, `{"name":"op-1","status":%q}`, status)
			})
			if _, err := writeAndWait(t, c, updatePool, nil); err != nil || polls[0] != 0 || len(polls) > mostPolls {
				t.Fatalf("%s: %v; %d polls, the first at %s", length, err, len(polls), polls[0])
			}
			for i, at := range polls[1:] {
				if gap := at - polls[i]; gap > max(polls[i]/20, 100*time.Millisecond) || gap > 10*time.Second {
					t.Fatalf("%s without a poll after %s", gap, polls[i])
				}
			}
		})
	}
}

func TestWaitEndsWithItsContext(t *testing.T) {
	c := inProcess(t, reply(200, running))
	op, err := c.Write(t.Context(), updatePool)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	err = c.Wait(ctx, op, func(*Operation) { cancel() })
	if wantError(t, err, Permanent, "op-1"); !errors.Is(err, context.Canceled) || op.Done {
		t.Errorf("Wait = %v, done: %t", err, op.Done)
	}
}

func TestRunningKeepsToOneCluster(t *testing.T) {
	const link = "https://container.googleapis.com/v1/projects/123/zones/us-central1-a/clusters/"
	var count atomic.Int32
	c := inProcess(t, inTurn(&count, reply(200, `{"operations":[
		{"name":"a","status":"RUNNING","targetLink":"`+link+`c"},
		{"name":"b","status":"ABORTING","targetLink":"`+link+`c/nodePools/n"},
		{"name":"finished","status":"DONE","targetLink":"`+link+`c"},
		{"name":"namesake","status":"RUNNING","targetLink":"`+link+`c2"},
		{"name":"nowhere","status":"RUNNING"}]}`),
		reply(200, `{"name":"b","operationType":"UPGRADE_NODES","status":"DONE","error":{"code":7,"message":"no"}}`)))
	ops, err := c.Running(t.Context(), clusterID)
	var got []string
	for _, op := range ops {
		got = append(got, op.Name, op.Target)
	}
	if err != nil || !slices.Equal(got, []string{"a", clusterID, "b", poolID}) {
		t.Fatalf("Running = %v, %v", got, err)
	}
	wantError(t, c.Wait(t.Context(), ops[1], nil), Forbidden, poolID, "b failed: no")
}

func TestAWarningAboutTheClusterFailsNoOperation(t *testing.T) {
	c := inProcess(t, reply(200, `{"name":"op-1","status":"DONE","clusterConditions":[{"code":"CA_EXPIRING","message":"in 30 days"}]}`))
	if _, err := writeAndWait(t, c, updatePool, nil); err != nil {
		t.Error(err)
	}
}

func TestAPatchIsAwaitedUntilIAMShowsIt(t *testing.T) {
	patch := Call{Method: "serviceAccounts.patch", Name: "projects/p/serviceAccounts/a@p.iam.gserviceaccount.com",
		Body: tree.Tree{"serviceAccount": tree.Tree{"displayName": "new", "description": ""}}}
	old, patched := reply(200, `{"displayName":"new","description":"old"}`), reply(200, `{"displayName":"new"}`)
	synctest.Test(t, func(t *testing.T) {
		var count atomic.Int32
		if _, err := writeAndWait(t, inProcess(t, inTurn(&count, patched, old, old, patched)), patch, nil); err != nil || count.Load() != 4 {
			t.Errorf("got %v after %d requests, want the patch and three reads", err, count.Load())
		}
		// Someone else may have changed it back, which is for the caller to judge.
		start := time.Now()
		if _, err := writeAndWait(t, inProcess(t, old), patch, nil); err != nil || time.Since(start) < longestDelay {
			t.Errorf("got %v after %v, want success after %v", err, time.Since(start), longestDelay)
		}
	})
}

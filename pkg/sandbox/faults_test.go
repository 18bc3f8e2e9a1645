package sandbox_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gkeup/gkeup/pkg/sandbox"
)

func TestBadOptions(t *testing.T) {
	for _, options := range []sandbox.Options{{Faults: 1.1}, {Faults: math.NaN()}, {Latency: -1}, {OperationTime: -1}} {
		if _, err := sandbox.New(t.Context(), options); err == nil {
			t.Errorf("New(%+v) succeeded", options)
		}
	}
}

func TestLatencyOverlaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := open(t, sandbox.Options{Latency: time.Second}), time.Now()
		var wg sync.WaitGroup
		for range 10 {
			wg.Go(func() { c.record("GET", location+"/clusters", "") })
		}
		wg.Wait()
		if took := time.Since(start); took != time.Second {
			t.Errorf("ten requests at once took %v, want 1s", took)
		}
	})
}

func TestFaultsFollowTheSeed(t *testing.T) {
	codes := func(seed int64) (got []int) {
		dir := t.TempDir()
		calm, faulty := open(t, sandbox.Options{Dir: dir}), open(t, sandbox.Options{Dir: dir, Faults: 0.7, Seed: seed})
		calm.do("POST", location+"/clusters", `{"cluster":{"name":"c","nodePools":[{"name":"p"}]}}`)
		for range 40 {
			got = append(got, faulty.record("PUT", pool, `{"labels":{},"etag":"`+calm.get(pool).String("etag")+`"}`).Code)
			got = append(got, faulty.record("GET", global+"/firewalls", "").Code)
		}
		return got
	}
	got := codes(1)
	if kinds, want := slices.Compact(slices.Sorted(slices.Values(got))), []int{200, 400, 403, 409, 429, 502, 503}; !slices.Equal(kinds, want) {
		t.Errorf("met %v, want %v", kinds, want)
	}
	if !slices.Equal(got, codes(1)) || slices.Equal(got, codes(2)) {
		t.Error("the faults do not depend on the seed alone")
	}
}

func TestLostAnswerComesAfterTheWrite(t *testing.T) {
	dir := t.TempDir()
	calm := open(t, sandbox.Options{Dir: dir})
	server := httptest.NewServer(open(t, sandbox.Options{Dir: dir, Faults: 1}).handler)
	defer server.Close()
	lost := 0
	for i := range 20 {
		want := http.StatusNotFound
		response, err := server.Client().Post(server.URL+global+"/httpHealthChecks", "application/json", strings.NewReader(fmt.Sprintf(`{"name":"h%d"}`, i)))
		if err != nil {
			lost, want = lost+1, http.StatusOK
		} else {
			response.Body.Close()
		}
		if got := calm.record("GET", fmt.Sprint(global, "/httpHealthChecks/h", i), "").Code; got != want {
			t.Errorf("after a write that ended with error %v, a read gave %d", err, got)
		}
	}
	if lost == 0 {
		t.Error("no connection was closed")
	}
}

package gcp

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// timeWrites sends n writes, one after the other, whatever their answers.
func timeWrites(t *testing.T, c *Client, call Call, n int) time.Duration {
	start := time.Now()
	for range n {
		_, _ = c.Write(t.Context(), call)
	}
	return time.Since(start)
}

func TestAProjectStaysUnderGKEsQuotaAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var count atomic.Int32
		c := inProcess(t, inTurn(&count, reply(200, running)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var readers sync.WaitGroup
		for range 50 {
			readers.Go(func() {
				for range 100 {
					_, _ = c.Read(ctx, getCluster)
				}
			})
		}
		synctest.Wait()
		if got := count.Load(); got < 1000 {
			t.Errorf("only %d requests went out at once", got)
		}
		for _, other := range []Call{{Method: "clusters.delete", Name: "projects/q/locations/l/clusters/c"}, deleteSubnet} {
			if took := timeWrites(t, c, other, 1); took != 0 {
				t.Errorf("%s waited %s for another quota", other.Name, took)
			}
		}
		readers.Wait()
		if got := count.Load(); got > 3000 || got < 2800 {
			t.Errorf("%d requests in a minute, want just under 3000", got)
		}
	})
}

func TestTheLimiterSlowsOnRefusalsAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := refuse(429, "RESOURCE_EXHAUSTED", "x")
		c := inProcess(t, func(w http.ResponseWriter, r *http.Request) { handler(w, r) })
		if took := timeWrites(t, c, updatePool, 200); took < time.Minute {
			t.Errorf("200 refused requests went out in %s", took)
		}
		handler = reply(200, running)
		timeWrites(t, c, updatePool, 30)
		if took := timeWrites(t, c, updatePool, 200); took > 10*time.Second {
			t.Errorf("after the refusals ended, 200 requests took %s", took)
		}
	})
}

func TestStrayRefusalsAndBusyClustersSlowNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var count atomic.Int32
		c := inProcess(t, func(w http.ResponseWriter, r *http.Request) {
			switch count.Add(1) % 10 {
			case 0:
				refuse(429, "RESOURCE_EXHAUSTED", "x")(w, r)
			case 1:
				fmt.Fprint(w, running)
			default:
				refuse(429, "RESOURCE_EXHAUSTED", "hits the concurrent operations quota 5")(w, r)
			}
		})
		if took := timeWrites(t, c, updatePool, 500); took != 0 {
			t.Errorf("500 requests waited %s", took)
		}
	})
}

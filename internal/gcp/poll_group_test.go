package gcp

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestManyOperationsSharePollsAndAreStillPrompt(t *testing.T) {
	const n, latency = 40, 20 * time.Millisecond
	// The last few are polled one by one. Without the list, all 40 would take about 4,000 polls.
	for forbidden, mostPolls := range map[bool]int32{false: 300, true: 4500} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			length := func(i int) time.Duration { return time.Minute + time.Duration(i)*70*time.Millisecond }
			state := func(i int) string {
				if time.Since(start) < length(i) {
					return fmt.Sprintf(`{"name":"op-%d","status":"RUNNING"}`, i)
				}
				return fmt.Sprintf(`{"name":"op-%d","status":"DONE","statusMessage":%q}`, i, map[bool]string{true: "stockout"}[i == 7])
			}
			var polls atomic.Int32
			c := inProcess(t, func(w http.ResponseWriter, r *http.Request) {
				defer time.Sleep(latency)
				if r.Method == http.MethodGet {
					polls.Add(1)
				}
				var i int
				if _, err := fmt.Sscanf(path.Base(r.URL.Path), "op-%d", &i); err == nil {
					fmt.Fprint(w, state(i))
					return
				}
				if forbidden {
					refuse(403, "PERMISSION_DENIED", "no")(w, r)
					return
				}
				var all []string
				for i := range n {
					all = append(all, state(i))
				}
				fmt.Fprintf(w, `{"operations":[%s]}`, strings.Join(all, ","))
			})
			var waits sync.WaitGroup
			for i := range n {
				waits.Go(func() {
					time.Sleep(time.Duration(i) * 3 * time.Millisecond)
					op, err := c.Write(t.Context(), Call{Method: "nodePools.delete", Name: fmt.Sprintf("%s/op-%d", path.Dir(poolID), i)})
					if err == nil {
						err = c.Wait(t.Context(), op, nil)
					}
					if failed := err != nil; failed != (i == 7) {
						t.Errorf("operation %d: %v", i, err)
					}
					if late := time.Since(start) - length(i); late < 0 || !forbidden && late > length(i)/20+latency {
						t.Errorf("operation %d was noticed %s late", i, late)
					}
				})
			}
			waits.Wait()
			if polls.Load() > mostPolls {
				t.Errorf("%d polls with forbidden=%t", polls.Load(), forbidden)
			}
		})
	}
}

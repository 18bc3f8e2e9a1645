package gcp

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gkeup/gkeup/pkg/tree"
)

// announce promises a body of 1 GiB, which is refused unread.
func announce(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(1<<30))
		w.WriteHeader(code)
	}
}

func TestAnOversizedAnswerToAReadIsFinal(t *testing.T) {
	for _, code := range []int{http.StatusOK, http.StatusNotFound, http.StatusServiceUnavailable} {
		var requests atomic.Int32
		c := overLoopback(t, inTurn(&requests, announce(code)))
		_, err := c.Read(t.Context(), getCluster)
		wantError(t, err, Permanent, "clusters.get "+clusterID, "limit of 32 MiB", "--endpoint")
		_, _, err = c.ListClusters(t.Context(), "p")
		wantError(t, err, Permanent, "clusters.list", "limit of 256 MiB")
		if requests.Load() != 2 {
			t.Errorf("HTTP %d: two reads sent %d requests", code, requests.Load())
		}
	}
}

func TestAListMayBeLargerThanAnyOtherAnswer(t *testing.T) {
	c := overLoopback(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"clusters": [{"name": "c"}]}`+strings.Repeat(" ", int(maxAnswer)))
	})
	if clusters, _, err := c.ListClusters(t.Context(), "p"); err != nil || len(clusters) != 1 {
		t.Errorf("got %d clusters, %v", len(clusters), err)
	}
}

func TestAWriteWithAnOversizedAnswerMayHaveLandedAndIsNotRepeated(t *testing.T) {
	var requests atomic.Int32
	c := overLoopback(t, inTurn(&requests, announce(http.StatusOK)))
	call := Call{Method: "networks.patch", Name: networkID, Body: tree.Tree{"mtu": 1500.0}}
	for _, class := range []Class{Unknown, Permanent} {
		_, err := c.Write(t.Context(), call)
		wantError(t, err, class, "networks.patch", "limit of 32 MiB", "may have been made")
	}
	if requests.Load() != 1 {
		t.Errorf("the write was sent %d times", requests.Load())
	}
}

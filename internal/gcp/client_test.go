package gcp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	clusterID = "projects/p/locations/us-central1-a/clusters/c"
	poolID    = clusterID + "/nodePools/n"
	networkID = "projects/p/global/networks/n"
	subnetID  = "projects/p/regions/r/subnetworks/s"
	accountID = "projects/p/serviceAccounts/a@p.iam.gserviceaccount.com"
)

var getCluster = Call{Method: "clusters.get", Name: clusterID}

func newClient(t *testing.T, opts Options) *Client {
	t.Helper()
	c, err := New(t.Context(), AllCollections, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// overLoopback returns a client of a real server.
func overLoopback(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newClient(t, Options{Endpoint: server.URL})
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// inProcess returns a client that uses no socket, as synctest needs.
func inProcess(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	return newClient(t, Options{Endpoint: "http://127.0.0.1", Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		handler(w, r)
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		return w.Result(), nil
	})})
}

func reply(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

// refuse answers with an error in the form of GKE and IAM.
func refuse(code int, status, message string) http.HandlerFunc {
	return reply(code, fmt.Sprintf(`{"error":{"code":%d,"status":%q,"message":%q}}`, code, status, message))
}

// refuseCompute answers with an error in Compute's form.
func refuseCompute(code int, reason, message string) http.HandlerFunc {
	return reply(code, fmt.Sprintf(`{"error":{"code":%d,"message":%q,"errors":[{"reason":%q}]}}`, code, message, reason))
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func cutShort(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	fmt.Fprint(w, `{"name":`)
}

// inTurn answers with each handler in turn, then goes on with the last.
func inTurn(count *atomic.Int32, handlers ...http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(count.Add(1)), len(handlers))-1](w, r)
	}
}

func wantError(t *testing.T, err error, class Class, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one that is %s", class)
	}
	if got := Classify(fmt.Errorf("wrapped: %w", err)); got != class {
		t.Errorf("%v\nis %s, want %s", err, got, class)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%v\nlacks %q", err, text)
		}
	}
}

func TestBadEndpointsAreRefused(t *testing.T) {
	useCredentials(t, "")
	for _, endpoint := range []string{"127.0.0.1:80", "localhost:80", "ftp://127.0.0.1", "http://", "http://me:secret@127.0.0.1", "http://127.0.0.1?a", "http://127.0.0.1/v1/", "http://127.0.0.1/compute/v1"} {
		_, err := New(t.Context(), AllCollections, Options{Endpoint: endpoint})
		wantError(t, err, Permanent, "such as http://127.0.0.1:8080")
		if strings.Contains(err.Error(), "secret") {
			t.Errorf("the password is in %v", err)
		}
	}
}

func TestAnEndpointMayHaveAPath(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `{"path":%q}`, r.URL.Path) }))
	defer server.Close()
	c := newClient(t, Options{Endpoint: server.URL + "/root/"})
	for want, call := range map[string]Call{
		"/root/v1/" + clusterID:                                 getCluster,
		"/root/compute/v1/" + networkID:                         {Method: "networks.get", Name: networkID},
		"/root/compute/v1/projects/a.com:p/global/addresses/ip": {Method: "addresses.get", Name: "projects/a.com:p/global/addresses/ip"},
	} {
		if got, err := c.Read(t.Context(), call); err != nil || got["path"] != want {
			t.Errorf("%s went to %v (%v), want %s", call.Method, got, err, want)
		}
	}
}

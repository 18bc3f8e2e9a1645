package property

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/gkeup/gkeup/pkg/tree"
)

const (
	clusterPath = "/v1/projects/demo-project/locations/us-central1-a/clusters/prod"
	poolPath    = clusterPath + "/nodePools/general"
)

// A collection is a shared collection as the REST API has it. The test reads and
// writes it with code of its own, so that a mistake in gkeup cannot cancel out.
type collection struct {
	name string
	// resource is what a GET reads, and method and path are the call that replaces the collection.
	resource, method, path string
	// live and sent are where the collection is in the resource and in the call; guard and sentGuard likewise.
	live, sent, guard, sentGuard []string
	// planned is the collection's path in a plan.
	planned string
}

var (
	endpoints = []string{"ipEndpointsConfig", "authorizedNetworksConfig", "cidrBlocks"}

	nodeLabels = &collection{
		name: "node label", resource: poolPath, method: http.MethodPut, path: poolPath, planned: "config.labels",
		live: []string{"config", "labels"}, sent: []string{"labels", "labels"}, guard: []string{"etag"}, sentGuard: []string{"etag"},
	}
	clusterLabels = &collection{
		name: "cluster label", resource: clusterPath, method: http.MethodPost, path: clusterPath + ":setResourceLabels", planned: "resourceLabels",
		live: []string{"resourceLabels"}, sent: []string{"resourceLabels"}, guard: []string{"labelFingerprint"}, sentGuard: []string{"labelFingerprint"},
	}
	networks = &collection{
		name: "authorized network", resource: clusterPath, method: http.MethodPut, path: clusterPath, planned: "controlPlaneEndpointsConfig",
		live: append([]string{"controlPlaneEndpointsConfig"}, endpoints...), sent: append([]string{"update", "desiredControlPlaneEndpointsConfig"}, endpoints...),
		guard: []string{"etag"}, sentGuard: []string{"update", "etag"},
	}
	collections = []*collection{nodeLabels, clusterLabels, networks}
)

// entries reads a collection at a place in a resource or a request.
func entries(from tree.Tree, place []string) map[string]string {
	found := map[string]string{}
	for key, value := range tree.As[tree.Tree](from, place...) {
		found[key], _ = value.(string)
	}
	for _, block := range tree.List[tree.Tree](from, place...) {
		found[tree.As[string](block, "cidrBlock")] = tree.As[string](block, "displayName")
	}
	return found
}

// put is the reverse of entries.
func (c *collection) put(into tree.Tree, place []string, values map[string]string) {
	object, list := tree.Tree{}, []any{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		object[key], list = values[key], append(list, tree.Tree{"cidrBlock": key, "displayName": values[key]})
	}
	if c != networks {
		tree.Set(into, object, place...)
		return
	}
	tree.Set(into, list, place...)
	tree.Set(into, true, slices.Concat(place[:len(place)-1], []string{"enabled"})...)
}

func (w *world) serve(method, path string, body tree.Tree) *httptest.ResponseRecorder {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body) // A tree holds nothing but JSON.
	}
	answer := httptest.NewRecorder()
	w.cloud.ServeHTTP(answer, httptest.NewRequest(method, path, bytes.NewReader(encoded)))
	return answer
}

func (w *world) get(path string) (resource tree.Tree) {
	if err := json.Unmarshal(w.serve(http.MethodGet, path, nil).Body.Bytes(), &resource); err != nil {
		w.t.Errorf("GET %s: %v", path, err)
	}
	return resource
}

func (w *world) read(c *collection) map[string]string { return entries(w.get(c.resource), c.live) }

// A sabotage rewrites a write on its way, to stand for a gkeup that lacks a safety mechanism.
type sabotage func(r *run, c *collection, body tree.Tree)

// RoundTrip carries a run's request to the sandbox, with delays and faults on the way.
func (r *run) RoundTrip(request *http.Request) (*http.Response, error) {
	var body tree.Tree
	if request.Body != nil {
		data, _ := io.ReadAll(request.Body) // It is in memory.
		if err := errors.Join(json.Unmarshal(data, &body), request.Body.Close()); err != nil {
			return nil, err
		}
	}
	w := r.world
	w.mu.Lock()
	r.requests++
	cancelled, early, delay := r.requests == r.cancelAt, r.random.IntN(2) == 0, pause(r.random, 40*time.Millisecond)
	fault := -1
	if r.random.Float64() < r.faults {
		fault = r.random.IntN(4)
	}
	w.mu.Unlock()

	time.Sleep(delay)
	if cancelled && early {
		r.cancel()
	}
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	switch fault {
	case 0:
		return refusal(http.StatusServiceUnavailable, "UNAVAILABLE"), nil
	case 1:
		return refusal(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED"), nil
	case 2: // GKE's own operation makes the cluster busy and moves its etag.
		w.serve(http.MethodPost, "/sandbox"+clusterPath+":startOperation", tree.Tree{"operationType": "REPAIR_CLUSTER", "duration": "0.05s"})
	}
	answer := r.deliver(request, body)
	time.Sleep(delay)
	if cancelled {
		r.cancel()
	}
	if fault == 3 || cancelled {
		return nil, errors.New("connection reset by peer")
	}
	return answer.Result(), nil
}

// deliver hands a request to the sandbox, and has an accepted write checked against what was there.
func (r *run) deliver(request *http.Request, body tree.Tree) *httptest.ResponseRecorder {
	w := r.world
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(collections, func(c *collection) bool { return c.method == request.Method && c.path == request.URL.Path })
	if i < 0 {
		if request.Method != http.MethodGet {
			w.violate("%s sent a write that no manifest calls for: %s %s", r.manager.name, request.Method, request.URL.Path)
		}
		return w.serve(request.Method, request.URL.Path, body)
	}
	c := collections[i]
	if w.sabotage != nil {
		w.sabotage(r, c, body)
	}
	answer := w.serve(request.Method, request.URL.Path, body)
	if answer.Code == http.StatusOK {
		w.checkWrite(r, c, entries(body, c.sent))
	}
	return answer
}

func refusal(code int, status string) *http.Response {
	body := `{"error": {"message": "Try again later.", "status": "` + status + `"}}`
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}

func pause(random *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(1 + random.Int64N(int64(most)))
}

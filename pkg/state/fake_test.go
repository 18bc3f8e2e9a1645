package state

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

const fakeLocation = "gs://team-state/some/prefix"

var prod = Key{Project: "demo-project", Location: "us-central1", Cluster: "prod", Manager: "platform"}

const prodName = "demo-project/us-central1/prod/platform.json"

// fakeStorage is fake-gcs-server made as strict as the service: on its own it
// ignores the precondition of a delete and lists everything in one page.
type fakeStorage struct {
	server *fakestorage.Server
	url    string
	mu     sync.Mutex
	// fault, if set, takes the next request of its method.
	fault    atomic.Pointer[fault]
	requests atomic.Int64
	listed   atomic.Value // the prefix of the latest list
}

type fault struct {
	method string
	serve  http.HandlerFunc
}

func startStorage(t testing.TB) *fakeStorage {
	f := &fakeStorage{server: must(fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true}))}
	f.server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "team-state"})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.requests.Add(1)
		if next := f.fault.Load(); next != nil && next.method == r.Method && f.fault.CompareAndSwap(next, nil) {
			next.serve(w, r)
			return
		}
		f.serve(w, r)
	}))
	t.Cleanup(front.Close)
	f.url = front.URL
	t.Setenv("STORAGE_EMULATOR_HOST", front.Listener.Addr().String())
	return f
}

func (f *fakeStorage) serve(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	query := r.URL.Query()
	if query.Has("prefix") {
		f.listed.Store(query.Get("prefix"))
		r.URL.RawQuery += "&maxResults=3"
	}
	if r.Method == http.MethodDelete && query.Has("ifGenerationMatch") {
		_, name, _ := strings.Cut(r.URL.Path, "/o/")
		if o, err := f.server.GetObject("team-state", name); err == nil && strconv.FormatInt(o.Generation, 10) != query.Get("ifGenerationMatch") {
			w.WriteHeader(http.StatusPreconditionFailed)
			return
		}
	}
	f.server.HTTPHandler().ServeHTTP(w, r)
}

// site is an empty store, with access to its files by record name.
type site struct {
	location string
	write    func(name, text string)
	read     func(name string) string
}

// open returns a store that shares nothing with others but its location, as another process's would.
func (s site) open(t testing.TB) Store { return must(Open(t.Context(), s.location, Options{})) }

func diskSite(t testing.TB) site {
	dir := filepath.Join(t.TempDir(), "state")
	path := func(name string) string { return filepath.Join(dir, "records", name) }
	return site{
		location: dir,
		write: func(name, text string) {
			ok(t, os.MkdirAll(filepath.Dir(path(name)), 0o700))
			ok(t, os.WriteFile(path(name), []byte(text), 0o600))
		},
		read: func(name string) string { return string(must(os.ReadFile(path(name)))) },
	}
}

func (f *fakeStorage) site() site {
	const prefix = "some/prefix/records/"
	return site{
		location: fakeLocation,
		write: func(name, text string) {
			f.server.CreateObject(fakestorage.Object{
				ObjectAttrs: fakestorage.ObjectAttrs{BucketName: "team-state", Name: prefix + name},
				Content:     []byte(text),
			})
		},
		read: func(name string) string { return string(must(f.server.GetObject("team-state", prefix+name)).Content) },
	}
}

func onBothStores(t *testing.T, test func(*testing.T, site)) {
	t.Run("disk", func(t *testing.T) { test(t, diskSite(t)) })
	t.Run("bucket", func(t *testing.T) { test(t, startStorage(t).site()) })
}

func newRecord(key Key) *Record { return &Record{Metadata: Metadata{Key: key}} }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
	}
}

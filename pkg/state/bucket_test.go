package state

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func refuse(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// failNext answers the next request of the method with fail. The request first
// takes effect if it lands, and meanwhile runs before the client hears of it.
func (f *fakeStorage) failNext(method string, lands bool, meanwhile func(), fail http.HandlerFunc) {
	f.fault.Store(&fault{method, func(w http.ResponseWriter, r *http.Request) {
		if lands {
			f.serve(httptest.NewRecorder(), r)
		}
		meanwhile()
		fail(w, r)
	}})
}

func TestWriteWithNoAnswerCountsOnce(t *testing.T) {
	f := startStorage(t)
	ctx, s, them := t.Context(), f.site().open(t), NewUpdater(f.site().open(t))
	for name, c := range map[string]struct {
		lands  bool
		rivals int
		fail   http.HandlerFunc
	}{
		"throttled":               {false, 0, refuse(429)},
		"dropped":                 {false, 0, hangUp},
		"dropped, then overtaken": {false, 2, hangUp},
		"landed":                  {true, 0, hangUp},
		"landed with a 503":       {true, 0, refuse(503)},
		"landed, then built on":   {true, 2, hangUp},
	} {
		key := Key{"p", "l", "c", name}
		for round := 1; round <= 2; round++ { // a creation, then an update
			f.failNext(http.MethodPost, c.lands, func() {
				for range c.rivals {
					must(them.UpdateLabels(ctx, key, addMark))
				}
			}, c.fail)
			must(NewUpdater(s).UpdateStatus(ctx, key, addCondition))
			if r := must(s.Get(ctx, key)); len(r.Status.Conditions) != round || len(r.Metadata.Labels["marks"]) != round*c.rivals {
				t.Errorf("%s: after %d writes the record is %+v", name, round, r)
			}
		}
	}
}

func TestWriteBuriedTooDeepIsNotGuessedAt(t *testing.T) {
	f := startStorage(t)
	ctx, them := t.Context(), NewUpdater(f.site().open(t))
	f.failNext(http.MethodPost, true, func() {
		for range keptWrites {
			must(them.UpdateLabels(ctx, prod, addMark))
		}
	}, hangUp)
	_, err := NewUpdater(f.site().open(t)).UpdateStatus(ctx, prod, addCondition)
	wantIs(t, "update", err, errUndecided)
}

func TestDeleteAmongOtherWrites(t *testing.T) {
	f := startStorage(t)
	ctx, s, them := t.Context(), f.site().open(t), NewUpdater(f.site().open(t))
	for name, c := range map[string]struct {
		lands, rival bool
		answer       http.HandlerFunc
		want         error
	}{
		"overtaken":               {false, true, f.serve, ErrConflict},
		"dropped":                 {false, false, hangUp, nil},
		"dropped, then overtaken": {false, true, refuse(500), ErrConflict},
		"landed":                  {true, false, refuse(503), nil},
		"landed, then made anew":  {true, true, refuse(503), nil},
	} {
		r := newRecord(Key{"p", "l", "c", name})
		ok(t, s.Put(ctx, r))
		f.failNext(http.MethodDelete, c.lands, func() {
			if c.rival {
				must(them.UpdateLabels(ctx, r.Metadata.Key, addMark))
			}
		}, c.answer)
		wantIs(t, name, s.Delete(ctx, r), c.want)
		if _, err := s.Get(ctx, r.Metadata.Key); (err == nil) != c.rival {
			t.Errorf("%s: Get gives %v; only the rival's record may stay, and it must", name, err)
		}
	}
}

func TestReadFailures(t *testing.T) {
	f := startStorage(t)
	ctx, s := t.Context(), f.site().open(t)
	ok(t, s.Put(ctx, newRecord(prod)))
	cutShort := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Goog-Generation", "1")
		w.Header().Set("Content-Length", "100")
		_, _ = w.Write([]byte("{"))
	}
	for _, fail := range []http.HandlerFunc{refuse(429), refuse(503), cutShort} {
		f.fault.Store(&fault{http.MethodGet, fail})
		must(s.Get(ctx, prod))
		f.fault.Store(&fault{http.MethodGet, fail})
		must(s.List(ctx, Key{}))
	}
	f.fault.Store(&fault{http.MethodGet, refuse(403)})
	_, err := s.Get(ctx, prod)
	wantError(t, err, "403", fakeLocation+"/records/"+prodName)

	ending, cancel := context.WithCancel(ctx)
	defer cancel()
	f.failNext(http.MethodGet, false, func() { f.failNext(http.MethodGet, false, cancel, refuse(503)) }, refuse(503))
	_, err = s.Get(ending, prod)
	wantIs(t, "cancelled among failures", err, context.Canceled)
	wantError(t, err, "503")
}

func TestMissingBucketIsNoEmptyStore(t *testing.T) {
	startStorage(t)
	s := must(Open(t.Context(), "gs://mistyped", Options{}))
	_, getErr := s.Get(t.Context(), prod)
	_, listErr := s.List(t.Context(), Key{})
	for _, err := range []error{getErr, listErr, s.Put(t.Context(), newRecord(prod)), s.Delete(t.Context(), newRecord(prod))} {
		wantError(t, err, "gs://mistyped does not exist")
	}
}

func TestRequestsAreFew(t *testing.T) {
	f := startStorage(t)
	ctx, s := t.Context(), f.site().open(t)
	ok(t, s.Put(ctx, newRecord(prod)))
	f.requests.Store(0)
	must(NewUpdater(s).UpdateStatus(ctx, prod, addCondition))
	if n := f.requests.Load(); n != 2 {
		t.Errorf("an update took %d requests, want a read and a write", n)
	}
	must(s.List(ctx, Key{Project: "other", Location: "us-east1", Manager: "m"}))
	if got := f.listed.Load(); got != "some/prefix/records/other/us-east1/" {
		t.Errorf("listed the prefix %q", got)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestCredentials(t *testing.T) {
	f := startStorage(t)
	errNoToken := errors.New("no token")
	options := Options{HTTPClient: func(context.Context) (*http.Client, error) {
		return &http.Client{Transport: roundTripper(func(*http.Request) (*http.Response, error) { return nil, errNoToken })}, nil
	}}
	for host, want := range map[string]error{f.url: nil, strings.TrimPrefix(f.url, "http://"): nil, "": errNoToken} {
		t.Setenv("STORAGE_EMULATOR_HOST", host)
		_, err := must(Open(t.Context(), fakeLocation, options)).List(t.Context(), Key{})
		wantIs(t, "STORAGE_EMULATOR_HOST="+host, err, want)
	}
}

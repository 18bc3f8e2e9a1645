package state

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
)

const overLimit = "larger than the limit of 32 MiB"

// endless answers with a compressed body that goes on until the client hangs up.
func endless(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("X-Goog-Generation", "1")
		w.WriteHeader(code)
		body := must(gzip.NewWriterLevel(w, gzip.BestSpeed))
		blanks := strings.Repeat(" ", 1<<20)
		for {
			if _, err := io.WriteString(body, blanks); err != nil {
				return
			}
		}
	}
}

func TestAnOversizedRecordIsRefusedAndStays(t *testing.T) {
	onBothStores(t, func(t *testing.T, at site) {
		ctx, s := t.Context(), at.open(t)
		ok(t, s.Put(ctx, newRecord(Key{"p", "l", "c", "other"})))
		text := strings.Repeat(" ", int(maxRecordSize)+1)
		at.write(prodName, text)

		_, err := s.Get(ctx, prod)
		wantError(t, err, prodName, overLimit, "restore it")
		wantError(t, s.Put(ctx, newRecord(prod)), prodName, overLimit)
		others, err := s.List(ctx, Key{})
		wantError(t, err, prodName, overLimit)
		if len(others) != 1 {
			t.Errorf("listed %d records, want the one that can be read", len(others))
		}
		if at.read(prodName) != text {
			t.Error("the record was changed")
		}
	})
}

func TestARecordThatCouldNotBeReadBackIsNotWritten(t *testing.T) {
	onBothStores(t, func(t *testing.T, at site) {
		s, r := at.open(t), newRecord(prod)
		r.Metadata.Labels = map[string]string{"long": strings.Repeat("x", int(maxRecordSize))}
		wantError(t, s.Put(t.Context(), r), `cluster "prod"`, overLimit, "several managers")
		if _, err := s.Get(t.Context(), prod); !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v, want no record", err)
		}
	})
}

// The fault strikes once, so a read that was repeated would succeed.
func TestAnEndlessAnswerOfTheBucketIsNotAskedForAgain(t *testing.T) {
	f := startStorage(t)
	s := f.site().open(t)
	for _, code := range []int{http.StatusOK, http.StatusServiceUnavailable} {
		f.failNext(http.MethodGet, false, func() {}, endless(code))
		_, err := s.Get(t.Context(), prod)
		wantError(t, err, prodName, overLimit)
		f.failNext(http.MethodGet, false, func() {}, endless(code))
		_, err = s.List(t.Context(), Key{})
		wantError(t, err, "listing "+fakeLocation, overLimit, "proxy")
	}
}

func TestAReadTellsWhatBecameOfAWriteWithAnEndlessAnswer(t *testing.T) {
	f := startStorage(t)
	ctx, s, r := t.Context(), f.site().open(t), newRecord(prod)
	for _, write := range []struct {
		method string
		send   func() error
	}{
		{http.MethodPost, func() error { return s.Put(ctx, r) }},
		{http.MethodDelete, func() error { return s.Delete(ctx, r) }},
	} {
		f.failNext(write.method, false, func() {}, endless(http.StatusOK))
		wantError(t, write.send(), prodName, overLimit, "may have been made")
		f.failNext(write.method, true, func() {}, endless(http.StatusOK))
		ok(t, write.send())
	}
}

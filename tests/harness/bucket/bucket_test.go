package bucket

import (
	"errors"
	"net/http/httptest"
	"testing"

	"github.com/gkeup/gkeup/pkg/state"
)

func TestTheStoreGetsItsCompareAndSwap(t *testing.T) {
	writes := 0
	server := httptest.NewServer(&Bucket{Changed: func(string, []byte) { writes++ }})
	defer server.Close()
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
	ctx := t.Context()
	want := func(step string, got, want error) {
		t.Helper()
		if !errors.Is(got, want) {
			t.Fatalf("%s: got %v, want %v", step, got, want)
		}
	}
	first, err := state.Open(ctx, "gs://some/prefix", state.Options{})
	want("opening", err, nil)
	second, err := state.Open(ctx, "gs://some/prefix", state.Options{})
	want("opening again", err, nil)

	key := state.Key{Project: "p", Location: "l", Cluster: "c", Manager: "m"}
	stale := &state.Record{Metadata: state.Metadata{Key: key}}
	want("creating", first.Put(ctx, stale), nil)
	records, err := second.List(ctx, state.Key{})
	if err != nil || len(records) != 1 {
		t.Fatalf("listing: got %v, %v", records, err)
	}
	want("replacing", second.Put(ctx, records[0]), nil)
	want("replacing an old generation", first.Put(ctx, stale), state.ErrConflict)
	want("deleting", second.Delete(ctx, records[0]), nil)
	_, err = first.Get(ctx, key)
	want("reading what is deleted", err, state.ErrNotFound)
	if writes != 3 {
		t.Errorf("Changed heard of %d writes, want 3", writes)
	}
}

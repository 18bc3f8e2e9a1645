package state

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gkeup/gkeup/pkg/tree"
)

func wantIs(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func keysOf(records []*Record) (keys []Key) {
	for _, r := range records {
		keys = append(keys, r.Metadata.Key)
	}
	return keys
}

func TestCompareAndSwap(t *testing.T) {
	onBothStores(t, func(t *testing.T, at site) {
		ctx, ours, theirs := t.Context(), at.open(t), at.open(t)
		_, err := theirs.Get(ctx, prod)
		wantIs(t, "get before create", err, ErrNotFound)
		r := newRecord(prod)
		ok(t, ours.Put(ctx, r))
		wantIs(t, "second create", theirs.Put(ctx, newRecord(prod)), ErrConflict)
		wantIs(t, "delete without a version", theirs.Delete(ctx, newRecord(prod)), ErrConflict)

		stale := must(theirs.Get(ctx, prod))
		if diff := cmp.Diff(r, stale); diff != "" {
			t.Errorf("Get differs from Put:\n%s", diff)
		}
		ok(t, ours.Put(ctx, r))
		wantIs(t, "stale put", theirs.Put(ctx, stale), ErrConflict)
		wantIs(t, "stale delete", theirs.Delete(ctx, stale), ErrConflict)

		ok(t, theirs.Delete(ctx, r))
		ok(t, theirs.Delete(ctx, r))
		wantIs(t, "put after delete", ours.Put(ctx, r), ErrConflict)
		ok(t, ours.Put(ctx, newRecord(prod)))
		wantIs(t, "put of the same content's earlier life", ours.Put(ctx, stale), ErrConflict)
	})
}

func TestEditByHandIsAChange(t *testing.T) {
	onBothStores(t, func(t *testing.T, at site) {
		s, r := at.open(t), newRecord(prod)
		r.Spec = tree.Tree{"a": "before"}
		ok(t, s.Put(t.Context(), r))
		at.write(prodName, strings.Replace(at.read(prodName), "before", "after", 1))
		wantIs(t, "put", s.Put(t.Context(), r), ErrConflict)
	})
}

func TestList(t *testing.T) {
	onBothStores(t, func(t *testing.T, at site) {
		s := at.open(t)
		all := []Key{
			{"a", "x", "c", "m"}, {"a", "x", "c", "n"}, {"a", "x", "c-2", "m"}, {"a", "y", "c", "m"},
			{"a-2", "x", "c", "m"}, {"b", "x", "d", "m"}, {"example.com:b", "x", "c", "m"},
		}
		for _, key := range slices.Backward(all) {
			ok(t, s.Put(t.Context(), newRecord(key)))
		}
		for _, stray := range []string{".DS_Store", "a/notes.json", "a/x/c/.gkeup-1.tmp", "a/x/c/._m.json", "a/x/c/m.json.bak"} {
			at.write(stray, "not a record")
		}
		for filter, want := range map[Key][]Key{
			{}:                           all,
			{Project: "a"}:               all[:4],
			{Project: "example.com:b"}:   all[6:],
			{Project: "none"}:            nil,
			{Cluster: "d"}:               all[5:6],
			{Project: "a", Manager: "n"}: all[1:2],
			{"a", "x", "c", ""}:          all[:2],
			all[0]:                       all[:1],
		} {
			if got := keysOf(must(s.List(t.Context(), filter))); !slices.Equal(got, want) {
				t.Errorf("List(%v) = %v, want %v", filter, got, want)
			}
		}
	})
}

func TestEmulatorRecordsAreApart(t *testing.T) {
	onBothStores(t, func(t *testing.T, at site) {
		google, emulator := at.open(t), must(Open(t.Context(), at.location, Options{Emulator: true}))
		ok(t, emulator.Put(t.Context(), newRecord(prod)))
		if records := must(google.List(t.Context(), Key{})); len(records) != 0 {
			t.Errorf("Google Cloud's records are %v", keysOf(records))
		}
		ok(t, google.Put(t.Context(), newRecord(prod)))
	})
}

func TestAnyTextIsAName(t *testing.T) {
	long := strings.Repeat("é", 300)
	texts := []string{"team", "Team", "_54eam", ".", "..", "../../up", `a\b`, "a/b", "a%2fb", "a b?#", "nul", "com1", "x.", "\x00\n", long, long + "2"}
	onBothStores(t, func(t *testing.T, at site) {
		s, folded := at.open(t), map[string]bool{}
		for _, text := range texts {
			key := Key{text, text, text, text}
			ok(t, s.Put(t.Context(), newRecord(key)))
			if got := keysOf(must(s.List(t.Context(), Key{Manager: text}))); !slices.Equal(got, []Key{key}) {
				t.Errorf("%q lists as %q", text, got)
			}
			name := strings.ToLower(escape(text))
			if folded[name] || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" || name == "nul" || name == "com1" {
				t.Errorf("%q becomes %q, which is taken or not portable", text, name)
			}
			folded[name] = true
		}
		wantError(t, s.Put(t.Context(), newRecord(Key{"p", "l", "c", ""})), "manager")
		wantError(t, s.Put(t.Context(), newRecord(Key{"p", "l", "\xff", "m"})), "cluster")
	})
}

func TestUnreadableRecordIsNeverOverwritten(t *testing.T) {
	good := string(must(encode(stored{Record: *newRecord(prod)}, nil)))
	for name, c := range map[string]struct{ text, want string }{
		"empty":         {"", "is empty"},
		"truncated":     {good[:len(good)/2], "cut short"},
		"no version":    {"{}", "formatVersion"},
		"unknown field": {strings.Replace(good, `"status"`, `"statuz"`, 1), "statuz"},
		"null resource": {strings.Replace(good, `"status": {`, `"status": {"resources": {"id": null}`, 1), "null"},
		"misplaced":     {strings.Replace(good, "platform", "data", 1), "prod/data.json"},
		"newer":         {`{"status": [], "more": 1, "metadata": {"formatVersion": 99}}`, "upgrade gkeup"},
	} {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, func(t *testing.T, at site) {
				ctx, s, r, other := t.Context(), at.open(t), newRecord(prod), Key{"p", "l", "c", "m"}
				ok(t, errors.Join(s.Put(ctx, r), s.Put(ctx, newRecord(other))))
				at.write(prodName, c.text)

				errs := []error{s.Put(ctx, r), s.Put(ctx, newRecord(prod)), s.Delete(ctx, r)}
				_, getErr := s.Get(ctx, prod)
				_, updateErr := NewUpdater(s).UpdateSpec(ctx, prod, tree.Tree{"a": true})
				records, listErr := s.List(ctx, Key{})
				for _, err := range append(errs, getErr, updateErr, listErr) {
					wantError(t, err, "/records/"+prodName, c.want)
				}
				if got := keysOf(records); !slices.Equal(got, []Key{other}) {
					t.Errorf("List returned %v, want the readable record", got)
				}
				if got := at.read(prodName); got != c.text {
					t.Errorf("the file became %q", got)
				}
			})
		})
	}
}

func TestPutRefusesWhatGetWould(t *testing.T) {
	onBothStores(t, func(t *testing.T, at site) {
		s, r := at.open(t), newRecord(prod)
		r.Status.Resources = map[string]*Resource{"id": nil}
		wantError(t, s.Put(t.Context(), r), "null")
		_, err := s.Get(t.Context(), prod)
		wantIs(t, "get", err, ErrNotFound)
	})
}

func TestOpenRefuses(t *testing.T) {
	startStorage(t)
	for _, location := range []string{"s3://bucket", "gs:/bucket", "GS://bucket", "gs://", "gs://Not A Bucket/x", "store_test.go"} {
		_, err := Open(t.Context(), location, Options{})
		wantError(t, err, location)
	}
}

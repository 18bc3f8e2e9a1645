package claims

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gkeup/gkeup/pkg/state"
)

var key = state.Key{Project: "demo-project", Location: "us-central1", Cluster: "prod", Manager: "team"}

// mortal is an updater whose process can die.
type mortal struct {
	state.Updater
	dead chan struct{}
}

func (m mortal) UpdateStatus(ctx context.Context, key state.Key, change func(*state.Status) error) (*state.Record, error) {
	select {
	case <-m.dead:
		return nil, context.Canceled
	default:
		return m.Updater.UpdateStatus(ctx, key, change)
	}
}

func TestAnOperationIsRefreshedWhileItRunsAndExpiresAfterAKill(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		store, err := state.Open(ctx, dir, state.Options{})
		if err != nil {
			t.Fatal(err)
		}
		begin := func(updater state.Updater) *Journal {
			j, err := Begin(ctx, updater, key, 0, "Update", func(*state.Status) {})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = j.End(ctx, state.Failed, "") })
			return j
		}
		want := func(when string, active bool, progress int) {
			t.Helper()
			synctest.Wait()
			record, err := store.Get(ctx, key)
			if err != nil {
				t.Fatal(err)
			}
			if op := record.Status.LastOperation; op.Active(time.Now()) != active || op.Progress != progress {
				t.Errorf("%s: got %+v, want active %t at %d%%", when, op, active, progress)
			}
		}
		process := mortal{state.NewUpdater(store), make(chan struct{})}
		begin(process).Progress(40)
		time.Sleep(time.Hour + time.Second)
		want("after an hour", true, 40)

		// It is no lock: a second run begins and ends, and the first shows again.
		if err := begin(state.NewUpdater(store)).End(ctx, state.Succeeded, ""); err != nil {
			t.Fatal(err)
		}
		time.Sleep(refreshEvery)
		want("after a second run", true, 40)

		close(process.dead)
		time.Sleep(expireAfter)
		want("after the kill", false, 40)
	})
}

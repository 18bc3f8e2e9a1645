package state

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gkeup/gkeup/pkg/tree"
)

// addCondition and addMark return changes that show how often they were stored.
func addCondition(s *Status) error {
	s.Conditions = append(s.Conditions, Condition{})
	return nil
}

func addMark(labels map[string]string) (map[string]string, error) {
	labels["marks"] += "x"
	return labels, nil
}

func TestFourWritesUnderContention(t *testing.T) {
	const writers, rounds = 4, 5
	onBothStores(t, func(t *testing.T, at site) {
		group, ctx := errgroup.WithContext(t.Context())
		for i := range writers {
			for _, write := range []func(u Updater, round int) error{
				func(u Updater, round int) error {
					_, err := u.UpdateSpec(ctx, prod, tree.Tree{"writer": fmt.Sprint(i), "round": float64(round)})
					return err
				},
				func(u Updater, _ int) error { _, err := u.UpdateStatus(ctx, prod, addCondition); return err },
				func(u Updater, _ int) error {
					_, err := u.UpdateStatusIfNoOperation(ctx, prod, addCondition)
					return err
				},
				func(u Updater, _ int) error { _, err := u.UpdateLabels(ctx, prod, addMark); return err },
			} {
				u := NewUpdater(at.open(t))
				group.Go(func() (err error) {
					for round := 1; round <= rounds && err == nil; round++ {
						err = write(u, round)
					}
					return err
				})
			}
		}
		ok(t, group.Wait())
		r := must(at.open(t).Get(t.Context(), prod))
		if len(r.Status.Conditions) != 2*writers*rounds || len(r.Metadata.Labels["marks"]) != writers*rounds || r.Spec["round"] != float64(rounds) {
			t.Errorf("writes were lost or doubled: %d conditions, labels %v, spec %v", len(r.Status.Conditions), r.Metadata.Labels, r.Spec)
		}
	})
}

// raced is a store in which a rival writes just before each of the first Puts.
type raced struct {
	Store
	rival       func()
	races, puts int
}

func (s *raced) Put(ctx context.Context, r *Record) error {
	if s.puts++; s.puts <= s.races {
		s.rival()
	}
	return s.Store.Put(ctx, r)
}

func TestLosingARace(t *testing.T) {
	for name, c := range map[string]struct {
		write             func(context.Context, Updater) (*Record, error)
		spec              string
		conditions, marks int
	}{
		"spec": {func(ctx context.Context, u Updater) (*Record, error) {
			return u.UpdateSpec(ctx, prod, tree.Tree{"by": "us"})
		}, "us", 2, 2},
		"status": {func(ctx context.Context, u Updater) (*Record, error) {
			return u.UpdateStatus(ctx, prod, addCondition)
		}, "them", 3, 2},
		"labels": {func(ctx context.Context, u Updater) (*Record, error) {
			return u.UpdateLabels(ctx, prod, addMark)
		}, "them", 2, 3},
	} {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, func(t *testing.T, at site) {
				ctx, them := t.Context(), NewUpdater(at.open(t))
				s := &raced{Store: at.open(t), races: 2, rival: func() {
					must(them.UpdateSpec(ctx, prod, tree.Tree{"by": "them"}))
					must(them.UpdateStatus(ctx, prod, addCondition))
					must(them.UpdateLabels(ctx, prod, addMark))
				}}
				returned, r := must(c.write(ctx, NewUpdater(s))), must(s.Get(ctx, prod))
				if r.Spec["by"] != c.spec || len(r.Status.Conditions) != c.conditions || len(r.Metadata.Labels["marks"]) != c.marks {
					t.Errorf("the record is %+v", r)
				}
				if returned.Metadata.ResourceVersion != r.Metadata.ResourceVersion {
					t.Errorf("returned %+v, stored %+v", returned.Metadata, r.Metadata)
				}
			})
		})
	}
}

func TestHealthCheckNeverBuriesAnApply(t *testing.T) {
	onBothStores(t, func(t *testing.T, at site) {
		for life, want := range map[time.Duration]bool{time.Hour: false, -time.Second: true} {
			key := Key{"p", "l", "c", life.String()}
			s := &raced{Store: at.open(t), races: 1, rival: func() {
				must(NewUpdater(at.open(t)).UpdateStatus(t.Context(), key, func(s *Status) error {
					s.LastOperation = &Operation{State: Running, Expires: time.Now().Add(life)}
					return nil
				}))
			}}
			written := must(NewUpdater(s).UpdateStatusIfNoOperation(t.Context(), key, addCondition))
			status := must(s.Get(t.Context(), key)).Status
			if written != want || (len(status.Conditions) == 1) != want || status.LastOperation == nil {
				t.Errorf("operation expiring in %v: written %v, status %+v", life, written, status)
			}
		}
	})
}

func TestNoChangeStoresNothing(t *testing.T) {
	ctx, s := t.Context(), &raced{Store: diskSite(t).open(t)}
	u := NewUpdater(s)
	for range 2 {
		must(u.UpdateSpec(ctx, prod, tree.Tree{"a": []any{0.0}}))
	}
	must(u.UpdateLabels(ctx, prod, func(labels map[string]string) (map[string]string, error) { return labels, nil }))
	must(u.UpdateStatus(ctx, prod, func(s *Status) error { s.Resources = map[string]*Resource{}; return nil }))
	// An error from the function ends the write, even one that looks like the store's own.
	_, err := u.UpdateStatus(ctx, prod, func(s *Status) error { return errors.Join(addCondition(s), ErrConflict) })
	wantIs(t, "a failed change", err, ErrConflict)
	if s.puts != 1 {
		t.Errorf("%d writes, want 1", s.puts)
	}
}

func TestSharedUpdaterNeverCollidesWithItself(t *testing.T) {
	s := &raced{Store: diskSite(t).open(t)}
	u := NewUpdater(s)
	var group errgroup.Group
	for range 11 {
		group.Go(func() error { _, err := u.UpdateStatus(t.Context(), prod, addCondition); return err })
	}
	ok(t, group.Wait())
	if s.puts != 11 {
		t.Errorf("%d attempts for 11 writes", s.puts)
	}
}

func TestCancellationEndsTheRetries(t *testing.T) {
	onBothStores(t, func(t *testing.T, at site) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s := &raced{Store: at.open(t), races: 100}
		s.rival = func() {
			must(NewUpdater(at.open(t)).UpdateLabels(t.Context(), prod, addMark))
			if s.puts == 3 {
				cancel()
			}
		}
		_, err := NewUpdater(s).UpdateStatus(ctx, prod, addCondition)
		wantIs(t, "update", err, context.Canceled)
	})
}

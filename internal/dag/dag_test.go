package dag

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func sleep(seconds time.Duration) func(context.Context) error {
	return func(context.Context) error { time.Sleep(seconds * time.Second); return nil }
}

// runAndCheck runs the nodes and compares their states, given as words.
func runAndCheck(ctx context.Context, t *testing.T, nodes []Node, limit int, want string) []Result {
	t.Helper()
	results, err := Run(ctx, nodes, limit)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range results {
		got = append(got, r.State.String())
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("states = %v, want %s", got, want)
	}
	return results
}

func TestRunTakesTheCriticalPath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		runAndCheck(t.Context(), t, []Node{
			{Run: sleep(10)},
			{Run: sleep(1)},
			{Run: sleep(9), After: []int{1}},
			{Run: sleep(1), After: []int{0, 2, 2}},
			{After: []int{3}},
		}, 0, "done done done done done")
		if took := time.Since(start); took != 11*time.Second {
			t.Errorf("took %s, want 11s; waves would take 20s", took)
		}
	})
}

func TestLimitIsKeptAndUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []Node{{}}
		for range 12 {
			nodes = append(nodes, Node{Run: sleep(1), After: []int{0}})
		}
		start := time.Now()
		runAndCheck(t.Context(), t, nodes, 3, strings.Repeat("done ", 12)+"done")
		if took := time.Since(start); took != 4*time.Second {
			t.Errorf("12 seconds of work, 3 at once, took %s", took)
		}
	})
}

func TestCancellationWaitsForRunningNodesAndStartsNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		never := func(context.Context) error { t.Error("started after cancellation"); return nil }
		start := time.Now()
		results := runAndCheck(ctx, t, []Node{
			{Run: sleep(5)},
			{Run: func(ctx context.Context) error { <-ctx.Done(); return fmt.Errorf("waiting: %w", ctx.Err()) }},
			{Run: func(ctx context.Context) error { <-ctx.Done(); return errors.New("its own") }},
			{Run: never},
			{Run: never, After: []int{0}},
			{Run: never, After: []int{1}},
			{Run: never, After: []int{2}},
		}, 3, "done cancelled failed cancelled cancelled cancelled skipped")
		if took := time.Since(start); took != 5*time.Second {
			t.Errorf("returned after %s, with a node running until 5s", took)
		}
		if !errors.Is(results[3].Err, context.DeadlineExceeded) {
			t.Errorf("a node that never started has the error %v", results[3].Err)
		}
		runAndCheck(ctx, t, []Node{{Run: never}}, 0, "cancelled")
	})
}

func TestANodesOwnTimeoutIsAFailure(t *testing.T) {
	runAndCheck(t.Context(), t, []Node{{Run: func(context.Context) error { return context.DeadlineExceeded }}}, 0, "failed")
}

func TestPanicIsThatNodesError(t *testing.T) {
	results := runAndCheck(t.Context(), t, []Node{
		{Run: func(context.Context) error { panic("boom") }},
		{Run: func(context.Context) error { runtime.Goexit(); return nil }},
		{After: []int{0}},
		{},
	}, 1, "failed failed skipped done")
	if text := results[0].Err.Error(); !strings.Contains(text, "panic: boom") || !strings.Contains(text, "dag_test.go") {
		t.Errorf("the error lacks the value or the stack: %s", text)
	}
}

func TestBadGraphsAreRefusedBeforeAnythingRuns(t *testing.T) {
	for want, nodes := range map[string][]Node{
		"cycle: a -> b -> c -> a;": {{Name: "behind", After: []int{1}}, {Name: "a", After: []int{4, 2}}, {Name: "b", After: []int{3}}, {Name: "c", After: []int{1}}},
		"cycle: a -> a;":           {{Name: "a", After: []int{0}}},
		"a depends on task 2,":     {{Name: "a", After: []int{2}}},
		"a depends on task -1,":    {{Name: "a", After: []int{-1}}},
	} {
		nodes = append(nodes, Node{Name: "free", Run: func(context.Context) error { t.Error("a node ran"); return nil }})
		_, err := Run(t.Context(), nodes, 0)
		for _, err := range []error{err, Check(nodes)} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("error = %v, want %q", err, want)
			}
		}
	}
	runAndCheck(t.Context(), t, nil, 0, "")
}

func TestOnlyWhatDependsOnAFailureIsSkipped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fails := rapid.SliceOfN(rapid.SampledFrom([]bool{false, false, false, true}), 1, 40).Draw(t, "fails")
		nodes := make([]Node, len(fails))
		runs := make([]atomic.Int32, len(fails))
		var early sync.Map
		for i := range nodes {
			if i > 0 {
				nodes[i].After = rapid.SliceOfN(rapid.IntRange(0, i-1), 0, 3).Draw(t, "after")
			}
			nodes[i].Run = func(context.Context) error {
				defer runs[i].Add(1)
				runtime.Gosched()
				for _, before := range nodes[i].After {
					if runs[before].Load() == 0 {
						early.Store(i, true)
					}
				}
				if fails[i] {
					return errors.New("failed")
				}
				return nil
			}
		}
		results, err := Run(t.Context(), nodes, rapid.IntRange(-1, 4).Draw(t, "limit"))
		if err != nil {
			t.Fatal(err)
		}
		for i, got := range results {
			want, wantRuns, causes := Done, int32(1), map[int]bool{}
			if fails[i] {
				want = Failed
			}
			for _, before := range nodes[i].After {
				switch results[before].State {
				case Failed:
					want, wantRuns, causes[before] = Skipped, 0, true
				case Skipped:
					want, wantRuns, causes[results[before].Cause] = Skipped, 0, true
				}
			}
			_, tooEarly := early.Load(i)
			if got.State != want || runs[i].Load() != wantRuns || tooEarly || want == Skipped && !causes[got.Cause] {
				t.Fatalf("node %d: %+v after %d runs (early: %t), want %s with a cause in %v", i, got, runs[i].Load(), tooEarly, want, causes)
			}
		}
	})
}

func BenchmarkRun(b *testing.B) {
	for _, shape := range []struct {
		name  string
		after func(i int) []int
	}{
		{"chain", func(i int) []int { return []int{i - 1} }},
		{"wide", func(int) []int { return nil }},
		{"mesh", func(i int) []int { return []int{i / 2, i / 3, max(i-100, 0)} }},
	} {
		for _, size := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, size), func(b *testing.B) {
				nodes := make([]Node, size)
				for i := 1; i < size; i++ {
					nodes[i] = Node{After: shape.after(i), Run: func(context.Context) error { return nil }}
				}
				for b.Loop() {
					if _, err := Run(b.Context(), nodes, 0); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

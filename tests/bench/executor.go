package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/dag"
)

// sleeper is a kops task that takes a set time.
type sleeper struct {
	time  time.Duration
	after []int
	all   *[]*sleeper
}

func (s *sleeper) Run(*fi.CloudupContext) error {
	time.Sleep(s.time)
	return nil
}

func (s *sleeper) GetDependencies(map[string]fi.CloudupTask) (tasks []fi.CloudupTask) {
	for _, i := range s.after {
		tasks = append(tasks, (*s.all)[i])
	}
	return tasks
}

// graph returns n tasks. Each may depend only on earlier ones.
func graph(n int, shape func(i int) (time.Duration, []int)) []*sleeper {
	tasks := make([]*sleeper, n)
	for i := range tasks {
		tasks[i] = &sleeper{all: &tasks}
		tasks[i].time, tasks[i].after = shape(i)
	}
	return tasks
}

func chain(i int) (time.Duration, []int) {
	if i == 0 {
		return 0, nil
	}
	return 0, []int{i - 1}
}

// uneven gives most tasks 5 ms and one in ten 100 ms, each after two earlier ones.
func uneven() func(int) (time.Duration, []int) {
	random := rand.New(rand.NewPCG(1, 1))
	return func(i int) (took time.Duration, after []int) {
		if took = 5 * time.Millisecond; random.IntN(10) == 0 {
			took = 100 * time.Millisecond
		}
		if i >= 10 {
			after = []int{random.IntN(i), random.IntN(i)}
		}
		return took, after
	}
}

func executors(ctx context.Context) error {
	klog.SetLogger(logr.Discard()) // kops logs each wave.
	fmt.Println("| Executor | gkeup | kops's `RunTasks` |\n|---|---|---|")
	for _, g := range []struct {
		name  string
		tasks []*sleeper
		kops  bool
	}{
		{"200 uneven tasks", graph(200, uneven()), true},
		{"2,000 uneven tasks", graph(2000, uneven()), true},
		{"a chain of 10,000", graph(10_000, chain), true},
		{"a chain of 100,000", graph(100_000, chain), false}, // kops's time grows with the square.
	} {
		ours, err := timed(ctx, g.tasks, runOurs)
		theirs := "not run"
		if err == nil && g.kops {
			theirs, err = timed(ctx, g.tasks, runKops)
		}
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %s |\n", g.name, ours, theirs)
	}
	return nil
}

func timed(ctx context.Context, tasks []*sleeper, run func(context.Context, []*sleeper) error) (string, error) {
	start := time.Now()
	err := run(ctx, tasks)
	return fmt.Sprintf("%.3f s", time.Since(start).Seconds()), err
}

func kopsContext(ctx context.Context, tasks map[string]fi.CloudupTask) (*fi.CloudupContext, error) {
	return fi.NewCloudupContext(ctx, fi.DeletionProcessingModeIgnore, nil, nil, nil, nil, nil, nil, tasks)
}

// runOurs gives each task a context of its own, as the engine does.
func runOurs(ctx context.Context, tasks []*sleeper) error {
	nodes := make([]dag.Node, len(tasks))
	for i, task := range tasks {
		nodes[i] = dag.Node{Name: strconv.Itoa(i), After: task.after, Run: func(ctx context.Context) error {
			c, err := kopsContext(ctx, nil)
			if err != nil {
				return err
			}
			return task.Run(c)
		}}
	}
	results, err := dag.Run(ctx, nodes, 0)
	for i, result := range results {
		if result.State != dag.Done {
			return fmt.Errorf("task %d was %s", i, result.State)
		}
	}
	return err
}

func runKops(ctx context.Context, tasks []*sleeper) error {
	named := map[string]fi.CloudupTask{}
	for i, task := range tasks {
		named[strconv.Itoa(i)] = task
	}
	c, err := kopsContext(ctx, named)
	if err != nil {
		return err
	}
	return c.RunTasks(fi.RunTasksOptions{MaxTaskDuration: time.Hour})
}

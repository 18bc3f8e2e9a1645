package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// command makes a process, as often as it is to be run.
type command func() *exec.Cmd

func (c command) run() error { return c.watch(func(int, <-chan struct{}) {}) }

// watch runs the process, and beside it a function that must return once done is closed.
func (c command) watch(beside func(pid int, done <-chan struct{})) error {
	var output bytes.Buffer
	cmd := c()
	cmd.Stdout, cmd.Stderr = &output, &output
	err := cmd.Start()
	if err == nil {
		done := make(chan struct{})
		go func() {
			err = cmd.Wait()
			close(done)
		}()
		beside(cmd.Process.Pid, done)
		<-done
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output.Bytes()[max(0, output.Len()-4000):])
	}
	return nil
}

type cost struct {
	wall time.Duration
	// cpu is the user and system time of the process.
	cpu      time.Duration
	mebi     float64
	requests int
}

func (c cost) seconds() float64 { return c.wall.Seconds() }

// once times one run at the full latency.
func (r *rig) once(c command) (cost, error) {
	seen := &traffic{}
	r.traffic.Store(seen)
	defer r.traffic.Store(nil)
	cmd, start := c(), time.Now()
	if err := command(func() *exec.Cmd { return cmd }).run(); err != nil {
		return cost{}, err
	}
	spent := cost{wall: time.Since(start), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	spent.requests, _ = seen.counts()
	return spent, nil
}

// repeated gives the median time of five runs, and the memory of a sixth, since watching it takes time.
func (r *rig) repeated(c command) (cost, error) {
	costs := make([]cost, 5)
	for i := range costs {
		var err error
		if costs[i], err = r.once(c); err != nil {
			return cost{}, err
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return int(a.wall - b.wall) })
	middle := costs[len(costs)/2]
	var err error
	middle.mebi, err = r.memory(c)
	return middle, err
}

// memory gives the peak resident size of one run, in MiB.
func (r *rig) memory(c command) (mebi float64, err error) {
	r.traffic.Store(&traffic{})
	defer r.traffic.Store(nil)
	err = c.watch(func(pid int, done <-chan struct{}) {
		for {
			mebi = max(mebi, peak(strconv.Itoa(pid)))
			select {
			case <-done:
				return
			case <-time.After(500 * time.Microsecond):
			}
		}
	})
	return mebi, err
}

// peak adds up, in MiB, the resident high-water marks of a process and its living descendants. It needs Linux's /proc.
func peak(pid string) (mebi float64) {
	status, _ := os.ReadFile(filepath.Join("/proc", pid, "status")) // A process that has ended counts as 0.
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
		kibi, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		mebi = kibi / 1024
	}
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task/*/children"))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			mebi += peak(child)
		}
	}
	return mebi
}

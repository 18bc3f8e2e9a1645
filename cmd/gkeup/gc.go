package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Most of what a run loads lives until it ends. From Go's first goal of 4 MiB, a fleet's
// plan would mark the same manifests a dozen times, and free next to nothing.
const (
	// memoryFloor is the memory that a run may take before its garbage is collected.
	memoryFloor = 96 << 20
	// growthPercent is GOGC for a run that has outgrown the floor.
	growthPercent = 75
)

// tuneGC puts off collections until the floor is reached, unless the user has tuned them.
func tuneGC() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetMemoryLimit(memoryFloor)
	debug.SetGCPercent(-1)
	afterNextGC(leaveFloorIfOutgrown)
}

func leaveFloorIfOutgrown() {
	used := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(used)
	if used[0].Value.Uint64()+used[1].Value.Uint64() < memoryFloor/3 {
		afterNextGC(leaveFloorIfOutgrown)
		return
	}
	debug.SetGCPercent(growthPercent)
	debug.SetMemoryLimit(math.MaxInt64)
}

func afterNextGC(do func()) {
	runtime.AddCleanup(new(*byte), func(do func()) { do() }, do)
}

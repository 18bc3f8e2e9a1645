package dag

// workerStack makes room for a task's calls. It must be less than a power of two.
const workerStack = 6 << 10

// growStack enlarges a new goroutine's stack while it is empty. Left to
// itself it doubles deep in a task, and every frame has to be moved each time.
//
//go:noinline
func growStack(i int) byte {
	var room [workerStack]byte
	room[i]++
	return room[len(room)-1-i]
}

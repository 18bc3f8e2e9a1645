package dag

import (
	"fmt"
	"slices"
	"strings"
)

// Check reports a dependency on a node that does not exist, or a cycle, whose
// members it names in order.
func Check(nodes []Node) error {
	_, err := newGraph(nodes)
	return err
}

// graph holds the edges reversed, from a node to those that wait for it, in
// one array.
type graph struct {
	nodes []Node
	first []int // the dependents of node i are edges[first[i]:first[i+1]]
	edges []int
}

func newGraph(nodes []Node) (*graph, error) {
	g := &graph{nodes: nodes, first: make([]int, len(nodes)+1)}
	for _, node := range nodes {
		for _, before := range node.After {
			if before < 0 || before >= len(nodes) {
				return nil, fmt.Errorf("%s depends on task %d, which does not exist", node.Name, before)
			}
			g.first[before+1]++
		}
	}
	for i := range nodes {
		g.first[i+1] += g.first[i]
	}
	g.edges = make([]int, g.first[len(nodes)])
	free := slices.Clone(g.first)
	for i, node := range nodes {
		for _, before := range node.After {
			g.edges[free[before]] = i
			free[before]++
		}
	}

	// Rehearse the run: what never becomes ready is on a cycle or behind one.
	waiting, ready := g.start()
	for i := 0; i < len(ready); i++ {
		ready = g.release(ready[i], waiting, ready)
	}
	if len(ready) < len(nodes) {
		return nil, g.cycle(waiting)
	}
	return g, nil
}

func (g *graph) dependents(node int) []int { return g.edges[g.first[node]:g.first[node+1]] }

// start returns each node's number of dependencies, and the nodes that have none.
func (g *graph) start() (waiting, ready []int) {
	waiting, ready = make([]int, len(g.nodes)), make([]int, 0, len(g.nodes))
	for i, node := range g.nodes {
		if waiting[i] = len(node.After); waiting[i] == 0 {
			ready = append(ready, i)
		}
	}
	return waiting, ready
}

// release counts node as done and appends to ready the nodes that waited for it last.
func (g *graph) release(node int, waiting, ready []int) []int {
	for _, next := range g.dependents(node) {
		if waiting[next]--; waiting[next] == 0 {
			ready = append(ready, next)
		}
	}
	return ready
}

// cycle describes one cycle among the nodes that still wait. Each of them waits
// for another, so following those edges must come back to a node already seen.
func (g *graph) cycle(waiting []int) error {
	stuck := func(node int) bool { return waiting[node] > 0 }
	var names []string
	seenAt := map[int]int{}
	for node := slices.IndexFunc(waiting, func(n int) bool { return n > 0 }); ; {
		names = append(names, g.nodes[node].Name)
		if at, seen := seenAt[node]; seen {
			return fmt.Errorf("tasks wait for each other in a cycle: %s; remove one of these references", strings.Join(names[at:], " -> "))
		}
		seenAt[node] = len(names) - 1
		after := g.nodes[node].After
		node = after[slices.IndexFunc(after, stuck)]
	}
}

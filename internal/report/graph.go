package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/plan"
)

// A notation is the syntax of one graph language. Nodes are known by number, so only labels hold users' text.
type notation struct {
	open, group, node, endGroup, edge, end string
	escape                                 func(string) string
}

// Mermaid writes the task graph as a flowchart. An arrow points from a task to one that waits for it.
func Mermaid(w io.Writer, nodes []plan.Node) error {
	return notation{
		open:     "flowchart LR\n",
		group:    "  subgraph c%d[\"%s\"]\n",
		node:     "    n%d[\"%s\"]\n",
		endGroup: "  end\n",
		edge:     "  n%d --> n%d\n",
		escape:   func(s string) string { return entities(s, "#%d;") },
	}.write(w, nodes)
}

// DOT writes the task graph for Graphviz. An arrow points from a task to one that waits for it.
func DOT(w io.Writer, nodes []plan.Node) error {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`)
	return notation{
		open:     "digraph gkeup {\n  rankdir=LR;\n  node [shape=box];\n",
		group:    "  subgraph cluster_%d {\n    label=\"%s\";\n",
		node:     "    n%d [label=\"%s\"];\n",
		endGroup: "  }\n",
		edge:     "  n%d -> n%d;\n",
		end:      "}\n",
		escape:   func(s string) string { return quote.Replace(Safe(s)) },
	}.write(w, nodes)
}

// write draws a resource that several clusters declare once, with the first of them.
func (n notation) write(w io.Writer, nodes []plan.Node) error {
	numbers := map[string]int{}
	members := map[string][]plan.Node{}
	var clusters []string
	for _, node := range nodes {
		if _, drawn := numbers[node.ID]; drawn {
			continue
		}
		numbers[node.ID] = len(numbers)
		if members[node.Cluster] == nil {
			clusters = append(clusters, node.Cluster)
		}
		members[node.Cluster] = append(members[node.Cluster], node)
	}

	var b strings.Builder
	b.WriteString(n.open)
	for i, cluster := range clusters {
		fmt.Fprintf(&b, n.group, i, n.escape(cluster))
		for _, node := range members[cluster] {
			fmt.Fprintf(&b, n.node, numbers[node.ID], n.escape(node.Kind+" "+node.Name))
		}
		b.WriteString(n.endGroup)
	}
	var edges [][2]int
	for _, node := range nodes {
		for _, id := range node.After {
			if from, ok := numbers[id]; ok {
				edges = append(edges, [2]int{from, numbers[node.ID]})
			}
		}
	}
	slices.SortFunc(edges, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	for _, edge := range slices.Compact(edges) {
		fmt.Fprintf(&b, n.edge, edge[0], edge[1])
	}
	b.WriteString(n.end)
	_, err := io.WriteString(w, b.String())
	return err
}

package export

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gkeup/gkeup/pkg/tree"
)

// leadingKeys come first in an object, in this order. The other keys follow by name.
var leadingKeys = []string{
	"name", "rangeName", "lifecycle", "project", "location", "kubernetesVersion", "deletionProtection", "cluster", "nodePools", "network", "subnetwork",
	"version", "nodeCount", "initialNodeCount", "enabled", "machineType", "diskType", "diskSizeGb",
	"minNodeCount", "totalMinNodeCount", "key", "value", "resourceType", "minimum", "startTime",
}

// lineWidth is the most text that a list may have and still stand on one line.
const lineWidth = 64

// Encode returns a manifest as YAML.
func Encode(document tree.Tree) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(nodeOf(document)); err != nil {
		return nil, err
	}
	if err := encoder.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func nodeOf(v any) *yaml.Node {
	switch v := v.(type) {
	case tree.Tree:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.SortedFunc(maps.Keys(v), compareKeys) {
			node.Content = append(node.Content, nodeOf(key), nodeOf(v[key]))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, element := range v {
			node.Content = append(node.Content, nodeOf(element))
		}
		if fitsOnALine(node.Content) {
			node.Style = yaml.FlowStyle
		}
		return node
	case string:
		node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: v}
		if !plainText.MatchString(v) || keyword.MatchString(v) {
			node.Style = yaml.DoubleQuotedStyle
		}
		return node
	case float64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(v, 'f', -1, 64)}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
}

func fitsOnALine(elements []*yaml.Node) bool {
	width := 0
	for _, element := range elements {
		if element.Kind != yaml.ScalarNode || strings.Contains(element.Value, ":") {
			return false
		}
		width += len(element.Value) + len(", ")
	}
	return width <= lineWidth
}

// Text goes without quotes only if every version of YAML reads it as that text: words, URLs and CIDR ranges.
var (
	plainText = regexp.MustCompile(`^([A-Za-z][\w./@-]*(( |://)[\w./@-]+)*|\d+(\.\d+){3}/\d+)$`)
	keyword   = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

func compareKeys(a, b string) int {
	rank := func(key string) int {
		if i := slices.Index(leadingKeys, key); i >= 0 {
			return i
		}
		return len(leadingKeys)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

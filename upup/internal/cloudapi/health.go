package cloudapi

import (
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/tree"
)

// States of a cluster or a pool.
const (
	Provisioning = "PROVISIONING"
	Reconciling  = "RECONCILING"
	Stopping     = "STOPPING"
	Broken       = "ERROR"
)

// Status returns the state of a live cluster or pool.
func Status(live tree.Tree) string { return tree.As[string](live, "status") }

// Unhealthy returns the error state of a cluster or a pool with the server's reasons, or "".
func Unhealthy(live tree.Tree) string {
	status := Status(live)
	if status != Broken && status != "DEGRADED" && status != "RUNNING_WITH_ERROR" {
		return ""
	}
	var reasons []string
	for _, condition := range tree.List[tree.Tree](live, "conditions") {
		reasons = append(reasons, tree.As[string](condition, "message"))
	}
	reasons = append(reasons, tree.As[string](live, "statusMessage"))
	reasons = slices.DeleteFunc(slices.Compact(reasons), func(reason string) bool { return reason == "" })
	if len(reasons) == 0 {
		return status
	}
	return status + ": " + strings.Join(reasons, "; ")
}

package gcp

import (
	"context"
	"path"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"
)

// Inserted returns the server's id of the Compute resource that was last created
// under a name by a request whose RequestID starts with prefix, or "" if none
// was. It waits for an insert that is still running.
func (c *Client) Inserted(ctx context.Context, name, prefix string) (string, error) {
	scope := path.Dir(path.Dir(name))
	call := Call{Method: "regionOperations.list", Name: scope + "/operations", Filter: "clientOperationId eq " + prefix + ".*"}
	if path.Base(scope) == "global" {
		call.Method = "globalOperations.list"
	}
	all, _, err := list[compute.Operation](ctx, c, call)
	var id, latest string
	for i := range all {
		wire := &all[i]
		op := &Operation{origin: Call{Method: call.Method, Name: name}, collection: c.collectionFor(call), started: time.Now()}
		op.fromCompute(wire)
		if op.Type != "insert" || op.Target != name || !strings.HasPrefix(wire.ClientOperationId, prefix) || wire.InsertTime < latest {
			continue
		}
		if err := c.Wait(ctx, op, nil); err == nil {
			id, latest = op.TargetID, wire.InsertTime
		} else if !op.Done {
			return "", err
		}
	}
	return id, err
}

package gketasks

import (
	"context"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// lastWindow watches the round trip between the gate's last read of a pool and the arrival of its deletion,
// which no guard covers. It only adds to what the gate has checked, so what it cannot read it goes without.
type lastWindow struct {
	api    *cloudapi.API
	poolID string
	// finished holds the operations that had ended before the last read, or is nil if they are not known.
	finished map[string]bool
	// accepted is set once GKE has taken the deletion. From then on nobody can change the pool, so a read is final.
	accepted bool
	final    tree.Tree
}

// open comes before the last read.
func (w *lastWindow) open(ctx context.Context) {
	operations, err := w.api.Client().Operations(ctx, cloudapi.ClusterOf(w.poolID))
	if w.finished = nil; err != nil {
		return
	}
	w.finished = map[string]bool{}
	for _, op := range operations {
		w.finished[op.Name] = op.Done
	}
}

// readFinal reads the pool while it is being deleted.
func (w *lastWindow) readFinal(ctx context.Context) {
	w.accepted = true
	if live, _ := w.api.Get(ctx, kinds.NodePool, w.poolID); cloudapi.Status(live) == cloudapi.Stopping {
		w.final = live
	}
}

// unseen names the operations that changed the pool in the window, if it went too quickly for a final read.
func (w *lastWindow) unseen(ctx context.Context) (names []string) {
	if w.final != nil || w.finished == nil {
		return nil
	}
	operations, _ := w.api.Client().Operations(ctx, cloudapi.ClusterOf(w.poolID))
	for _, op := range operations {
		changes := op.Type != "DELETE_NODE_POOL" && op.Type != "CREATE_NODE_POOL"
		if op.Target == w.poolID && changes && !w.finished[op.Name] {
			names = append(names, op.Name)
		}
	}
	return names
}

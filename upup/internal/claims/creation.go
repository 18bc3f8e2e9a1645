package claims

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"
	"k8s.io/klog/v2"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/state"
)

// A run that is cut short may never hear how its insert ended. So the record
// holds, beforehand, the start of the request ids that the run will use, and
// Compute's list of operations tells a later run whether the resource is ours.
// It is only the start because each attempt after a failure needs an id of its own.

// prefixLength leaves the last group of a UUID to the attempt.
const prefixLength = 24

// RequestID returns a new request id that starts with prefix, which may be empty.
func RequestID(prefix string) string {
	id := uuid.NewString()
	if prefixed := prefix + id[prefixLength:]; uuid.Validate(prefixed) == nil {
		return prefixed
	}
	return id
}

// expect gives a resource that the plan inserts a prefix. That of an earlier or a concurrent run stays.
func expect(held *state.Resource, planned *plan.Resource) {
	inserts := slices.ContainsFunc(planned.Steps, func(step plan.Step) bool { return strings.HasSuffix(step.Method, ".insert") })
	if inserts && held.RequestPrefix == "" {
		held.RequestPrefix = uuid.NewString()[:prefixLength]
	}
}

// proof says that an insert with a prefix made the resource that has serverID.
type proof struct{ id, prefix, serverID string }

// prove looks for the operations of the unconfirmed creations. One that cannot be found leaves its resource adopted.
func prove(ctx context.Context, cloud *gcp.Client, status state.Status) (proven []proof) {
	var mu sync.Mutex
	var searches sync.WaitGroup
	for id, held := range status.Resources {
		if held.RequestPrefix == "" {
			continue
		}
		searches.Go(func() {
			serverID, err := cloud.Inserted(ctx, id, held.RequestPrefix)
			if serverID == "" {
				klog.V(2).InfoS("No operation shows that this manager created it", "resource", id, "err", err)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			proven = append(proven, proof{id: id, prefix: held.RequestPrefix, serverID: serverID})
		})
	}
	searches.Wait()
	return proven
}

// ConfirmCreations notes in a status what the cloud showed of unconfirmed creations when Record was called.
func (b *Book) ConfirmCreations(status *state.Status) {
	for _, p := range b.proven {
		if held := status.Resources[p.id]; held != nil && held.RequestPrefix == p.prefix {
			created(held, p.serverID)
		}
	}
}

func created(held *state.Resource, serverID string) {
	held.Created, held.ServerID, held.RequestPrefix = true, serverID, ""
}

package claims

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/google/uuid"
	"k8s.io/klog/v2"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/internal/retry"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
)

// A run that is cut short may never hear how its insert ended. So the record
// holds, beforehand, the start of the request ids that the run will use, and
// Compute's list of operations tells a later run whether the resource is ours.
// It is only the start because each attempt after a failure needs an id of its own.
// IAM has no request ids, so a new account's description ends in a signature instead.
// A pool has neither: its prefix only says that a creation was begun.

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

// Signature returns the text by which an account that was created under a prefix is recognised.
func Signature(prefix string) string {
	return "Created by gkeup (" + prefix[:min(len(prefix), 13)] + ")"
}

// Signed reports whether a live account was created under a prefix.
func Signed(account tree.Tree, prefix string) bool {
	return prefix != "" && strings.HasSuffix(tree.As[string](account, "description"), Signature(prefix))
}

// expect gives a resource that the plan creates a prefix. That of an earlier or a concurrent run stays.
func expect(held *state.Resource, planned *plan.Resource) {
	creates := planned.Action == plan.Create || planned.Action == plan.Replace
	if creates && held.RequestPrefix == "" && held.Kind != kinds.Cluster && cloudapi.Known(held.Kind) {
		held.RequestPrefix = uuid.NewString()[:prefixLength]
	}
}

// proof says that an insert with a prefix made the resource that has serverID.
type proof struct{ id, prefix, serverID string }

// prove looks for the operations of the unconfirmed creations. One that cannot be found leaves its resource adopted.
func prove(ctx context.Context, cloud *cloudapi.API, status state.Status) (proven []proof) {
	var mu sync.Mutex
	var searches sync.WaitGroup
	for id, held := range status.Resources {
		if held.RequestPrefix == "" || held.Kind == kinds.NodePool {
			continue
		}
		searches.Go(func() {
			serverID, err := createdUnder(ctx, cloud, id, held)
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

// createdUnder returns the server's id of what was created under a resource's prefix, or "".
func createdUnder(ctx context.Context, cloud *cloudapi.API, id string, held *state.Resource) (string, error) {
	if held.Kind != kinds.ServiceAccount {
		return cloud.Client().Inserted(ctx, id, held.RequestPrefix)
	}
	// IAM's replicas learn of an account one by one, so one miss says little.
	var backoff retry.Backoff
	account, err := cloud.Live().Get(ctx, held.Kind, id)
	for misses := 1; account == nil && err == nil && misses < 3 && backoff.Wait(ctx) == nil; misses++ {
		account, err = cloud.Live().Get(ctx, held.Kind, id)
	}
	if !Signed(account, held.RequestPrefix) {
		return "", err
	}
	return cloudapi.ServerID(account), nil
}

// ConfirmCreations notes in a status what the cloud showed of unconfirmed creations when Record was called.
func (v *Records) ConfirmCreations(status *state.Status) {
	for _, p := range v.proven {
		if held := status.Resources[p.id]; held != nil && held.RequestPrefix == p.prefix {
			created(held, p.serverID)
		}
	}
}

// withCreations is ConfirmCreations for a record that others share, and so copies what it changes.
func (v *Records) withCreations(shared *state.Record) *state.Record {
	if len(v.proven) == 0 {
		return shared
	}
	record := *shared
	record.Status.Resources = maps.Clone(shared.Status.Resources)
	for _, p := range v.proven {
		record.Status.Resources[p.id] = new(*shared.Status.Resources[p.id])
	}
	v.ConfirmCreations(&record.Status)
	return &record
}

func created(held *state.Resource, serverID string) {
	held.Created, held.ServerID = true, serverID
	held.RequestPrefix, held.Unconfirmed = "", false
}

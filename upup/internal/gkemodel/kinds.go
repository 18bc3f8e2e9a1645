package gkemodel

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gketasks"
)

// kind is what the model knows of a kind of task.
type kind struct {
	new func(delta.Resource) delta.Declared
	// owner and field say, for an attachment, which field of which kind declares it.
	owner, field string
}

var taskKinds = map[string]kind{
	kinds.Cluster:           {new: task[gketasks.Cluster]},
	kinds.NodePool:          {new: task[gketasks.NodePool]},
	kinds.Network:           {new: task[gketasks.Network]},
	kinds.Subnetwork:        {new: task[gketasks.Subnetwork]},
	kinds.Router:            {new: task[gketasks.Router]},
	kinds.Firewall:          {new: task[gketasks.Firewall]},
	kinds.Address:           {new: task[gketasks.Address]},
	kinds.HTTPHealthCheck:   {new: task[gketasks.HTTPHealthCheck]},
	kinds.TargetPool:        {new: task[gketasks.TargetPool]},
	kinds.ForwardingRule:    {new: task[gketasks.ForwardingRule]},
	kinds.ServiceAccount:    {new: task[gketasks.ServiceAccount]},
	kinds.PoolHealthCheck:   {owner: kinds.TargetPool, field: "healthChecks", new: task[gketasks.PoolHealthCheck]},
	kinds.TargetPoolMembers: {owner: kinds.TargetPool, field: "nodePools", new: task[gketasks.TargetPoolMembers]},
	kinds.ProjectIAMMember:  {owner: kinds.ServiceAccount, field: "roles", new: task[gketasks.ProjectIAMMember]},
}

func task[T any, P delta.Task[T]](r delta.Resource) delta.Declared {
	e := P(new(T))
	*e.Base() = r
	return e
}

// Leftover returns the task for a resource that a record holds, or nil if its kind is not gkeup's own.
func Leftover(kind, name, id string) delta.Declared {
	if k, ok := taskKinds[kind]; ok {
		return k.new(delta.Resource{Kind: kind, Name: name, ID: id, Lifecycle: fi.LifecycleSync})
	}
	return nil
}

// Covers reports whether a flag that names a kind, in any letter case, applies
// to a task's kind. What is attached to a resource goes with it.
func Covers(named, kind string) bool {
	return strings.EqualFold(named, kind) || named != "" && strings.EqualFold(named, taskKinds[kind].owner)
}

// CheckKind returns an error unless a flag names a kind that there is.
func CheckKind(named string) error {
	names := slices.Sorted(maps.Keys(taskKinds))
	if slices.ContainsFunc(names, func(kind string) bool { return Covers(named, kind) }) {
		return nil
	}
	return fmt.Errorf("there is no kind %q; use one of %s", named, strings.Join(names, ", "))
}

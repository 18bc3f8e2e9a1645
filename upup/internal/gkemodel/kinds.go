package gkemodel

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gketasks"
)

// kind is what the model knows of a kind of task.
type kind struct {
	new func(delta.Resource) delta.Declared
	// owner and field say, for an attachment, which field of which kind declares it.
	owner, field string
}

var kinds = map[string]kind{
	schema.Cluster:           {new: task[gketasks.Cluster]},
	schema.NodePool:          {new: task[gketasks.NodePool]},
	schema.Network:           {new: task[gketasks.Network]},
	schema.Subnetwork:        {new: task[gketasks.Subnetwork]},
	schema.Router:            {new: task[gketasks.Router]},
	schema.Firewall:          {new: task[gketasks.Firewall]},
	schema.Address:           {new: task[gketasks.Address]},
	schema.HTTPHealthCheck:   {new: task[gketasks.HTTPHealthCheck]},
	schema.TargetPool:        {new: task[gketasks.TargetPool]},
	schema.ForwardingRule:    {new: task[gketasks.ForwardingRule]},
	schema.ServiceAccount:    {new: task[gketasks.ServiceAccount]},
	schema.PoolHealthCheck:   {owner: schema.TargetPool, field: "healthChecks", new: task[gketasks.PoolHealthCheck]},
	schema.TargetPoolMembers: {owner: schema.TargetPool, field: "nodePools", new: task[gketasks.TargetPoolMembers]},
	schema.ProjectIAMMember:  {owner: schema.ServiceAccount, field: "roles", new: task[gketasks.ProjectIAMMember]},
}

func task[T any, P delta.Task[T]](r delta.Resource) delta.Declared {
	e := P(new(T))
	*e.Base() = r
	return e
}

// Leftover returns the task for a resource that a record holds, or nil if its kind is not gkeup's own.
func Leftover(kind, name, id string) delta.Declared {
	if k, ok := kinds[kind]; ok {
		return k.new(delta.Resource{Kind: kind, Name: name, ID: id, Lifecycle: fi.LifecycleSync})
	}
	return nil
}

// Covers reports whether a flag that names a kind, in any letter case, applies
// to a task's kind. What is attached to a resource goes with it.
func Covers(named, kind string) bool {
	return strings.EqualFold(named, kind) || named != "" && strings.EqualFold(named, kinds[kind].owner)
}

// CheckKind returns an error unless a flag names a kind that there is.
func CheckKind(named string) error {
	names := slices.Sorted(maps.Keys(kinds))
	if slices.ContainsFunc(names, func(kind string) bool { return Covers(named, kind) }) {
		return nil
	}
	return fmt.Errorf("there is no kind %q; use one of %s", named, strings.Join(names, ", "))
}

package state

import (
	"maps"
	"slices"

	"github.com/gkeup/gkeup/pkg/tree"
)

// clone returns a record that shares nothing with r that can be modified.
func (r *Record) clone() *Record {
	c := *r
	c.Metadata.Labels = maps.Clone(r.Metadata.Labels)
	c.Spec = tree.Clone(r.Spec)
	c.Status.Conditions = slices.Clone(r.Status.Conditions)
	if r.Status.LastOperation != nil {
		c.Status.LastOperation = new(*r.Status.LastOperation)
	}
	c.Status.Resources = maps.Clone(r.Status.Resources)
	for id, held := range r.Status.Resources {
		c.Status.Resources[id] = held.clone()
	}
	return &c
}

func (r *Resource) clone() *Resource {
	c := *r
	c.After = slices.Clone(r.After)
	if r.Rebuild != nil {
		c.Rebuild = new(*r.Rebuild)
		c.Rebuild.Reading = tree.Clone(r.Rebuild.Reading)
		c.Rebuild.StandIn = slices.Clone(r.Rebuild.StandIn)
	}
	c.Claims = maps.Clone(r.Claims)
	for path, claim := range r.Claims {
		claim.Value = tree.Clone(claim.Value)
		if claim.Pending != nil {
			claim.Pending = tree.Clone(claim.Pending)
		}
		c.Claims[path] = claim
	}
	return &c
}

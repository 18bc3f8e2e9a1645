// Package target lets the public cloud and targets carry internal values, which only gkeup's own packages can take out.
package target

import (
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/reconcile"
)

// Holder is embedded in a public type. It adds no exported field or method to that.
type Holder[V any] struct{ value V }

func (h *Holder[V]) get() V      { return h.value }
func (h *Holder[V]) set(value V) { h.value = value }

type holding[V any] interface {
	get() V
	set(V)
}

// New returns a public type that holds a value.
func New[T, V any, P interface {
	*T
	holding[V]
}](value V) *T {
	public := P(new(T))
	public.set(value)
	return public
}

// Planner returns what a plan target holds.
func Planner(t holding[*reconcile.Planner]) *reconcile.Planner { return t.get() }

// Applier returns what an API target holds.
func Applier(t holding[*reconcile.Applier]) *reconcile.Applier { return t.get() }

// Exporter returns what a Terraform target holds.
func Exporter(t holding[*reconcile.Exporter]) *reconcile.Exporter { return t.get() }

// API returns what a cloud holds.
func API(cloud holding[*cloudapi.API]) *cloudapi.API { return cloud.get() }

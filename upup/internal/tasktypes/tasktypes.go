// Package tasktypes knows the Go type of each kind's task. A task's file registers it, so that no second list of kinds exists.
package tasktypes

import (
	"reflect"

	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
)

var constructors = map[string]func(delta.Resource) delta.Declared{}

// Register makes T the task of the kind that has its name. It is for init functions.
func Register[T any, P delta.Task[T]]() {
	constructors[reflect.TypeFor[T]().Name()] = func(r delta.Resource) delta.Declared {
		task := P(new(T))
		*task.Base() = r
		return task
	}
}

// New returns the task for a resource, or nil if its kind has none.
func New(r delta.Resource) delta.Declared {
	if construct := constructors[r.Kind]; construct != nil {
		return construct(r)
	}
	return nil
}

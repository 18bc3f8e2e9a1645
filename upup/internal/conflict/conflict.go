// Package conflict holds the error for someone else's change that is in a run's way.
package conflict

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/gkeup/gkeup/pkg/plan"
)

// Error stops a resource at changes that someone else made.
type Error struct{ Conflicts []plan.Conflict }

func (e *Error) Error() string {
	lines := make([]string, len(e.Conflicts))
	for i, c := range e.Conflicts {
		lines[i] = fmt.Sprintf("%s: saw %s, found %s, wanted %s", c.Path, Show(c.Saw), Show(c.Found), Show(c.Wanted))
		if c.Path == "" {
			lines[i] = fmt.Sprint(c.Found)
		}
	}
	return "conflict with someone else's change: " + strings.Join(lines, "; ")
}

// Of returns an *Error, or nil if there are no conflicts.
func Of(conflicts ...plan.Conflict) error {
	if len(conflicts) == 0 {
		return nil
	}
	return &Error{Conflicts: conflicts}
}

// Whole returns an *Error that concerns no one field. The sentence says what happened and what to do.
func Whole(format string, args ...any) error {
	return Of(plan.Conflict{Found: fmt.Sprintf(format, args...)})
}

// Show returns a value as an error message quotes it.
func Show(value any) string {
	if value == nil {
		return "unset"
	}
	text, _ := json.Marshal(value) // A tree holds nothing but JSON.
	return string(text)
}

package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Error is one problem in a manifest.
type Error struct {
	Position
	Message string
}

// Error returns the position and the message.
func (e *Error) Error() string {
	if e.File == "" {
		return e.Message
	}
	return e.Position.String() + ": " + e.Message
}

// String is Error; without it, the embedded position would speak for the whole.
func (e *Error) String() string { return e.Error() }

// Errors holds all the problems of an input, in the order of files and lines.
type Errors []*Error

// Error returns one line for each problem.
func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, problem := range e {
		lines[i] = problem.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap lets errors.As find the first problem.
func (e Errors) Unwrap() []error {
	all := make([]error, len(e))
	for i, problem := range e {
		all[i] = problem
	}
	return all
}

func (e *Errors) add(at Position, format string, args ...any) {
	if !e.full() {
		*e = append(*e, &Error{at, fmt.Sprintf(format, args...)})
	}
}

func (e Errors) full() bool { return len(e) >= maxErrors }

// err returns nil if there are no problems. One that several documents inherit is listed once.
func (e Errors) err() error {
	if len(e) == 0 {
		return nil
	}
	stopped := e.full()
	slices.SortFunc(e, func(a, b *Error) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	e = slices.CompactFunc(e, func(a, b *Error) bool { return *a == *b })
	if stopped {
		e = append(e, &Error{Message: "too many problems to go on: fix these and run again"})
	}
	return e
}

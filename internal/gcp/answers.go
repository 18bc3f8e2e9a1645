package gcp

import (
	"errors"
	"strings"
)

// answerWithOperation reads the answers of an API that has operations, which are of type W.
func answerWithOperation[W any](from func(*Operation, *W)) func(*Operation, []byte) error {
	return func(op *Operation, body []byte) error {
		var wire W
		if err := decodeObject(body, &wire); err != nil {
			return err
		}
		from(op, &wire)
		if op.Name == "" {
			return errors.New("the answer names no operation")
		}
		return nil
	}
}

// answerWithResult reads the answers of an API whose writes are done when it answers.
func answerWithResult(op *Operation, body []byte) error {
	_, op.Type, _ = strings.Cut(op.origin.Method, ".")
	op.Done = true
	return decodeObject(body, &op.Result)
}

// target returns the segments of an operation's target after "projects", or nil if its link names none.
// The link may hold the project's number, so the project comes from the call instead.
func (op *Operation) target(link string) []string {
	_, rest, _ := strings.Cut("/"+link, "/projects/")
	target := strings.Split(rest, "/")
	if len(target) <= 2 {
		return nil
	}
	target[0] = strings.Split(op.origin.Name, "/")[1]
	return target
}

func (op *Operation) fail(f fault) {
	f.operation = op.Name
	op.failure = f.toError(op.origin, op.collection)
}

package gcp

import (
	"context"

	"google.golang.org/api/googleapi"
)

// generated is what all of the generated calls have in common.
type generated[C, R any] interface {
	Context(context.Context) C
	Do(...googleapi.CallOption) (R, error)
}

// Do sends a generated call.
func Do[C generated[C, R], R any](r *Request, call C) error {
	var options []googleapi.CallOption
	for name, value := range r.Query {
		options = append(options, googleapi.QueryParameter(name, value))
	}
	_, err := call.Context(r.ctx).Do(options...)
	return err
}

// Change is Do for a write that takes a request id.
func Change[C interface {
	generated[C, R]
	RequestId(string) C
}, R any](r *Request, call C) error {
	if r.RequestID != "" {
		call = call.RequestId(r.RequestID)
	}
	return Do(r, call)
}

// Page is Do for a list that comes in pages.
func Page[C interface {
	generated[C, R]
	PageToken(string) C
}, R any](r *Request, call C) error {
	if r.pageToken != "" {
		call = call.PageToken(r.pageToken)
	}
	return Do(r, call)
}

// Filtered narrows a list by the call's filter.
func Filtered[C interface{ Filter(string) C }](r *Request, call C) C {
	if r.Filter != "" {
		return call.Filter(r.Filter)
	}
	return call
}

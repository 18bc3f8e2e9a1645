// Package gcp is the one way to Google's APIs: credentials, rate limits, retried
// reads, single writes, operations, and errors that are classified and say what
// to do. Each API has a file api_NAME.go, and the caller brings the collections.
//
// Every call goes through Google's generated client, by a table from method
// name to generated call, so verbs, URLs, parameters and errors are Google's.
// Bodies do not. The generated structs drop false, 0 and [], which are how a
// setting is cleared, and they drop fields newer than the library, in both
// directions. An update sends a live sub-object back with our changes on top,
// so a field dropped from the read would be erased by the write. Bodies
// therefore travel verbatim, as trees: an http.RoundTripper takes the request's
// body from the context and leaves the response's there, and the generated
// client only ever decodes {}.
package gcp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/api/option"
)

// Options says where the APIs are and who calls them.
type Options struct {
	// Endpoint is a root that serves /v1/projects/... and /compute/v1/... in
	// place of Google's hosts. With http://, no credentials are looked up or sent.
	Endpoint string
	// ImpersonateServiceAccount is the e-mail address of an account to act as.
	ImpersonateServiceAccount string
	// BillingProject is charged with the requests' quota.
	BillingProject string
	// Transport, if set, carries the requests, those for tokens included.
	Transport http.RoundTripper
}

// Client calls the APIs. It is safe for concurrent use.
type Client struct {
	collections map[string]*boundCollection
	backends    map[*API]*backend
	// pollGroups holds a *pollGroup for each collection of GKE operations.
	pollGroups sync.Map
	// oversized holds the *Error of each write whose answer was too large, by its writeKey.
	oversized sync.Map
}

// backend is what a Client keeps for one API.
type backend struct {
	root     string
	answered atomic.Bool // whether any request has had a response
	limiters sync.Map    // project -> *limiter
}

// New returns a client for some collections, with Application Default Credentials.
// It calls no API and fetches no token.
func New(ctx context.Context, collections []*Collection, opts Options) (*Client, error) {
	client, err := HTTPClient(ctx, opts)
	if err != nil {
		return nil, err
	}
	client.Transport = verbatim{client.Transport}

	c := &Client{collections: map[string]*boundCollection{}, backends: map[*API]*backend{}}
	for _, collection := range collections {
		if err := c.add(context.WithoutCancel(ctx), collection, client, opts.Endpoint); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// add binds a collection and, if it is the first of its API, those that support it.
func (c *Client) add(ctx context.Context, collection *Collection, client *http.Client, endpoint string) error {
	if c.collections[collection.Name()] != nil {
		return fmt.Errorf("two collections are named %s", collection.Name())
	}
	a := collection.Calls.API
	b, known := c.backends[a]
	if !known {
		if err := a.check(); err != nil {
			return err
		}
		b = &backend{root: cmp.Or(strings.TrimRight(endpoint, "/"), "https://"+a.host)}
		c.backends[a] = b
	}
	verbs := sync.OnceValues(func() (Verbs, error) {
		return collection.Calls.bind(ctx, option.WithHTTPClient(client), option.WithEndpoint(b.root+a.basePath))
	})
	c.collections[collection.Name()] = &boundCollection{Collection: collection, client: c, api: a, backend: b, verbs: verbs}
	if known || collection.Calls.support == nil {
		return nil
	}
	for _, supporting := range collection.Calls.support() {
		if err := c.add(ctx, supporting, client, endpoint); err != nil {
			return err
		}
	}
	return nil
}

// checkEndpoint validates an endpoint and reports whether it is plain HTTP.
func checkEndpoint(endpoint string) (plain bool, err error) {
	if endpoint == "" {
		return false, nil
	}
	const example = "give the root of the APIs, such as http://127.0.0.1:8080"
	u, err := url.Parse(endpoint)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return false, fmt.Errorf("endpoint %q is not an http:// or https:// URL; %s", endpoint, example)
	case u.User != nil || strings.ContainsAny(endpoint, "?#{}"):
		return false, fmt.Errorf("endpoint %q has more than a host and a path; %s", u.Redacted(), example)
	case strings.HasSuffix(strings.TrimRight(u.Path, "/"), "/v1"):
		return false, fmt.Errorf("endpoint %q ends in an API version; %s", endpoint, example)
	}
	return u.Scheme == "http", nil
}

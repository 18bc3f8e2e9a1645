// Package gcp is the one way to Google's GKE, Compute, IAM and Resource Manager
// APIs: credentials, rate limits, retried reads, single writes, operations, and
// errors that are classified and say what to do.
//
// Every call goes through Google's generated client, by one table from method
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
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/iam/v1"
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

// api is one of the services that we call.
type api struct {
	host     string
	basePath string
	// In any minute a project sends at most burst + 60*perSecond requests. Half
	// is burst, so that the reads of a plan all go out at once.
	burst     int
	perSecond float64
	build     func(context.Context, *services, ...option.ClientOption) error
}

// services holds the generated clients. A field is set by its api's build.
type services struct {
	gke      *container.ProjectsLocationsService
	compute  *compute.Service
	accounts *iam.ProjectsServiceAccountsService
	projects *cloudresourcemanager.ProjectsService
}

// GKE's quota is 3,000 requests a minute. Those of the others vary by project
// and method, so their figures are cautious ones of our own.
var (
	gkeAPI = &api{"container.googleapis.com", "/", 1500, 24, func(ctx context.Context, s *services, o ...option.ClientOption) error {
		service, err := container.NewService(ctx, o...)
		if err == nil {
			s.gke = service.Projects.Locations
		}
		return err
	}}
	computeAPI = &api{"compute.googleapis.com", "/compute/v1/", 750, 12, func(ctx context.Context, s *services, o ...option.ClientOption) (err error) {
		s.compute, err = compute.NewService(ctx, o...)
		return err
	}}
	iamAPI = &api{"iam.googleapis.com", "/", 300, 5, func(ctx context.Context, s *services, o ...option.ClientOption) error {
		service, err := iam.NewService(ctx, o...)
		if err == nil {
			s.accounts = service.Projects.ServiceAccounts
		}
		return err
	}}
	projectsAPI = &api{"cloudresourcemanager.googleapis.com", "/", 300, 5, func(ctx context.Context, s *services, o ...option.ClientOption) error {
		service, err := cloudresourcemanager.NewService(ctx, o...)
		if err == nil {
			s.projects = service.Projects
		}
		return err
	}}
)

// Client calls the APIs. It is safe for concurrent use.
type Client struct {
	services services
	backends map[*api]*backend
	// crowds holds a *crowd for each collection of GKE operations.
	crowds sync.Map
	// oversized holds the *Error of each write whose answer was too large, by its writeKey.
	oversized sync.Map
}

// backend is what a Client keeps for one API.
type backend struct {
	root     string
	build    func() error // builds the generated client, on first use
	answered atomic.Bool  // whether any request has had a response
	limiters sync.Map     // project -> *limiter
}

// New returns a client with Application Default Credentials. It calls no API
// and fetches no token.
func New(ctx context.Context, opts Options) (*Client, error) {
	client, err := HTTPClient(ctx, opts)
	if err != nil {
		return nil, err
	}
	client.Transport = verbatim{client.Transport}

	c := &Client{backends: map[*api]*backend{}}
	ctx = context.WithoutCancel(ctx)
	for _, a := range []*api{gkeAPI, computeAPI, iamAPI, projectsAPI} {
		root := "https://" + a.host
		if opts.Endpoint != "" {
			root = strings.TrimRight(opts.Endpoint, "/")
		}
		c.backends[a] = &backend{root: root, build: sync.OnceValue(func() error {
			return a.build(ctx, &c.services, option.WithHTTPClient(client), option.WithEndpoint(root+a.basePath))
		})}
	}
	return c, nil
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

package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gkeup/gkeup/pkg/tree"
)

// Read returns a resource, or nil if it does not exist. It retries passing
// failures until ctx ends. A cluster comes without its secrets.
func (c *Client) Read(ctx context.Context, call Call) (tree.Tree, error) {
	if call.Method == "projects.getIamPolicy" && call.Body == nil {
		// An older version hides conditions, and writing it back would lose them.
		call.Body = tree.Tree{"options": tree.Tree{"requestedPolicyVersion": 3.0}}
	}
	r, err := c.newRequest(call, reads)
	if err != nil {
		return nil, err
	}
	var resource tree.Tree
	err = r.fetch(ctx, &resource)
	if Classify(err) == NotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if r.collection == "clusters" {
		stripSecrets(resource)
	}
	return resource, nil
}

// List returns all pages of a collection, retrying as Read does. If complete is
// false, some zones did not answer, and an item that is absent may yet exist.
func (c *Client) List(ctx context.Context, call Call) (items []tree.Tree, complete bool, err error) {
	items, complete, err = list[tree.Tree](ctx, c, call)
	if call.Method == "clusters.list" {
		for _, cluster := range items {
			stripSecrets(cluster)
		}
	}
	return items, complete, err
}

// ListClusters is List for the clusters of all locations, by "LOCATION/NAME".
// They stay encoded, which takes a fraction of the memory, and still hold their
// secrets: read them with DecodeCluster only.
func (c *Client) ListClusters(ctx context.Context, project string) (clusters map[string]json.RawMessage, complete bool, err error) {
	call := Call{Method: "clusters.list", Name: "projects/" + project + "/locations/-/clusters"}
	items, complete, err := list[json.RawMessage](ctx, c, call)
	if err != nil {
		return nil, false, err
	}
	clusters = make(map[string]json.RawMessage, len(items))
	for _, item := range items {
		var id struct{ Name, Location, Zone string }
		if err := decodeObject(item, &id); err != nil {
			return nil, false, call.fail(Permanent, err)
		}
		clusters[cmp.Or(id.Location, id.Zone)+"/"+id.Name] = item
	}
	return clusters, complete, nil
}

// DecodeCluster returns a cluster from ListClusters as Read would.
func DecodeCluster(encoded json.RawMessage) (tree.Tree, error) {
	var cluster tree.Tree
	if err := decodeObject(encoded, &cluster); err != nil {
		return nil, fmt.Errorf("decoding a cluster: %w", err)
	}
	stripSecrets(cluster)
	return cluster, nil
}

// stripSecrets runs where a cluster enters the program, so that no plan, record
// or log can hold them.
func stripSecrets(cluster tree.Tree) {
	// The certificate is the only trace of having asked for one.
	if tree.As[string](cluster, "masterAuth", "clientCertificate") != "" {
		tree.Set(cluster, true, "masterAuth", "clientCertificateConfig", "issueClientCertificate")
	}
	for _, secret := range []string{"password", "clientKey", "clientCertificate"} {
		tree.Delete(cluster, "masterAuth", secret)
	}
}

func list[T any](ctx context.Context, c *Client, call Call) (items []T, complete bool, err error) {
	r, err := c.newRequest(call, lists)
	if err != nil {
		return nil, false, err
	}
	ctx = listing(ctx)
	complete = true
	for seen := map[string]bool{}; !seen[r.pageToken]; {
		seen[r.pageToken] = true
		var page struct {
			Items, Clusters, Operations, Accounts []T // each API has its own word
			MissingZones                          []string
			NextPageToken                         string
		}
		if err := r.fetch(ctx, &page); err != nil {
			return nil, false, err
		}
		items = append(items, slices.Concat(page.Items, page.Clusters, page.Operations, page.Accounts)...)
		complete = complete && len(page.MissingZones) == 0
		if r.pageToken = page.NextPageToken; r.pageToken == "" {
			return items, complete, nil
		}
	}
	return nil, false, r.fail(Permanent, errors.New("the server gave the same page token twice"))
}

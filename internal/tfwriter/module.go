// Package tfwriter writes resources as one Terraform root module for the
// Google provider.
//
// A field goes to the argument of the same name in snake_case unless a row of
// names.go says otherwise, and has no Terraform form if provider.txt, which is
// generated from the provider's schema, lacks that argument.
package tfwriter

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Resource is what one task contributes to a module.
type Resource struct {
	Kind, ID string
	// Settings are the declared settings, as diff.Declared returns them.
	Settings tree.Tree
	// Managed is true for the lifecycle Sync. Any other resource appears only as a plain value in references.
	Managed bool
	// Live is the resource as it was read for Options.Import, or nil if it does not exist.
	Live tree.Tree
	// Changes is what gkeup would change in Live, removals included.
	Changes []plan.Change
	// After holds the IDs of the resources that must exist first.
	After              []string
	DeletionProtection bool
}

// Options says how a module is written.
type Options struct {
	// Import adopts the resources that exist, with the live values that Terraform would otherwise reset.
	Import bool
	// SkipUnsupported makes a field with no Terraform form a warning and a comment instead of an error.
	SkipUnsupported bool
}

// Module collects resources. What it writes does not depend on their order.
type Module struct {
	options Options

	mu        sync.Mutex
	resources map[string]Resource
}

// NewModule returns an empty module.
func NewModule(o Options) *Module {
	return &Module{options: o, resources: map[string]Resource{}}
}

// Add puts a resource in the module, and is safe for concurrent use. A resource
// may be added again if it is alike, or managed only once.
func (m *Module) Add(r Resource) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	earlier := m.resources[r.ID]
	if earlier.Managed {
		if !r.Managed {
			return nil
		}
		if !tree.Equal(earlier.Settings, r.Settings) {
			return fmt.Errorf("%s %s is declared twice with different settings; Terraform can hold it only once, so declare it alike or in one place", r.Kind, r.ID)
		}
		r.After = append(earlier.After[:len(earlier.After):len(earlier.After)], r.After...)
		r.DeletionProtection = r.DeletionProtection || earlier.DeletionProtection
	}
	m.resources[r.ID] = r
	return nil
}

// Write puts the module in dir and returns the paths of its files.
func (m *Module) Write(ctx context.Context, dir string) (files, warnings []string, err error) {
	return nil, nil, errors.Join(ctx.Err(), fmt.Errorf("writing %s: %w", dir, errors.ErrUnsupported))
}

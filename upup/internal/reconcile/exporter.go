package reconcile

import "github.com/gkeup/gkeup/internal/tfwriter"

// Exporter takes a resource into a Terraform module.
type Exporter struct {
	module *tfwriter.Module
	// importing is nil unless the module adopts what exists.
	importing *Policy
}

// NewExporter returns an exporter. With a policy, tasks read the cloud and plan under it.
func NewExporter(module *tfwriter.Module, importing *Policy) *Exporter {
	return &Exporter{module: module, importing: importing}
}

// Module returns the module that is being written.
func (e *Exporter) Module() *tfwriter.Module { return e.module }

// Importing returns the policy to plan under, or nil if the cloud is not read.
func (e *Exporter) Importing() *Policy { return e.importing }

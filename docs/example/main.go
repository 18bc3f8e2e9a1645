// Command example plans and applies a manifest through gkeup's library, on a
// sandbox, together with a task of its own that keeps an inventory file.
//
// Usage: example MANIFEST DIR
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/gke"
)

// Inventory is a JSON file that says where a cluster is. Its ID is the file's path.
type Inventory struct{ delta.Resource }

// Find reads the file.
func (e *Inventory) Find(*fi.CloudupContext) (*Inventory, error) {
	data, err := os.ReadFile(e.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var live tree.Tree
	if err := json.Unmarshal(data, &live); err != nil {
		return nil, fmt.Errorf("%s: %w", e.ID, err)
	}
	return delta.Found(e, live), nil
}

// Run gives the task lifecycles, comparison and a place in the plan.
func (e *Inventory) Run(c *fi.CloudupContext) error { return delta.Run(c, e) }

// CheckChanges refuses to overwrite the file of another project's cluster.
func (*Inventory) CheckChanges(a, _, changes *Inventory) error {
	if a != nil && changes.Settings["project"] != nil {
		return fmt.Errorf("project: %s is about a cluster in %v; remove the file first", a.ID, a.Settings["project"])
	}
	return nil
}

// RenderGCE writes the file.
func (*Inventory) RenderGCE(_ *fi.CloudupContext, _ *gke.APITarget, _, e, _ *Inventory) error {
	data, err := json.Marshal(e.Settings)
	if err != nil {
		return err
	}
	return os.WriteFile(e.ID, data, 0o644)
}

// RenderTerraform refuses, so that the file is never left out in silence.
func (*Inventory) RenderTerraform(*gke.TerraformTarget, *Inventory, *Inventory, *Inventory) error {
	return errors.New("an inventory has no Terraform form")
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: example MANIFEST DIR")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, file, dir string) error {
	docs, err := manifest.Load(ctx, os.Stdin, file)
	if err != nil {
		return err
	}
	engine, err := cloudup.Open(ctx, cloudup.Options{
		Sandbox: dir, // Without this, the engine works on Google Cloud.
		Tasks: func(doc *manifest.Document, built []delta.Declared) ([]delta.Declared, error) {
			return []delta.Declared{&Inventory{delta.Resource{
				Kind: "Inventory", Name: doc.Name, ID: filepath.Join(dir, doc.Name+".json"), Lifecycle: fi.LifecycleSync,
				Settings: tree.Tree{"project": doc.Project, "location": doc.Location},
				After:    []fi.CloudupTask{built[0]}, // The cluster comes first.
			}}}, nil
		},
	})
	if err != nil {
		return err
	}
	defer engine.Close()

	p, err := engine.Plan(ctx, docs, cloudup.PlanOptions{})
	if err != nil {
		return err
	}
	if err := engine.Apply(ctx, p, cloudup.ApplyOptions{}); err != nil {
		return err
	}
	for _, cluster := range p.Clusters {
		for _, r := range cluster.Resources {
			fmt.Println(r.Kind, r.Name, r.Action, r.Result, r.Error)
		}
	}
	if p.Outcome() != plan.UpToDate {
		return errors.New("the cloud does not match the manifest")
	}
	return nil
}

package cloudup

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/dag"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
	"github.com/gkeup/gkeup/upup/pkg/fi/cloudup/delta"
)

// Tasks returns a document's tasks by KIND/NAME, as fi.NewCloudupContext takes them.
func Tasks(doc *manifest.Document) (map[string]fi.CloudupTask, error) {
	m, err := new(Engine).model(doc, nil)
	if err != nil {
		return nil, err
	}
	tasks := map[string]fi.CloudupTask{}
	for _, task := range slices.DeleteFunc(m.Tasks, gkemodel.Idle) {
		key := task.Base().String()
		if tasks[key] != nil {
			key = task.Base().Kind + "/" + task.Base().ID // One name in two regions or projects.
		}
		tasks[key] = task
	}
	return tasks, nil
}

// Graph returns the tasks of the documents and their order. It sends no request.
func Graph(docs []*manifest.Document) ([]plan.Node, error) {
	models, err := new(Engine).models(docs, nil)
	var nodes []plan.Node
	for _, m := range models {
		for _, task := range slices.DeleteFunc(m.Tasks, gkemodel.Idle) {
			base := task.Base()
			nodes = append(nodes, plan.Node{Cluster: m.Document.Name, Kind: base.Kind, Name: base.Name, ID: base.ID, After: gkemodel.After(task)})
		}
	}
	return nodes, err
}

// models builds and checks the tasks of a run.
func (e *Engine) models(docs []*manifest.Document, overrides map[string]string) ([]*gkemodel.Model, error) {
	for kind, lifecycle := range overrides {
		if err := gkemodel.CheckKind(kind); err != nil {
			return nil, fmt.Errorf("--lifecycle-overrides: %w", err)
		}
		if !fi.Lifecycles.Has(lifecycle) {
			return nil, fmt.Errorf("--lifecycle-overrides: there is no lifecycle %q; use one of %s", lifecycle, strings.Join(fi.Lifecycles.List(), ", "))
		}
	}
	models, problems := make([]*gkemodel.Model, len(docs)), make([]error, len(docs))
	for i, doc := range docs {
		models[i], problems[i] = e.model(doc, overrides)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return models, gkemodel.CheckShared(models)
}

func (e *Engine) model(doc *manifest.Document, overrides map[string]string) (*gkemodel.Model, error) {
	m, err := gkemodel.Build(doc)
	if err != nil {
		return nil, err
	}
	if e.options.Tasks != nil {
		own, err := e.options.Tasks(doc, slices.Clone(m.Tasks))
		for _, task := range own {
			err = errors.Join(err, m.Add(task))
		}
		if err != nil {
			return nil, fmt.Errorf("cluster %s: %w", doc.Name, err)
		}
	}
	for _, task := range m.Tasks {
		if lifecycle := override(overrides, task.Base().Kind); lifecycle != "" {
			task.Base().Lifecycle = lifecycle
		}
	}
	if m.Cluster.DeletionProtection && m.Cluster.Lifecycle == fi.LifecycleSync {
		m.Cluster.Settings[schema.DeletionProtection] = true // Any other manager protects it in its record only.
	}
	if err := checkOrder(m.Tasks); err != nil {
		return nil, fmt.Errorf("%s: %w", doc.Position, err)
	}
	return m, nil
}

// override returns the lifecycle that a run gives a kind, or "". The kind's own wins over its owner's.
func override(overrides map[string]string, kind string) (lifecycle fi.Lifecycle) {
	for _, named := range slices.Sorted(maps.Keys(overrides)) {
		if strings.EqualFold(named, kind) || lifecycle == "" && gkemodel.Covers(named, kind) {
			lifecycle = fi.Lifecycle(overrides[named])
		}
	}
	return lifecycle
}

func checkOrder(tasks []delta.Declared) error {
	index := make(map[fi.CloudupTask]int, len(tasks))
	for i, task := range tasks {
		index[task] = i
	}
	nodes := make([]dag.Node, len(tasks))
	for i, task := range tasks {
		nodes[i].Name = task.Base().String()
		for _, dependency := range task.GetDependencies(nil) {
			at, ok := index[dependency]
			if !ok {
				return fmt.Errorf("%s depends on %v, which is not a task of this cluster", task.Base(), dependency)
			}
			nodes[i].After = append(nodes[i].After, at)
		}
	}
	return dag.Check(nodes)
}

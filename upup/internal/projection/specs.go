package projection

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gkeup/gkeup/internal/stored"
	"github.com/gkeup/gkeup/pkg/manifest"
	"github.com/gkeup/gkeup/pkg/state"
	"github.com/gkeup/gkeup/pkg/tree"
	"github.com/gkeup/gkeup/upup/internal/claims"
	"github.com/gkeup/gkeup/upup/internal/gkemodel"
)

// This file reads the specs in the records, each once.

// storedSpec is the spec in one version of a record.
type storedSpec struct {
	version string
	digest  func() string
	parse   func() *parsedSpec
}

// parsedSpec is what a stored spec declares.
type parsedSpec struct {
	// err is set if the spec cannot be read in full. The model is then that of its outline, or nil.
	err      error
	model    *gkemodel.Model
	holdings func() map[string]*state.Resource
}

// specOf returns the spec of a stored record.
func (p *Projection) specOf(record *state.Record) *storedSpec {
	key, version, spec := record.Metadata.Key, record.Metadata.ResourceVersion, record.Spec
	if known, ok := p.latestSpecs.Load(key); ok && known.(*storedSpec).version == version {
		return known.(*storedSpec)
	}
	s := &storedSpec{version: version, digest: sync.OnceValue(func() string { return stored.Digest(spec) })}
	s.parse = func() *parsedSpec {
		// Most versions of a record differ in their status alone.
		parse, _ := p.parsed.LoadOrStore([2]string{key.Cluster, s.digest()}, sync.OnceValue(func() *parsedSpec { return parseSpec(key, spec) }))
		return parse.(func() *parsedSpec)()
	}
	p.latestSpecs.Store(key, s)
	return s
}

func parseSpec(key state.Key, spec tree.Tree) *parsedSpec {
	m, err := build(key, spec)
	if err != nil {
		if first, ok := errors.AsType[*manifest.Error](err); ok {
			err = first
		}
		err = fmt.Errorf("%w; if a newer gkeup stored that spec, upgrade gkeup", err)
		m, _ = build(key, stored.Outline(spec)) // The first error says more.
	}
	return &parsedSpec{err: err, model: m, holdings: sync.OnceValue(func() map[string]*state.Resource { return holdings(m) })}
}

func build(key state.Key, spec tree.Tree) (*gkemodel.Model, error) {
	doc, err := stored.Document("the spec of manager "+claims.ManagerOf(key.Manager, key.Cluster), key.Cluster, nil, spec)
	if err != nil {
		return nil, err
	}
	return gkemodel.Build(doc)
}

// overtaken reports whether someone has stored a spec in one of the run's records since the run did.
func (p *Projection) overtaken(record *state.Record) bool {
	left, applying := p.specs[record.Metadata.Key]
	return applying && record.Spec != nil && p.specOf(record).digest() != left
}

// specCounts reports whether a record has a spec that is not replaced by one of the run's manifests.
func (p *Projection) specCounts(record *state.Record) bool {
	_, inRun := p.models[record.Metadata.Key]
	return record.Spec != nil && (!inRun || p.overtaken(record))
}

// CheckSpec implements claims.Run.
func (p *Projection) CheckSpec(record *state.Record) error {
	if !p.specCounts(record) {
		return nil
	}
	return p.specOf(record).parse().err
}

// Later implements claims.Run.
func (p *Projection) Later(record *state.Record) (map[string]*state.Resource, error) {
	if !p.overtaken(record) {
		return nil, nil
	}
	spec := p.specOf(record).parse()
	if spec.err != nil {
		return nil, spec.err
	}
	return spec.holdings(), nil
}

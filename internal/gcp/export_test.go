package gcp

import (
	"encoding/json"

	"github.com/gkeup/gkeup/pkg/tree"
)

// Package kinds imports this one, so TestMain brings what the tests need of it.
var (
	AllCollections []*Collection
	DecodeCluster  func(json.RawMessage) (tree.Tree, error)
)

package gcp_test

import (
	"testing"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/kinds"
)

func TestMain(m *testing.M) {
	gcp.AllCollections, gcp.DecodeCluster = kinds.Collections(), kinds.DecodeCluster
	m.Run()
}

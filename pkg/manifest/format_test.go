package manifest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// A field that the API renames would otherwise lose its suggestion unnoticed.
func TestEverySuggestionNamesAField(t *testing.T) {
	for name, paths := range terraformNames {
		for _, path := range paths {
			found := false
			walkFields(format().root, "", func(at string, _ *schema.Field) {
				found = found || strings.HasSuffix(at, "."+path)
			})
			if !found {
				t.Errorf("%s: no field ends in %s", name, path)
			}
		}
	}
}

func TestJSONSchema(t *testing.T) {
	var root tree.Tree
	if err := json.Unmarshal(JSONSchema(), &root); err != nil {
		t.Fatal(err)
	}
	spec := tree.As[tree.Tree](root, "properties", "spec", "properties")
	cluster, pool := tree.As[tree.Tree](spec, "cluster"), tree.As[tree.Tree](spec, "nodePools", "items")
	for _, c := range []struct{ got, want any }{
		{tree.Get(pool, "properties", "nodeCount", "type"), []any{"integer", "null"}},
		{pool["required"], []any{"name"}},
		{cluster["additionalProperties"], false},
		{tree.Get(cluster, "properties", "status"), nil},
		{tree.Get(cluster, "properties", "nodePools"), nil},
		{tree.Get(cluster, "properties", "masterAuth", "properties", "password"), nil},
		{tree.Get(root, "properties", "kind", "enum"), []any{"Cluster", "ClusterDefaults", nil}},
	} {
		if !tree.Equal(c.got, c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}

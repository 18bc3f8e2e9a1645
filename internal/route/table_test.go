package route

import (
	"reflect"
	"strings"
	"testing"

	"google.golang.org/api/container/v1"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

func TestEveryFieldHasAClass(t *testing.T) {
	for _, kind := range Kinds() {
		fields, err := Fields(kind)
		if err != nil || len(fields) == 0 {
			t.Fatalf("%s has %d fields: %v", kind, len(fields), err)
		}
		for _, field := range fields {
			if field.Class == "" {
				t.Errorf("%s: %s has no class; give it a row, with a call or as create-only", kind, field.Path)
			}
		}
	}
}

func TestEveryRowNamesAWritableField(t *testing.T) {
	for _, kind := range Kinds() {
		table, _ := tableOf(kind)
		for text, r := range table.rows {
			path, err := tree.ParsePath(text)
			if field := schema.Of(kind).At(path); err != nil || field == nil {
				t.Errorf("%s has no field %s", kind, text)
			} else if field.OutputOnly && r.call == nil {
				t.Errorf("%s: %s is output-only, not create-only", kind, text)
			}
		}
	}
}

// typeAt returns the Go type at a dotted JSON path in one of Google's structs, or nil.
func typeAt(t reflect.Type, path string) reflect.Type {
next:
	for _, name := range keys(path) {
		for i := range t.NumField() {
			if tag, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); tag == name {
				if t = t.Field(i).Type; t.Kind() == reflect.Pointer {
					t = t.Elem()
				}
				continue next
			}
		}
		return nil
	}
	return t
}

// The regular rule matches by name alone, so this catches a new request field that has another shape.
func TestRequestFieldsHaveTheTypesOfTheirSources(t *testing.T) {
	requests := map[string]any{
		"clusters.update":               container.UpdateClusterRequest{},
		"clusters.setResourceLabels":    container.SetLabelsRequest{},
		"clusters.setMaintenancePolicy": container.SetMaintenancePolicyRequest{},
		"clusters.setLegacyAbac":        container.SetLegacyAbacRequest{},
		"clusters.setMasterAuth":        container.SetMasterAuthRequest{},
		"clusters.setNetworkPolicy":     container.SetNetworkPolicyRequest{},
		"nodePools.update":              container.UpdateNodePoolRequest{},
		"nodePools.setManagement":       container.SetNodePoolManagementRequest{},
		"nodePools.setSize":             container.SetNodePoolSizeRequest{},
	}
	reshaped := map[string]reflect.Type{
		clusterVersion: reflect.TypeFor[string](), "nodeCount": reflect.TypeFor[int64](), "config.nodeImageConfig": reflect.TypeFor[string](),
		schema.DeletionProtection: reflect.TypeFor[map[string]string](),
	}
	for kind, resource := range map[string]any{schema.Cluster: container.Cluster{}, schema.NodePool: container.NodePool{}} {
		table, _ := tableOf(kind)
		for _, r := range table.rows {
			if r.call == nil {
				continue
			}
			request := reflect.TypeOf(requests[r.call.method])
			if r.call.envelope != "" {
				request = typeAt(request, r.call.envelope)
			}
			want := reshaped[r.path]
			if want == nil {
				want = typeAt(reflect.TypeOf(resource), r.path)
			}
			if got := typeAt(request, r.field); got == nil || got != want {
				t.Errorf("%s: %s is a %v, but %s of %s is a %v", kind, r.path, want, r.field, r.call.method, got)
			}
			if r.call.guard != "" && typeAt(request, r.call.guard) == nil {
				t.Errorf("%s takes no %s", r.call.method, r.call.guard)
			}
		}
	}
}

func TestExplain(t *testing.T) {
	const pools = gkeReference + "projects.locations.clusters.nodePools"
	for _, want := range []Explanation{
		{Path: `config.labels["a.b/c"]`, Class: Updatable, Method: "nodePools.update", Field: "labels.labels", Guard: "etag", Effect: plan.InPlace, Link: pools},
		{Path: "autoscaling.enabled", Class: Updatable, Method: "clusters.update", Field: "update.desiredNodePoolAutoscaling", Guard: "etag", Effect: plan.InPlace, Link: pools},
		{Path: "config.gvnic", Class: Updatable, Method: "nodePools.update", Field: "gvnic", Guard: "etag", Effect: plan.RecreatesNodes, Link: pools},
		{Path: "config.spot", Class: Fixed, Link: pools},
		{Path: "config.bootDisk.sizeGb", Class: Twin, Note: "Another spelling of config.diskSizeGb.", Link: pools},
		{Path: "networkConfig.podIpv4RangeUtilization", Class: OutputOnly, Link: pools},
		{Path: "config", Class: Mixed, Link: pools},
	} {
		path, _ := tree.ParsePath(want.Path)
		if got, err := Explain(schema.NodePool, path); err != nil || got != want {
			t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
		}
	}
	if _, err := Explain(schema.NodePool, tree.Path{{Key: "nothing"}}); err == nil {
		t.Error("an unknown field was explained")
	}
}

package kinds

import (
	"google.golang.org/api/compute/v1"

	"github.com/gkeup/gkeup/internal/export"
	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/route"
	"github.com/gkeup/gkeup/internal/textrule"
	"github.com/gkeup/gkeup/internal/tfwriter"
)

// HTTPHealthCheck is the kind of a legacy HTTP health check, which is what a target pool takes.
const HTTPHealthCheck = "HTTPHealthCheck"

func httpHealthCheckKind() *Kind {
	return &Kind{
		Name: HTTPHealthCheck, Noun: "health check",
		Key: "httpHealthChecks", NameRule: textrule.ComputeName, Scope: Global,
		Collections: []*gcp.Collection{httpHealthCheckCalls()},
		ReadInBulk:  true,
		Lifetime:    computeLifetime(Lifetime{}),
		Message:     "HttpHealthCheck",
		irregular:   []fieldRow{{"requestPath", zeroIsUnset}},
		values: []fieldRow{
			{"port", valid(textrule.Between(0, 65535))},
		},
		Routes: &route.Table{Rows: healthCheckRows, Creation: insertedBy("httpHealthChecks.insert"), Deletion: "httpHealthChecks.delete"},
		defaults: export.Defaults{
			"port": usually(80.0), "requestPath": usually("/"),
			"checkIntervalSec": usually(5.0), "timeoutSec": usually(5.0),
			"healthyThreshold": usually(2.0), "unhealthyThreshold": usually(2.0),
		},
		Terraform: &tfwriter.Form{
			Order: 100,
			Types: []string{"google_compute_http_health_check"},
		},
	}
}

func httpHealthCheckCalls() *gcp.Collection {
	return &gcp.Collection{
		Resource: "httpHealthChecks",
		Form:     "projects/PROJECT/global/httpHealthChecks/NAME",
		Calls: gcp.Compute.Calls(func(s *compute.Service) gcp.Verbs {
			api := s.HttpHealthChecks
			return gcp.Verbs{
				"get":    func(r *gcp.Request) error { return gcp.Do(r, api.Get(r.Project, r.Last)) },
				"list":   func(r *gcp.Request) error { return gcp.Page(r, api.List(r.Project)) },
				"insert": func(r *gcp.Request) error { return gcp.Change(r, api.Insert(r.Project, nil)) },
				"delete": func(r *gcp.Request) error { return gcp.Change(r, api.Delete(r.Project, r.Last)) },
				"patch":  func(r *gcp.Request) error { return gcp.Change(r, api.Patch(r.Project, r.Last, nil)) },
			}
		}),
		Permissions: map[string]string{
			"get":    "compute.httpHealthChecks.get",
			"list":   "compute.httpHealthChecks.list",
			"insert": "compute.httpHealthChecks.create",
			"delete": "compute.httpHealthChecks.delete",
			"patch":  "compute.httpHealthChecks.update",
		},
	}
}

func healthCheckRows() []route.Row {
	return append(fixed("", "name"), each(route.Row{Method: patch("httpHealthChecks", ""), Group: "patch"},
		"checkIntervalSec description healthyThreshold host port requestPath timeoutSec unhealthyThreshold")...)
}

package sandbox

import (
	"net/http"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/sandbox/internal/compute"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/doc"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/gke"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/iam"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/place"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/pubsub"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/rest"
)

type api int

const (
	gkeAPI api = iota
	computeAPI
	accountsAPI
	projectAPI
	pubsubAPI
	controlAPI
)

// serve answers a call. Each service undoes the writes of a call that it refuses.
func (a api) serve(c *rest.Call) (rest.Reply, error) {
	return [...]func(*rest.Call) (rest.Reply, error){
		gkeAPI: gke.Serve, computeAPI: compute.Serve, accountsAPI: iam.ServeAccounts, projectAPI: iam.ServeProject,
		pubsubAPI: pubsub.Serve, controlAPI: gke.Control,
	}[a](c)
}

var isProject = rest.Pattern(`[-a-z0-9.:]+`)

// route splits a request's URL and picks its API. GKE, IAM, Resource Manager and Pub/Sub
// have a host each at Google, and share /v1 here.
func route(r *http.Request) (*rest.Call, api, error) {
	if r.Method == http.MethodConnect || strings.HasPrefix(r.URL.Path, "/computeMetadata") {
		// Terraform and gcloud ask for these on the side, and retry most other errors.
		return nil, 0, rest.Denied.Errorf("The sandbox is neither a proxy nor a metadata server.")
	}
	root, path, _ := strings.Cut(r.URL.Path, "/v1/projects/")
	c := &rest.Call{Method: r.Method, Query: r.URL.Query()}
	if i := strings.LastIndexByte(path, ':'); i > strings.LastIndexByte(path, '/') {
		path, c.Verb = path[:i], path[i+1:]
	}
	segments := strings.Split(path, "/")
	c.Project, c.Path = segments[0], segments[1:]
	switch {
	case slices.Contains(segments, "") || !slices.Contains([]string{"", "/compute", "/sandbox"}, root):
		return nil, 0, rest.NotImplemented.Errorf("The sandbox serves /v1/projects, /compute/v1/projects and /sandbox/v1/projects, not %q.", r.URL.Path)
	case !isProject(c.Project):
		return nil, 0, rest.Invalid.Errorf("%q is not a valid project ID.", c.Project)
	case root == "/compute":
		return c, computeAPI, nil
	case root == "/sandbox":
		return c, controlAPI, nil
	case len(c.Path) == 0:
		return c, projectAPI, nil
	case c.Path[0] == "serviceAccounts":
		return c, accountsAPI, nil
	case c.Path[0] == "topics":
		return c, pubsubAPI, nil
	}
	return c, gkeAPI, nil
}

// projects maps numbers back to IDs, for clients that follow an operation's links.
const projects = "projects"

func rememberProject(c *rest.Call) {
	if number := place.ProjectNumber(c.Project); c.Raw(projects, number) == nil {
		c.Put(projects, number, doc.Object{"id": c.Project})
	}
}

func resolveProject(c *rest.Call) {
	if id := c.Get(projects, c.Project).String("id"); id != "" {
		c.Project = id
	}
}

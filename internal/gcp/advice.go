package gcp

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

const foreignFix = "it did not come from a Google API: check --endpoint and the proxy settings"

var (
	permissionInText = regexp.MustCompile(`\b(?:container|compute|iam|resourcemanager|serviceusage)\.[a-z][A-Za-z]+\.[a-z][A-Za-z]+\b`)
	serviceInText    = regexp.MustCompile(`/apis/api/([a-z]+\.googleapis\.com)`)
	projectInText    = regexp.MustCompile(`has not been used in project (\S+)`)
)

// advise adds to e what its reader can do.
func (f fault) advise(e *Error, a *api) {
	switch {
	case f.foreign && e.Class == Permanent:
		e.fix = foreignFix
	case f.Code == http.StatusUnauthorized:
		e.Message, e.fix = "the credentials were refused", loginFix
	case e.Class != Forbidden:
	case f.says("requires a quota project"):
		e.Message, e.fix = "the API needs a quota project", "name one with --billing-project"
	case f.is("serviceDisabled", "accessNotConfigured") || f.says("has not been used in project"):
		e.disabled = true
		// The project that pays for the call need not be the resource's.
		service := cmp.Or(f.metadata["service"], submatch(serviceInText, f.Message), a.host)
		project := cmp.Or(strings.TrimPrefix(f.metadata["consumer"], "projects/"), submatch(projectInText, f.Message), strings.Split(e.Name, "/")[1])
		if segmentForm.MatchString(service) && projectForm.MatchString(project) {
			e.Message = fmt.Sprintf("%s is disabled in project %s", service, project)
			e.fix = fmt.Sprintf("run `gcloud services enable %s --project %s`", service, project)
		}
	case f.is("billingDisabled", "accessTokenScopeInsufficient", "securityPolicyViolated", "vpcServiceControls"):
		// The server's text says what is wrong, and it is not a role.
	default:
		permission := f.permission()
		if permission == "" && f.operation == "" {
			permission = permissionFor(e.Method, e.Name)
		}
		if permission != "" {
			e.fix = fmt.Sprintf("this needs the permission %s, which is in %s", permission, roleWith(permission))
		}
	}
}

func submatch(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// permission returns the permission that the server named, if it named one.
func (f fault) permission() string {
	for _, found := range permissionInText.FindAllString(f.metadata["permission"]+" "+f.Message, -1) {
		if !strings.HasSuffix(found, ".com") { // a host, or an account's domain
			return found
		}
	}
	if f.says("iam.serviceaccountuser") { // GKE names the role instead
		return "iam.serviceAccounts.actAs"
	}
	return ""
}

// permissionFor returns the permission that a method needs on its own resource.
func permissionFor(method, name string) string {
	kind, verb, _ := strings.Cut(method, ".")
	switch verb {
	case "insert":
		verb = "create"
	case "patch", "setBackup", "setTargetPools":
		verb = "update"
	case "wait":
		verb = "get"
	}
	switch collections[kind].api {
	case gkeAPI:
		switch {
		case kind == "operations":
		case kind == "locations":
			kind, verb = "clusters", "list"
		case verb == "get":
			kind = "clusters"
		case kind == "nodePools" || strings.HasPrefix(verb, "set"):
			kind, verb = "clusters", "update"
		}
		return "container." + kind + "." + verb
	case iamAPI:
		return "iam." + kind + "." + verb
	case projectsAPI:
		return "resourcemanager." + kind + "." + verb
	}
	if kind == "addresses" && strings.Contains(name, "/global/addresses") {
		kind = "globalAddresses"
	}
	return "compute." + kind + "." + verb
}

// roles lists predefined roles by the permissions that they hold, narrow ones first.
var roles = []struct{ prefix, suffix, role string }{
	{"container.clusters.", ".get", "container.clusterViewer"},
	{"container.clusters.", ".list", "container.clusterViewer"},
	{"container.", "", "container.clusterAdmin"},
	{"compute.", ".get", "compute.viewer"},
	{"compute.", ".list", "compute.viewer"},
	{"compute.subnetworks.", ".use", "compute.networkUser"},
	{"compute.firewalls.", "", "compute.securityAdmin"},
	{"compute.instance", "", "compute.instanceAdmin.v1"},
	{"compute.", "", "compute.networkAdmin"},
	{"iam.", ".actAs", "iam.serviceAccountUser"},
	{"iam.", ".get", "iam.serviceAccountViewer"},
	{"iam.", ".list", "iam.serviceAccountViewer"},
	{"iam.", "", "iam.serviceAccountAdmin"},
	{"serviceusage.", "", "serviceusage.serviceUsageConsumer"},
}

func roleWith(permission string) string {
	for _, r := range roles {
		if strings.HasPrefix(permission, r.prefix) && strings.HasSuffix(permission, r.suffix) {
			return "roles/" + r.role
		}
	}
	return "roles/resourcemanager.projectIamAdmin"
}

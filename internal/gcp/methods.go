package gcp

import (
	"context"

	"google.golang.org/api/googleapi"
)

// collection is a kind of resource and the methods on it.
type collection struct {
	api *api
	// form is a resource's path, with a word in capitals for each variable segment.
	form  string
	verbs verbs
}

// verbs maps a verb to its generated call. Each is given a nil body, which the
// verbatim transport replaces.
type verbs map[string]func(r *request) error

// collections is the table of methods, under the discovery documents' names.
var collections = map[string]collection{
	"locations": {gkeAPI, "projects/PROJECT/locations/LOCATION", verbs{
		"getServerConfig": func(r *request) error { return do(r, r.gke.GetServerConfig(r.Name)) },
	}},
	"clusters": {gkeAPI, "projects/PROJECT/locations/LOCATION/clusters/NAME", verbs{
		"get":                  func(r *request) error { return do(r, r.gke.Clusters.Get(r.Name)) },
		"list":                 func(r *request) error { return do(r, r.gke.Clusters.List(r.parent)) },
		"create":               func(r *request) error { return do(r, r.gke.Clusters.Create(r.parent, nil)) },
		"delete":               func(r *request) error { return do(r, r.gke.Clusters.Delete(r.Name)) },
		"update":               func(r *request) error { return do(r, r.gke.Clusters.Update(r.Name, nil)) },
		"setResourceLabels":    func(r *request) error { return do(r, r.gke.Clusters.SetResourceLabels(r.Name, nil)) },
		"setMaintenancePolicy": func(r *request) error { return do(r, r.gke.Clusters.SetMaintenancePolicy(r.Name, nil)) },
		"setLegacyAbac":        func(r *request) error { return do(r, r.gke.Clusters.SetLegacyAbac(r.Name, nil)) },
		"setNetworkPolicy":     func(r *request) error { return do(r, r.gke.Clusters.SetNetworkPolicy(r.Name, nil)) },
		"setMasterAuth":        func(r *request) error { return do(r, r.gke.Clusters.SetMasterAuth(r.Name, nil)) },
	}},
	"nodePools": {gkeAPI, "projects/PROJECT/locations/LOCATION/clusters/CLUSTER/nodePools/NAME", verbs{
		"get":            func(r *request) error { return do(r, r.gke.Clusters.NodePools.Get(r.Name)) },
		"create":         func(r *request) error { return do(r, r.gke.Clusters.NodePools.Create(r.parent, nil)) },
		"delete":         func(r *request) error { return do(r, r.gke.Clusters.NodePools.Delete(r.Name)) },
		"update":         func(r *request) error { return do(r, r.gke.Clusters.NodePools.Update(r.Name, nil)) },
		"setSize":        func(r *request) error { return do(r, r.gke.Clusters.NodePools.SetSize(r.Name, nil)) },
		"setManagement":  func(r *request) error { return do(r, r.gke.Clusters.NodePools.SetManagement(r.Name, nil)) },
		"setAutoscaling": func(r *request) error { return do(r, r.gke.Clusters.NodePools.SetAutoscaling(r.Name, nil)) },
	}},
	"operations": {gkeAPI, "projects/PROJECT/locations/LOCATION/operations/NAME", verbs{
		"get":  func(r *request) error { return do(r, r.gke.Operations.Get(r.Name)) },
		"list": func(r *request) error { return do(r, r.gke.Operations.List(r.parent)) },
	}},

	"networks": {computeAPI, "projects/PROJECT/global/networks/NAME", verbs{
		"get":                func(r *request) error { return do(r, r.compute.Networks.Get(r.project, r.last)) },
		"list":               func(r *request) error { return page(r, r.compute.Networks.List(r.project)) },
		"insert":             func(r *request) error { return change(r, r.compute.Networks.Insert(r.project, nil)) },
		"delete":             func(r *request) error { return change(r, r.compute.Networks.Delete(r.project, r.last)) },
		"patch":              func(r *request) error { return change(r, r.compute.Networks.Patch(r.project, r.last, nil)) },
		"switchToCustomMode": func(r *request) error { return change(r, r.compute.Networks.SwitchToCustomMode(r.project, r.last)) },
	}},
	"subnetworks": {computeAPI, "projects/PROJECT/regions/REGION/subnetworks/NAME", verbs{
		"get":    func(r *request) error { return do(r, r.compute.Subnetworks.Get(r.project, r.place, r.last)) },
		"list":   func(r *request) error { return page(r, r.compute.Subnetworks.List(r.project, r.place)) },
		"insert": func(r *request) error { return change(r, r.compute.Subnetworks.Insert(r.project, r.place, nil)) },
		"delete": func(r *request) error { return change(r, r.compute.Subnetworks.Delete(r.project, r.place, r.last)) },
		"patch":  func(r *request) error { return change(r, r.compute.Subnetworks.Patch(r.project, r.place, r.last, nil)) },
		"expandIpCidrRange": func(r *request) error {
			return change(r, r.compute.Subnetworks.ExpandIpCidrRange(r.project, r.place, r.last, nil))
		},
		"setPrivateIpGoogleAccess": func(r *request) error {
			return change(r, r.compute.Subnetworks.SetPrivateIpGoogleAccess(r.project, r.place, r.last, nil))
		},
	}},
	"routers": {computeAPI, "projects/PROJECT/regions/REGION/routers/NAME", verbs{
		"get":    func(r *request) error { return do(r, r.compute.Routers.Get(r.project, r.place, r.last)) },
		"list":   func(r *request) error { return page(r, r.compute.Routers.List(r.project, r.place)) },
		"insert": func(r *request) error { return change(r, r.compute.Routers.Insert(r.project, r.place, nil)) },
		"delete": func(r *request) error { return change(r, r.compute.Routers.Delete(r.project, r.place, r.last)) },
		"patch":  func(r *request) error { return change(r, r.compute.Routers.Patch(r.project, r.place, r.last, nil)) },
		"update": func(r *request) error { return change(r, r.compute.Routers.Update(r.project, r.place, r.last, nil)) },
	}},
	"firewalls": {computeAPI, "projects/PROJECT/global/firewalls/NAME", verbs{
		"get":    func(r *request) error { return do(r, r.compute.Firewalls.Get(r.project, r.last)) },
		"list":   func(r *request) error { return page(r, r.compute.Firewalls.List(r.project)) },
		"insert": func(r *request) error { return change(r, r.compute.Firewalls.Insert(r.project, nil)) },
		"delete": func(r *request) error { return change(r, r.compute.Firewalls.Delete(r.project, r.last)) },
		"patch":  func(r *request) error { return change(r, r.compute.Firewalls.Patch(r.project, r.last, nil)) },
		"update": func(r *request) error { return change(r, r.compute.Firewalls.Update(r.project, r.last, nil)) },
	}},
	"addresses": {computeAPI, "projects/PROJECT/regions/REGION/addresses/NAME", verbs{
		"get":    func(r *request) error { return do(r, r.compute.Addresses.Get(r.project, r.place, r.last)) },
		"list":   func(r *request) error { return page(r, r.compute.Addresses.List(r.project, r.place)) },
		"insert": func(r *request) error { return change(r, r.compute.Addresses.Insert(r.project, r.place, nil)) },
		"delete": func(r *request) error { return change(r, r.compute.Addresses.Delete(r.project, r.place, r.last)) },
		"setLabels": func(r *request) error {
			return change(r, r.compute.Addresses.SetLabels(r.project, r.place, r.last, nil))
		},
	}},
	"globalAddresses": {computeAPI, "projects/PROJECT/global/addresses/NAME", verbs{
		"get":       func(r *request) error { return do(r, r.compute.GlobalAddresses.Get(r.project, r.last)) },
		"list":      func(r *request) error { return page(r, r.compute.GlobalAddresses.List(r.project)) },
		"insert":    func(r *request) error { return change(r, r.compute.GlobalAddresses.Insert(r.project, nil)) },
		"delete":    func(r *request) error { return change(r, r.compute.GlobalAddresses.Delete(r.project, r.last)) },
		"setLabels": func(r *request) error { return do(r, r.compute.GlobalAddresses.SetLabels(r.project, r.last, nil)) },
	}},
	"httpHealthChecks": {computeAPI, "projects/PROJECT/global/httpHealthChecks/NAME", verbs{
		"get":    func(r *request) error { return do(r, r.compute.HttpHealthChecks.Get(r.project, r.last)) },
		"list":   func(r *request) error { return page(r, r.compute.HttpHealthChecks.List(r.project)) },
		"insert": func(r *request) error { return change(r, r.compute.HttpHealthChecks.Insert(r.project, nil)) },
		"delete": func(r *request) error { return change(r, r.compute.HttpHealthChecks.Delete(r.project, r.last)) },
		"patch":  func(r *request) error { return change(r, r.compute.HttpHealthChecks.Patch(r.project, r.last, nil)) },
		"update": func(r *request) error { return change(r, r.compute.HttpHealthChecks.Update(r.project, r.last, nil)) },
	}},
	"targetPools": {computeAPI, "projects/PROJECT/regions/REGION/targetPools/NAME", verbs{
		"get":    func(r *request) error { return do(r, r.compute.TargetPools.Get(r.project, r.place, r.last)) },
		"list":   func(r *request) error { return page(r, r.compute.TargetPools.List(r.project, r.place)) },
		"insert": func(r *request) error { return change(r, r.compute.TargetPools.Insert(r.project, r.place, nil)) },
		"delete": func(r *request) error { return change(r, r.compute.TargetPools.Delete(r.project, r.place, r.last)) },
		"addHealthCheck": func(r *request) error {
			return change(r, r.compute.TargetPools.AddHealthCheck(r.project, r.place, r.last, nil))
		},
		"removeHealthCheck": func(r *request) error {
			return change(r, r.compute.TargetPools.RemoveHealthCheck(r.project, r.place, r.last, nil))
		},
		"addInstance": func(r *request) error {
			return change(r, r.compute.TargetPools.AddInstance(r.project, r.place, r.last, nil))
		},
		"removeInstance": func(r *request) error {
			return change(r, r.compute.TargetPools.RemoveInstance(r.project, r.place, r.last, nil))
		},
		"setBackup": func(r *request) error {
			return change(r, r.compute.TargetPools.SetBackup(r.project, r.place, r.last, nil))
		},
		"setSecurityPolicy": func(r *request) error {
			return change(r, r.compute.TargetPools.SetSecurityPolicy(r.project, r.place, r.last, nil))
		},
	}},
	"forwardingRules": {computeAPI, "projects/PROJECT/regions/REGION/forwardingRules/NAME", verbs{
		"get":    func(r *request) error { return do(r, r.compute.ForwardingRules.Get(r.project, r.place, r.last)) },
		"list":   func(r *request) error { return page(r, r.compute.ForwardingRules.List(r.project, r.place)) },
		"insert": func(r *request) error { return change(r, r.compute.ForwardingRules.Insert(r.project, r.place, nil)) },
		"delete": func(r *request) error { return change(r, r.compute.ForwardingRules.Delete(r.project, r.place, r.last)) },
		"patch": func(r *request) error {
			return change(r, r.compute.ForwardingRules.Patch(r.project, r.place, r.last, nil))
		},
		"setTarget": func(r *request) error {
			return change(r, r.compute.ForwardingRules.SetTarget(r.project, r.place, r.last, nil))
		},
		"setLabels": func(r *request) error {
			return change(r, r.compute.ForwardingRules.SetLabels(r.project, r.place, r.last, nil))
		},
	}},
	"instanceGroupManagers": {computeAPI, "projects/PROJECT/zones/ZONE/instanceGroupManagers/NAME", verbs{
		"get":  func(r *request) error { return do(r, r.compute.InstanceGroupManagers.Get(r.project, r.place, r.last)) },
		"list": func(r *request) error { return page(r, r.compute.InstanceGroupManagers.List(r.project, r.place)) },
		"setTargetPools": func(r *request) error {
			return change(r, r.compute.InstanceGroupManagers.SetTargetPools(r.project, r.place, r.last, nil))
		},
	}},
	"globalOperations": {computeAPI, "projects/PROJECT/global/operations/NAME", verbs{
		"wait": func(r *request) error { return do(r, r.compute.GlobalOperations.Wait(r.project, r.last)) },
		"list": func(r *request) error { return page(r, filtered(r, r.compute.GlobalOperations.List(r.project))) },
	}},
	"regionOperations": {computeAPI, "projects/PROJECT/regions/REGION/operations/NAME", verbs{
		"wait": func(r *request) error { return do(r, r.compute.RegionOperations.Wait(r.project, r.place, r.last)) },
		"list": func(r *request) error {
			return page(r, filtered(r, r.compute.RegionOperations.List(r.project, r.place)))
		},
	}},
	"zoneOperations": {computeAPI, "projects/PROJECT/zones/ZONE/operations/NAME", verbs{
		"wait": func(r *request) error { return do(r, r.compute.ZoneOperations.Wait(r.project, r.place, r.last)) },
	}},

	"serviceAccounts": {iamAPI, "projects/PROJECT/serviceAccounts/EMAIL", verbs{
		"get":     func(r *request) error { return do(r, r.accounts.Get(r.Name)) },
		"list":    func(r *request) error { return page(r, r.accounts.List(r.parent).PageSize(100)) },
		"create":  func(r *request) error { return do(r, r.accounts.Create(r.parent, nil)) },
		"delete":  func(r *request) error { return do(r, r.accounts.Delete(r.Name)) },
		"patch":   func(r *request) error { return do(r, r.accounts.Patch(r.Name, nil)) },
		"enable":  func(r *request) error { return do(r, r.accounts.Enable(r.Name, nil)) },
		"disable": func(r *request) error { return do(r, r.accounts.Disable(r.Name, nil)) },
	}},
	"projects": {projectsAPI, "projects/PROJECT", verbs{
		"getIamPolicy": func(r *request) error { return do(r, r.projects.GetIamPolicy(r.project, nil)) },
		"setIamPolicy": func(r *request) error { return do(r, r.projects.SetIamPolicy(r.project, nil)) },
	}},
}

// generated is what all of the generated calls have in common.
type generated[C, R any] interface {
	Context(context.Context) C
	Do(...googleapi.CallOption) (R, error)
}

func do[C generated[C, R], R any](r *request, call C) error {
	var options []googleapi.CallOption
	for name, value := range r.Query {
		options = append(options, googleapi.QueryParameter(name, value))
	}
	_, err := call.Context(r.ctx).Do(options...)
	return err
}

// change is do for a write that takes a request id.
func change[C interface {
	generated[C, R]
	RequestId(string) C
}, R any](r *request, call C) error {
	if r.RequestID != "" {
		call = call.RequestId(r.RequestID)
	}
	return do(r, call)
}

// page is do for a list that comes in pages.
func page[C interface {
	generated[C, R]
	PageToken(string) C
}, R any](r *request, call C) error {
	if r.pageToken != "" {
		call = call.PageToken(r.pageToken)
	}
	return do(r, call)
}

// filtered narrows a list by the call's filter.
func filtered[C interface{ Filter(string) C }](r *request, call C) C {
	if r.filter != "" {
		return call.Filter(r.filter)
	}
	return call
}

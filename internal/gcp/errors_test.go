package gcp

import (
	"net/http"
	"strings"
	"testing"
)

func TestRefusalsAreClassifiedAndExplained(t *testing.T) {
	const precondition = "FAILED_PRECONDITION"
	labels := Call{Method: "clusters.setResourceLabels", Name: clusterID}
	maintenance := Call{Method: "clusters.setMaintenancePolicy", Name: clusterID}
	policy := Call{Method: "projects.setIamPolicy", Name: "projects/p"}
	denied := refuse(403, "PERMISSION_DENIED", "The caller does not have permission")
	for _, test := range []struct {
		call    Call
		handler http.HandlerFunc
		class   Class
		ending  string
	}{
		{updatePool, refuse(409, "ABORTED", "etag"), Stale, ": etag"},
		{labels, refuse(400, precondition, "Labels could not be set due to fingerprint mismatch; x"), Stale, ""},
		{maintenance, refuse(400, precondition, "Wrong resource version"), Stale, ""},
		{maintenance, refuse(400, "INVALID_ARGUMENT", "The window is too short"), Permanent, ""},
		{policy, refuse(409, "", "There were concurrent policy changes."), Stale, ""},
		{deleteSubnet, refuseCompute(412, "conditionNotMet", "x"), Stale, ""},
		{updatePool, refuse(409, "ALREADY_EXISTS", "x"), AlreadyExists, ""},
		{deleteSubnet, refuseCompute(409, "alreadyExists", "x"), AlreadyExists, ""},
		{labels, refuse(400, precondition, "Cluster is running incompatible operation operation-1."), Busy, ""},
		{labels, refuse(400, precondition, "Operation X is currently upgrading cluster Y. Please wait and try again once it is done."), Busy, ""},
		{labels, refuse(400, precondition, "Cluster is currently being created, deleted, updated or repaired and cannot be updated."), Busy, ""},
		{updatePool, refuse(429, "RESOURCE_EXHAUSTED", `Too many operations: cluster "c" hits the concurrent operations quota 5, please try again later.`), Busy, ""},
		{updatePool, refuse(400, precondition, `Node pool "n" requires recreation.`), Permanent, ""},
		{updatePool, reply(429, "slow down"), RateLimited, "HTTP 429"},
		{deleteSubnet, refuseCompute(403, "rateLimitExceeded", "x"), RateLimited, ": x"},
		{deleteSubnet, refuseCompute(403, "", "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'"), RateLimited, ""},
		{deleteSubnet, refuseCompute(403, "quotaExceeded", "Quota 'NETWORKS' exceeded."), Permanent, "exceeded."},
		{updatePool, refuse(403, "PERMISSION_DENIED", "Insufficient regional quota to satisfy request"), Permanent, "request"},
		{deleteSubnet, refuseCompute(400, "resourceNotReady", "x"), NotReady, ""},
		{deleteSubnet, refuseCompute(400, "resourceInUseByAnotherResource", "x"), InUse, ""},
		{deleteSubnet, refuseCompute(404, "notFound", "x"), NotFound, ""},
		{updatePool, reply(502, "<html>"), Unknown, "HTTP 502"},
		{updatePool, refuse(501, "UNIMPLEMENTED", "x"), Permanent, ""},
		{updatePool, refuse(401, "UNAUTHENTICATED", "x"), Permanent, loginFix},
		{updatePool, reply(400, `{"error":{"message":"a\u001b[2J\n\u202eb"}}`), Permanent, ": a [2J b"},
		{updatePool, refuse(400, "", strings.Repeat("é", 5000)), Permanent, "é..."},

		{updatePool, denied, Forbidden, "container.clusters.update, which is in roles/container.clusterAdmin"},
		{policy, denied, Forbidden, "resourcemanager.projects.setIamPolicy, which is in roles/resourcemanager.projectIamAdmin"},
		{Call{Method: "serviceAccounts.patch", Name: accountID}, refuse(403, "", "No access to a@p.iam.gserviceaccount.com"), Forbidden, "iam.serviceAccounts.update, which is in roles/iam.serviceAccountAdmin"},
		{Call{Method: "firewalls.insert", Name: "projects/p/global/firewalls/f"}, denied, Forbidden, "compute.firewalls.create, which is in roles/compute.securityAdmin"},
		{Call{Method: "addresses.delete", Name: "projects/p/global/addresses/a"}, denied, Forbidden, "compute.globalAddresses.delete, which is in roles/compute.networkAdmin"},
		{updatePool, refuse(403, "PERMISSION_DENIED", "Required 'compute.subnetworks.use' permission for 'x'."), Forbidden, "compute.subnetworks.use, which is in roles/compute.networkUser"},
		{updatePool, reply(403, `{"error":{"details":[{"reason":"SERVICE_DISABLED","metadata":{"service":"container.googleapis.com","consumer":"projects/123"}}]}}`),
			Forbidden, "`gcloud services enable container.googleapis.com --project 123`"},
		{deleteSubnet, refuseCompute(403, "accessNotConfigured", "x"), Forbidden, "`gcloud services enable compute.googleapis.com --project p`"},
		{updatePool, refuse(403, "", "The API has not been used in project q before or it is disabled."), Forbidden, "container.googleapis.com --project q`"},
		{deleteSubnet, refuseCompute(403, "accessNotConfigured", "It has not been used in project $(x) before"), Forbidden, "before"},
		{updatePool, refuse(403, "", "The API requires a quota project, which is not set"), Forbidden, "--billing-project"},
		{deleteSubnet, refuseCompute(403, "BILLING_DISABLED", "Enable billing"), Forbidden, "Enable billing"},
	} {
		_, err := inProcess(t, test.handler).Write(t.Context(), test.call)
		wantError(t, err, test.class, test.call.Method+" "+test.call.Name+": ")
		if !strings.HasSuffix(err.Error(), test.ending) {
			t.Errorf("%v\ndoes not end in %q", err, test.ending)
		}
	}
}

func TestAForbiddenReadIsNeverAnAbsentResource(t *testing.T) {
	_, err := overLoopback(t, refuse(403, "PERMISSION_DENIED", "No.")).Read(t.Context(), Call{Method: "nodePools.get", Name: poolID})
	wantError(t, err, Forbidden, "container.clusters.get", "roles/container.clusterViewer")
}

func TestMissingServiceAccount(t *testing.T) {
	for message, want := range map[string]bool{
		"Service account a@p.iam.gserviceaccount.com does not exist.":         true,
		"Not found; Gaia id not found for email a@p.iam.gserviceaccount.com.": true,
		"Role roles/x does not exist.":                                        false,
	} {
		_, err := inProcess(t, refuse(400, "INVALID_ARGUMENT", message)).Write(t.Context(), Call{Method: "projects.setIamPolicy", Name: "projects/p"})
		if wantError(t, err, Permanent); MissingServiceAccount(err) != want {
			t.Errorf("MissingServiceAccount(%v) = %t", err, !want)
		}
	}
}

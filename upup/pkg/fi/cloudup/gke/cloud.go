// Package gke holds the fi.Cloud that gkeup's tasks work on, and their three targets.
package gke

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kops/dnsprovider/pkg/dnsprovider"
	"k8s.io/kops/pkg/apis/kops"
	"k8s.io/kops/pkg/cloudinstances"
	"k8s.io/kops/upup/pkg/fi"

	"github.com/gkeup/gkeup/internal/gcp"
	"github.com/gkeup/gkeup/internal/kinds"
	"github.com/gkeup/gkeup/upup/internal/cloudapi"
	"github.com/gkeup/gkeup/upup/internal/target"
)

// Cloud is Google Cloud, or an emulator of it. Give it to fi.NewCloudupContext
// to run the tasks under kops's own executor.
type Cloud struct{ api }

type api = target.Holder[*cloudapi.API]

var _ fi.Cloud = (*Cloud)(nil)

// CloudOptions says where the APIs are and who calls them.
type CloudOptions struct {
	// Endpoint is the root of an emulator. With http://, no credentials are looked up or sent.
	Endpoint string
	// ImpersonateServiceAccount is the e-mail address of an account to act as.
	ImpersonateServiceAccount string
	// BillingProject is charged with the requests' quota.
	BillingProject string
}

// NewCloud returns a cloud that uses Application Default Credentials.
func NewCloud(ctx context.Context, o CloudOptions) (*Cloud, error) {
	client, err := gcp.New(ctx, kinds.Collections(), gcp.Options{
		Endpoint: o.Endpoint, ImpersonateServiceAccount: o.ImpersonateServiceAccount, BillingProject: o.BillingProject,
	})
	if err != nil {
		return nil, err
	}
	return target.New[Cloud](cloudapi.New(client)), nil
}

// errManaged answers the parts of fi.Cloud that serve clusters whose machines kops runs itself.
var errManaged = fmt.Errorf("GKE manages a cluster's machines and control plane itself: %w", errors.ErrUnsupported)

// ProviderID returns kops's name for Google Cloud.
func (*Cloud) ProviderID() kops.CloudProviderID { return kops.CloudProviderGCE }

// Region is empty, since each task names its own.
func (*Cloud) Region() string { return "" }

// DNS returns errors.ErrUnsupported.
func (*Cloud) DNS() (dnsprovider.Interface, error) { return nil, errManaged }

// FindVPCInfo returns errors.ErrUnsupported.
func (*Cloud) FindVPCInfo(string) (*fi.VPCInfo, error) { return nil, errManaged }

// DeleteInstance returns errors.ErrUnsupported.
func (*Cloud) DeleteInstance(*cloudinstances.CloudInstance) error { return errManaged }

// DeregisterInstance returns errors.ErrUnsupported.
func (*Cloud) DeregisterInstance(*cloudinstances.CloudInstance) error { return errManaged }

// DetachInstance returns errors.ErrUnsupported.
func (*Cloud) DetachInstance(*cloudinstances.CloudInstance) error { return errManaged }

// DeleteGroup returns errors.ErrUnsupported.
func (*Cloud) DeleteGroup(*cloudinstances.CloudInstanceGroup) error { return errManaged }

// GetCloudGroups returns errors.ErrUnsupported.
func (*Cloud) GetCloudGroups(*kops.Cluster, []*kops.InstanceGroup, bool, []v1.Node) (map[string]*cloudinstances.CloudInstanceGroup, error) {
	return nil, errManaged
}

// FindClusterStatus returns errors.ErrUnsupported.
func (*Cloud) FindClusterStatus(*kops.Cluster) (*kops.ClusterStatus, error) { return nil, errManaged }

// GetApiIngressStatus returns errors.ErrUnsupported.
func (*Cloud) GetApiIngressStatus(*kops.Cluster) ([]fi.ApiIngressStatus, error) {
	return nil, errManaged
}

package discovery

import (
	"strings"

	"github.com/gkeup/gkeup/pkg/sandbox/internal/doc"
)

// tracked lists the GKE fields whose zero differs from their absence. The
// discovery documents do not say which they are.
var tracked = map[string][]string{
	"container.ClusterUpdate": {
		"desiredDefaultEnablePrivateNodes", "desiredDisableL4LbFirewallReconciliation",
		"desiredEnableCiliumClusterwideNetworkPolicy", "desiredEnableFqdnNetworkPolicy",
		"desiredEnableMultiNetworking", "desiredEnablePrivateEndpoint",
	},
	"container.DNSEndpointConfig":                {"allowExternalTraffic", "enableK8sCertsViaDns", "enableK8sTokensViaDns"},
	"container.IPEndpointsConfig":                {"enabled", "enablePublicEndpoint", "globalAccess"},
	"container.MasterAuthorizedNetworksConfig":   {"gcpPublicCidrsAccessEnabled", "privateEndpointEnforcementEnabled"},
	"container.NodeKubeletConfig":                {"cpuCfsQuota", "insecureKubeletReadonlyPortEnabled"},
	"container.AutoprovisioningNodePoolDefaults": {"insecureKubeletReadonlyPortEnabled"},
	"container.NodeNetworkConfig":                {"enablePrivateNodes"},
	"container.PodAutoscaling":                   {"hpaProfile"},
	"container.RBACBindingConfig":                {"enableInsecureBindingSystemAuthenticated", "enableInsecureBindingSystemUnauthenticated"},
	"container.SecurityPostureConfig":            {"vulnerabilityMode"},
	"container.SwapConfig":                       {"enabled"},
	"container.UpdateNodePoolRequest":            {"flexStart"},
}

// OmitZeros removes from a message what protocol buffers do not carry: false, 0,
// "", an enum's first value, and empty lists and maps. Empty messages stay.
func OmitZeros(message string, o doc.Object) {
	omit(message, o, func(message, name, typ string, v any) bool {
		for _, keep := range tracked[message] {
			if keep == name {
				return false
			}
		}
		if values, isEnum := strings.CutPrefix(typ, "="); isEnum {
			first, _, _ := strings.Cut(values, "|")
			return v == first
		}
		return v == false || v == "" || v == 0 || v == 0.0 || (typ == "int64" && v == "0")
	})
}

// OmitEmpty removes only nulls and empty lists and maps, as Compute does.
func OmitEmpty(message string, o doc.Object) {
	omit(message, o, func(_, _, _ string, _ any) bool { return false })
}

func omit(message string, o doc.Object, isZero func(message, name, typ string, v any) bool) {
	fields := messages()[message]
	if fields == nil {
		return
	}
	for name, v := range o {
		typ := strings.TrimPrefix(fields[name], "!")
		list, isList := v.([]any)
		switch child := doc.As(v); {
		case v == nil, isList && len(list) == 0, strings.HasPrefix(typ, "{") && len(child) == 0:
			delete(o, name)
		case isList:
			for _, item := range list {
				omit(strings.TrimPrefix(typ, "["), doc.As(item), isZero)
			}
		case strings.HasPrefix(typ, "{"):
			for _, item := range child {
				omit(typ[1:], doc.As(item), isZero)
			}
		case child != nil:
			omit(typ, child, isZero)
		case isZero(message, name, typ, v):
			delete(o, name)
		}
	}
}

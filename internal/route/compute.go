package route

import (
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gkeup/gkeup/internal/diff"
	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/plan"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Compute has no regular rule: a patch takes the resource's own type, but each
// kind accepts only some fields in it. So these tables name every field.

func patch(collection, guard string) *call {
	return &call{method: collection + ".patch", guard: guard, mergePatch: true}
}

// labelsRow is for the kinds that drop the labels of an insert.
func labelsRow(collection string) row {
	return row{path: "labels", call: &call{method: collection + ".setLabels", guard: "labelFingerprint"}, field: "labels", afterCreation: true}
}

func networkRows() []row {
	p := patch("networks", "")
	return slices.Concat(
		each(row{call: p}, "mtu networkFirewallPolicyEnforcementOrder routingConfig"),
		[]row{
			{path: "enableUlaInternalIpv6", call: p, field: "enableUlaInternalIpv6", oneWay: staysOn, note: onlyOn},
			{path: "autoCreateSubnetworks", call: &call{method: "networks.switchToCustomMode"}, stage: first, note: "Can be turned off, but not on.",
				oneWay: func(_ tree.Tree, change plan.Change) string {
					if change.After == true {
						return "cannot be turned on once it is off"
					}
					return ""
				},
				steps: func(b *batch) ([]Request, error) { return []Request{b.request(b.rows[0].call, b.changes)}, nil }},
		},
		fixed("", "name description IPv4Range internalIpv6Range networkProfile params"),
	)
}

func subnetworkRows() []row {
	// The service takes these in separate patches.
	p := patch("subnetworks", "fingerprint")
	return slices.Concat(
		each(row{call: p}, "allowSubnetCidrRoutesOverlap logConfig purpose role"),
		each(row{call: p, group: "ipv6"}, "privateIpv6GoogleAccess stackType"),
		[]row{
			{path: "ipv6AccessType", call: p, field: "ipv6AccessType", group: "ipv6", oneWay: setOnce, note: "Can be set once."},
			{path: "secondaryIpRanges", call: p, field: "secondaryIpRanges", stage: early, steps: secondaryRangeSteps,
				note: "A range that changes is removed and added again."},
			{path: "ipCidrRange", call: &call{method: "subnetworks.expandIpCidrRange"}, field: "ipCidrRange", oneWay: onlyGrows,
				note: "Can grow to a range that contains it."},
			{path: "privateIpGoogleAccess", call: &call{method: "subnetworks.setPrivateIpGoogleAccess"}, field: "privateIpGoogleAccess"},
		},
		fixed("", "name description network externalIpv6Prefix internalIpv6Prefix ipCollection params reservedInternalRange resolveSubnetMask"),
	)
}

func routerRows() []row {
	p := row{call: patch("routers", ""), group: "patch", steps: routerSteps}
	return slices.Concat(
		each(p, "bgp bgpPeers description interfaces md5AuthenticationKeys nats"),
		fixed("", "name network encryptedInterconnectRouter nccGateway params"),
	)
}

func firewallRows() []row {
	p := row{call: patch("firewalls", ""), group: "patch", steps: firewallSteps}
	action := p
	action.oneWay, action.note = keepsAction, "A rule cannot go from allowing to denying, or back."
	return slices.Concat(
		each(p, `description destinationRanges disabled logConfig priority sourceRanges sourceServiceAccounts sourceTags
			targetServiceAccounts targetTags`),
		each(action, "allowed denied"),
		fixed("", "name direction network params"),
	)
}

func addressRows() []row {
	return append(fixed("", `name address addressType description ipCollection ipVersion ipv6EndpointType network networkAttachment
		networkTier prefixLength purpose serviceClassId subnetwork`), labelsRow("addresses"))
}

func healthCheckRows() []row {
	return append(fixed("", "name"), each(row{call: patch("httpHealthChecks", ""), group: "patch"},
		"checkIntervalSec description healthyThreshold host port requestPath timeoutSec unhealthyThreshold")...)
}

func forwardingRuleRows() []row {
	return slices.Concat(
		each(row{call: patch("forwardingRules", "fingerprint")}, "allowGlobalAccess allowPscGlobalAccess networkTier"),
		[]row{
			{path: "target", call: &call{method: "forwardingRules.setTarget"}, field: "target", oneWay: staysSet, note: notCleared},
			labelsRow("forwardingRules"),
		},
		fixed("", `name IPAddress IPAddresses IPProtocol allPorts backendService description externalManagedBackendBucketMigrationState
			externalManagedBackendBucketMigrationTestingPercentage ipCollection ipVersion isMirroringCollector loadBalancingScheme
			metadataFilters network noAutomateDnsZone portRange ports serviceDirectoryRegistrations serviceLabel sourceIpRanges subnetwork`),
	)
}

var (
	addHealthCheck    = &call{method: "targetPools.addHealthCheck"}
	removeHealthCheck = &call{method: "targetPools.removeHealthCheck"}
	addInstance       = &call{method: "targetPools.addInstance"}
	removeInstance    = &call{method: "targetPools.removeInstance"}
	setBackup         = &call{method: "targetPools.setBackup"}
)

func targetPoolRows() []row {
	return append(fixed("", "name description sessionAffinity"),
		row{path: "instances", call: addInstance, field: "instances", steps: instanceSteps, note: "Removed by " + removeInstance.method + "."},
		row{path: "backupPool", call: setBackup, field: "target", group: "backup", steps: backupSteps, note: "Clearing it also clears failoverRatio."},
		row{path: "failoverRatio", call: setBackup, group: "backup", steps: backupSteps, note: "Needs a backupPool."},
		row{path: "healthChecks", call: addHealthCheck, field: "healthChecks", attached: true, note: "The old check goes first, by " + removeHealthCheck.method + "."},
		row{path: "nodePools", call: &call{method: "instanceGroupManagers.setTargetPools", guard: "fingerprint"}, field: "targetPools", attached: true},
	)
}

func poolHealthCheckRows() []row {
	return []row{{path: "healthCheck", call: addHealthCheck, field: "healthChecks", steps: healthCheckSteps}}
}

func serviceAccountRows() []row {
	return append(
		each(row{call: &call{method: "serviceAccounts.patch"}, field: "serviceAccount.", group: "patch", steps: maskSteps}, "description displayName"),
		row{path: "name"},
		row{path: "roles", call: &call{method: "projects.setIamPolicy", guard: "etag"}, field: "policy.bindings", attached: true},
	)
}

func setOnce(live tree.Tree, change plan.Change) string {
	if live[change.Path] != nil {
		return "cannot be changed once it is set"
	}
	return ""
}

func onlyGrows(live tree.Tree, change plan.Change) string {
	text, _ := change.After.(string)
	want, _ := netip.ParsePrefix(text) // An invalid prefix contains nothing.
	have, _ := netip.ParsePrefix(tree.As[string](live, change.Path))
	if want.Bits() < have.Bits() && want.Contains(have.Addr()) {
		return ""
	}
	return "can only grow to a range that contains the live one"
}

func keepsAction(live tree.Tree, change plan.Change) string {
	if after, _ := change.After.([]any); len(after) == 0 || len(tree.As[[]any](live, change.Path)) == 0 {
		return "a rule cannot go from allowing to denying, or back"
	}
	return ""
}

// backupSteps sends the backup pool and the ratio together, since a call that lacks either clears both.
func backupSteps(b *batch) ([]Request, error) {
	backup, ratio := tree.As[string](b.after, "backupPool"), tree.As[float64](b.after, "failoverRatio")
	if backup == "" && ratio != 0 && b.touches("failoverRatio") {
		return nil, refuse("failoverRatio", "counts only with a backupPool; declare one, or leave the ratio out")
	}
	r := b.request(setBackup, b.changes)
	b.put(r, "target", backup)
	if backup != "" {
		r.Call.Query = map[string]string{"failoverRatio": strconv.FormatFloat(ratio, 'f', -1, 64)}
	}
	return []Request{r}, nil
}

// checkPeers refuses a firewall rule whose sources, or for egress whose destinations, are
// written and all empty. Compute would take that for every address.
func checkPeers(rule tree.Tree, written func(field string) bool) error {
	direction, peer, fields := "ingress", "source", []string{"sourceRanges", "sourceServiceAccounts", "sourceTags"}
	if rule["direction"] == "EGRESS" {
		direction, peer, fields = "egress", "destination", []string{"destinationRanges"}
	}
	i := slices.IndexFunc(fields, written)
	if i < 0 || slices.ContainsFunc(fields, func(name string) bool { return len(tree.As[[]any](rule, name)) > 0 }) {
		return nil
	}
	return refuse(fields[i], "an %s rule with no %s is open to every address; declare a %[2]s, 0.0.0.0/0 if that is meant, or disabled: true in place of the empty list",
		direction, peer)
}

func firewallSteps(b *batch) ([]Request, error) {
	if err := checkPeers(b.after, b.touches); err != nil {
		return nil, err
	}
	return []Request{b.whole()}, nil
}

// secondaryRangeSteps removes ranges and then adds others, since a patch may neither do both nor alter a range.
func secondaryRangeSteps(b *batch) ([]Request, error) {
	var removals, additions []plan.Change
	altered := false
	for _, change := range b.changes {
		exists := diff.Get(schema.Subnetwork, b.live, change.Path) != nil
		if exists || change.After == nil {
			removals = append(removals, plan.Change{Path: change.Path})
		}
		if change.After != nil {
			additions, altered = append(additions, change), altered || exists
		}
	}
	var requests []Request
	if removals != nil {
		r := b.sending(b.value(b.with(removals), b.rows[0].path), removals)
		r.Detail, r.Partial = "removes "+count(len(removals), "secondary range"), altered
		requests = append(requests, r)
	}
	if additions != nil {
		r := b.sending(b.value(b.after, b.rows[0].path), additions)
		r.Detail = "adds " + count(len(additions), "secondary range")
		requests = append(requests, r)
	}
	return requests, nil
}

// routerSteps sends all NATs, since a patch replaces a list.
func routerSteps(b *batch) ([]Request, error) {
	for _, change := range b.changes {
		have, _ := diff.Get(schema.Router, b.live, change.Path).(tree.Tree)
		want, _ := change.After.(tree.Tree)
		if !strings.HasPrefix(change.Path, "nats[") || have == nil {
			continue
		}
		for _, name := range []string{"type", "endpointTypes"} {
			if want[name] != nil && !diff.Same(schema.Router, change.Path, tree.Tree{name: want[name]}, have) {
				return nil, refuse(change.Path+"."+name, "can only be set when the NAT is created; declare the live value, or give the NAT a new name")
			}
		}
		// Each list goes with one mode, and Compute refuses the live one beside another.
		nat, _ := diff.Get(schema.Router, b.after, change.Path).(tree.Tree)
		for _, l := range []struct{ list, field, mode string }{
			{"natIps", "natIpAllocateOption", "MANUAL_ONLY"},
			{"drainNatIps", "natIpAllocateOption", "MANUAL_ONLY"},
			{"subnetworks", "sourceSubnetworkIpRangesToNat", "LIST_OF_SUBNETWORKS"},
		} {
			if want[l.list] == nil && want[l.field] != nil && want[l.field] != l.mode {
				delete(nat, l.list)
			}
		}
	}
	return []Request{b.whole()}, nil
}

// instanceSteps adds members before it removes others, so that the pool is never emptier than it must be.
func instanceSteps(b *batch) ([]Request, error) {
	var requests []Request
	for _, c := range []*call{addInstance, removeInstance} {
		var changes []plan.Change
		var instances []any
		for _, change := range b.changes {
			instance := change.After
			if (instance == nil) != (c == removeInstance) {
				continue
			}
			if instance == nil {
				instance = diff.Get(schema.TargetPool, b.live, change.Path)
			}
			changes, instances = append(changes, change), append(instances, tree.Tree{"instance": instance})
		}
		if changes != nil {
			r := b.request(c, changes)
			b.put(r, "instances", instances)
			requests = append(requests, r)
		}
	}
	return requests, nil
}

// healthCheckSteps detaches a check before it attaches another, since a target pool has at most one.
func healthCheckSteps(b *batch) ([]Request, error) {
	var requests []Request
	step := func(c *call, verb, check string, partial bool) {
		r := b.request(c, b.changes)
		b.put(r, "healthChecks", []any{tree.Tree{"healthCheck": check}})
		r.Call.Name, r.Detail, r.Partial = strings.TrimSuffix(b.id, "/healthCheck"), verb+" "+path.Base(check), partial
		requests = append(requests, r)
	}
	have := tree.As[string](b.live, "healthCheck")
	want, _ := b.changes[0].After.(string)
	if have != "" {
		step(removeHealthCheck, "detaches", have, want != "")
	}
	if want != "" {
		step(addHealthCheck, "attaches", want, false)
	}
	return requests, nil
}

// maskSteps names the fields that it changes, as IAM's patch requires.
func maskSteps(b *batch) ([]Request, error) {
	r := b.whole()
	b.put(r, "updateMask", strings.Join(r.Paths, ","))
	return []Request{r}, nil
}

package tfwriter

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/pkg/tree"
)

// planNATs makes a block of each NAT that a router declares. Others' NATs need
// no carrying over, since the provider changes one NAT at a time.
func (l *layout) planNATs(router *resource) []*resource {
	field := schema.Of(schema.Router).Fields["nats"]
	named := func(t tree.Tree, name string) tree.Tree {
		for _, nat := range tree.List[tree.Tree](t, "nats") {
			if nat["name"] == name {
				return nat
			}
		}
		return nil
	}
	var nats []*resource
	for _, declared := range tree.List[tree.Tree](router.Settings, "nats") {
		name := field.Key(declared)
		r := l.newResource(router.Resource, router.ID+"/"+name, "google_compute_router_nat", router.label+"_"+name)
		r.exists = named(router.Live, name) != nil
		r.fill = func() {
			values := named(r.settings(), name)
			overlay(field.Elem, values, declared)
			r.identify(name)
			r.body.set("router", r.nameOf(r.ID))
			path := tree.Path{}.Field("nats").Entry(name)
			r.convert(position{field: field.Elem, name: "Router.nats", path: path, declared: declared, into: r.body}, values)
			r.settle(r.body)
		}
		nats = append(nats, r)
	}
	return nats
}

// planRoles makes a block of each role, which leaves the role's other members alone.
func (l *layout) planRoles(source Resource) []*resource {
	project, member := segment(source.ID, "projects"), path.Base(source.ID)
	var grants []*resource
	for _, role := range tree.List[string](source.Settings, "roles") {
		r := l.newResource(source, project+" "+role+" "+member, "google_project_iam_member", accountName(member)+"_"+path.Base(role))
		r.exists = slices.Contains(tree.List[string](source.Live, "roles"), role)
		r.fill = func() {
			r.body.set("project", project)
			r.body.set("role", role)
			r.body.set("member", member)
			if account := l.account(strings.TrimPrefix(member, "serviceAccount:")); account != nil {
				r.body.set("member", r.attribute(account, "member"))
			}
		}
		grants = append(grants, r)
	}
	return grants
}

func (r *resource) finishSubnetwork() {
	if r.body.children["secondary_ip_range"] == nil && r.changes("secondaryIpRanges") {
		r.body.set("send_secondary_ip_range_if_empty", true)
	}
}

func (r *resource) finishTargetPool() {
	attachment := r.layout.sources[r.ID+"/healthCheck"]
	if attachment.Managed {
		r.body.remove("health_checks")
	}
	// Even a check that this run does not manage is named, or Terraform would detach it.
	if check := tree.As[string](attachment.Settings, "healthCheck"); check != "" && r.body.get("health_checks").value == nil {
		r.body.set("health_checks", []any{r.reference(schema.HTTPHealthCheck, check, r.body.spec)})
	}
}

// membersScript attaches instance groups to a target pool and detaches them.
// The provider cannot: it sets target pools only on groups that it made. A
// list of today's instances would lose each node that GKE replaces.
const membersScript = `
# The provider cannot attach GKE's instance groups to a target pool, so gcloud does.
provisioner "local-exec" {
environment = self.triggers_replace
command = <<-EOT
      set -e
      for group in $INSTANCE_GROUPS; do
        pools=$(gcloud compute instance-groups managed describe "$group" --project "$PROJECT" --format 'value[delimiter=","](targetPools)')
        pools=$(echo "$pools" | sed 's|https[^,]*/projects/|projects/|g')
        case ",$pools," in *",$TARGET_POOL,"*) continue ;; esac
        gcloud compute instance-groups managed set-target-pools "$group" --project "$PROJECT" --target-pools "$${pools:+$pools,}$TARGET_POOL" --format none
      done
    EOT
}

provisioner "local-exec" {
when = destroy
on_failure = continue # The groups may be gone.
environment = self.triggers_replace
command = <<-EOT
      for group in $INSTANCE_GROUPS; do
        pools=$(gcloud compute instance-groups managed describe "$group" --project "$PROJECT" --format 'value[delimiter=" "](targetPools)') || continue
        others=$(printf '%s\n' $pools | sed 's|.*/projects/|projects/|' | grep -vxF "$TARGET_POOL" | paste -sd, -)
        gcloud compute instance-groups managed set-target-pools "$group" --project "$PROJECT" --target-pools "$others" --format none
      done
    EOT
}
`

// planMembers makes one block, with an instance for each node pool, so that a pool which leaves the list is detached.
func (l *layout) planMembers(source Resource) []*resource {
	pools := tree.List[string](source.Settings, "nodePools")
	if len(pools) == 0 {
		return nil
	}
	target, rest, _ := strings.Cut(source.ID, "/clusters/")
	// A target pool can only hold instances of its own project.
	project := segment(target, "projects")
	cluster := fmt.Sprintf("projects/%s/locations/%s/clusters/%s", project, path.Dir(rest), path.Base(rest))
	r := l.newResource(source, source.ID, "terraform_data", path.Base(target)+"_"+path.Base(cluster))
	// gcloud sets a group's whole list with no guard, so the blocks of one cluster take turns.
	for _, earlier := range l.resources {
		if earlier.Kind == r.Kind && strings.HasSuffix(earlier.ID, "/clusters/"+rest) {
			r.After = append(slices.Clip(r.After), earlier.ID)
		}
	}
	r.fill = func() {
		groups := tree.Tree{}
		for _, name := range pools {
			if pool := l.byKey[cluster+"/nodePools/"+name]; pool != nil {
				groups[name] = r.attribute(pool, "instance_group_urls")
			} else {
				groups[name] = expression(fmt.Sprintf("one([for pool in %s.node_pool : pool.instance_group_urls if pool.name == %s])", r.cluster(cluster), quote(name)))
			}
		}
		triggers := tree.Tree{
			"PROJECT":         project,
			"TARGET_POOL":     target,
			"INSTANCE_GROUPS": expression(`join(" ", [for url in each.value : regex("projects/.*", url)])`),
		}
		if pool := l.byKey[target]; pool != nil {
			triggers["TARGET_POOL"] = r.attribute(pool, "id")
		}
		r.body.set("for_each", groups)
		r.body.set("triggers_replace", triggers)
		r.epilogue = membersScript
		l.warn("%s %s: the provider cannot attach node pools, so the module runs gcloud, which must be installed and signed in where Terraform runs", schema.TargetPool, target)
	}
	return []*resource{r}
}

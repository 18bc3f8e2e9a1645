package tfwriter

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/internal/schema"
)

// order is the order of the kinds in the file: what is referred to comes first.
var order = []string{
	schema.ServiceAccount, schema.ProjectIAMMember,
	schema.Network, schema.Subnetwork, schema.Address, schema.Router, schema.Firewall,
	schema.Cluster, schema.NodePool,
	schema.HTTPHealthCheck, schema.TargetPool, schema.PoolHealthCheck, schema.TargetPoolMembers, schema.ForwardingRule,
}

// layout is a module on its way to text.
type layout struct {
	sources   map[string]Resource
	resources []*resource
	byKey     map[string]*resource
	// byID holds all the blocks that each source made.
	byID map[string][]*resource
	// lookups holds the data sources, by the ID of their cluster.
	lookups  map[string]*resource
	warnings []string
}

// newLayout builds every block. Earlier maps the keys of the blocks in the file that is being replaced to their addresses.
func newLayout(sources map[string]Resource, earlier map[string]string, o Options) (*layout, error) {
	l := &layout{sources: sources, byKey: map[string]*resource{}, byID: map[string][]*resource{}, lookups: map[string]*resource{}}
	sorted := slices.SortedFunc(maps.Values(sources), func(a, b Resource) int {
		return cmp.Or(slices.Index(order, a.Kind)-slices.Index(order, b.Kind), strings.Compare(a.ID, b.ID))
	})
	for _, source := range sorted {
		if !source.Managed {
			continue
		}
		if pool, ok := strings.CutSuffix(source.ID, "/healthCheck"); ok && source.Kind == schema.PoolHealthCheck && !sources[pool].Managed {
			return nil, fmt.Errorf("%s %s: Terraform attaches a health check only to a target pool that it manages; give both the same lifecycle", source.Kind, source.ID)
		}
		for _, r := range l.plan(source) {
			l.resources, l.byID[r.ID], l.byKey[r.key] = append(l.resources, r), append(l.byID[r.ID], r), r
		}
		l.warnOfChanges(source)
	}
	l.assignLabels(earlier)

	var problems []error
	_, types := provider()
	for _, r := range l.resources {
		r.body = newBlock(types.children[r.typ])
		r.fill()
		if r.lacks != "" {
			problems = append(problems, fmt.Errorf("%s %s: %s needs %s; declare that field", r.Kind, r.key, r.typ, r.lacks))
			continue
		}
		for _, field := range slices.Sorted(maps.Keys(r.refused)) {
			problem := fmt.Sprintf("%s %s: %s %s", r.Kind, r.ID, field, r.refused[field])
			if o.SkipUnsupported {
				l.warn("%s, and is left out", problem)
			} else {
				problems = append(problems, errors.New(problem+"; remove it, or leave it out with --skip-unsupported"))
			}
		}
	}
	return l, errors.Join(problems...)
}

func (l *layout) warn(format string, args ...any) {
	l.warnings = append(l.warnings, fmt.Sprintf(format, args...))
}

// warnOfChanges tells where Terraform would not make a planned change as gkeup does.
func (l *layout) warnOfChanges(source Resource) {
	for _, c := range source.Changes {
		collection, _, _ := strings.Cut(c.Path, "[")
		switch {
		case c.ForcesReplace:
			l.warn("%s %s: %s cannot be updated, so Terraform will replace the resource", source.Kind, source.ID, c.Path)
		case c.After == nil && strings.HasSuffix(c.Path, "]") && slices.Contains([]string{"nats", "roles", "nodePools"}, collection):
			l.warn("%s %s: Terraform will not remove %s unless its state holds it; apply that change with gkeup first", source.Kind, source.ID, c.Path)
		}
	}
}

var notInLabel = regexp.MustCompile(`[^A-Za-z0-9]+`)

// labelFor makes an identifier of a name.
func labelFor(name string) string {
	label := notInLabel.ReplaceAllString(name, "_")
	if label == "" || label[0] <= '9' {
		return "_" + label
	}
	return label
}

// marked adds to a label a mark that depends on the key alone.
func marked(label, key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%s_%x", label, sum[:4])
}

// assignLabels gives each block an address of its own. Terraform destroys what
// loses its address, so a block keeps the one it had even when a namesake arrives.
func (l *layout) assignLabels(earlier map[string]string) {
	wanted := map[string]int{}
	var fresh []*resource
	for _, r := range l.resources {
		if label, ok := strings.CutPrefix(earlier[printable(r.key)], r.typ+"."); ok {
			r.label = label
			delete(earlier, printable(r.key))
		} else {
			r.label, fresh = labelFor(r.label), append(fresh, r)
		}
		wanted[r.address()]++
	}
	for _, r := range fresh {
		if wanted[r.address()] > 1 {
			r.label = marked(r.label, r.key)
		}
	}
	for _, address := range slices.Sorted(maps.Values(earlier)) {
		l.warn("%s has left the module, so Terraform will destroy it; to keep it, run: terraform state rm %[1]s", address)
	}
}

// account returns the block of the service account with an email, or nil.
func (l *layout) account(email string) *resource {
	for _, r := range l.resources {
		if r.Kind != schema.ServiceAccount {
			break // Accounts come first.
		}
		if path.Base(r.ID) == email {
			return r
		}
	}
	return nil
}

// lookUp returns the data source of a cluster that the module does not manage.
func (l *layout) lookUp(id string) *resource {
	if l.lookups[id] == nil {
		_, types := provider()
		r := l.newResource(Resource{ID: id}, id, resourceTypes[schema.Cluster], marked(labelFor(path.Base(id)), id))
		r.body = newBlock(types.children[r.typ])
		r.identify(path.Base(id))
		l.lookups[id] = r
	}
	return l.lookups[id]
}

// dependencies returns the addresses that must come before a block and that its references do not imply.
func (l *layout) dependencies(r *resource) []string {
	implied := map[*resource]bool{r: true}
	var follow func(*resource)
	follow = func(from *resource) {
		for _, other := range from.referred {
			if !implied[other] {
				implied[other] = true
				follow(other)
			}
		}
	}
	follow(r)
	var before []*resource
	for _, id := range r.After {
		before = append(before, l.byID[id]...)
	}
	for _, other := range before {
		follow(other)
	}
	var addresses []string
	for _, other := range before {
		if !implied[other] {
			addresses = append(addresses, other.address())
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

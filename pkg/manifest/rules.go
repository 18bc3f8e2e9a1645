package manifest

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/gkeup/gkeup/internal/schema"
)

// rule checks a value's text. It returns "" or the problem and its fix, reading on from the quoted text.
type rule func(text string) string

// matching compiles its pattern on first use, as most commands need few of them.
func matching(pattern string, longest int, problem string) rule {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) })
	return func(text string) string {
		if utf8.RuneCountInString(text) > longest || !compiled().MatchString(text) {
			return problem
		}
		return ""
	}
}

// orEmpty also takes "", which clears a field.
func orEmpty(check rule) rule {
	return func(text string) string {
		if text == "" {
			return ""
		}
		return check(text)
	}
}

const (
	namePattern    = `[a-z]([-a-z0-9]*[a-z0-9])?`
	accountPattern = `[a-z][-a-z0-9]{4,28}[a-z0-9]`
	regionPattern  = `[a-z]+(-[a-z]+)+[0-9]+`
	versionPattern = `[0-9]+\.[0-9]+(\.[0-9]+(-gke\.[0-9]+)?)?`
	labelPattern   = `[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?`
	domainPattern  = `[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*`

	nameAdvice = "lowercase letters, digits and hyphens, starting with a letter and not ending with a hyphen"
)

var (
	gkeName        = matching(namePattern, 40, "is not a valid name: use up to 40 "+nameAdvice)
	computeName    = matching(namePattern, 63, "is not a valid name: use up to 63 "+nameAdvice)
	accountName    = matching(accountPattern, 30, "is not a service account's id, the part of its address before the @: use 6 to 30 "+nameAdvice)
	projectID      = matching(`(`+domainPattern+`:)?`+accountPattern, 100, "is not a project's id (its name or number will not do): an id has 6 to 30 "+nameAdvice)
	locationName   = matching(regionPattern+`(-[a-z]|-ai[0-9]+[a-z])?`, 63, "is not a location: write a region such as us-central1 or a zone such as us-central1-a")
	zoneName       = matching(regionPattern+`(-[a-z]|-ai[0-9]+[a-z])`, 63, "is not a zone: write one such as us-central1-a")
	regionName     = matching(regionPattern, 63, "is not a region: write one such as us-central1")
	regionOrGlobal = matching(regionPattern+`|`+globalRegion, 63, "is not a region: write one such as us-central1, or global")
	managerName    = matching(`[a-z0-9]([-a-z0-9_.]*[a-z0-9])?`, 63, "is not a valid manager: use up to 63 lowercase letters, digits, hyphens, underscores and dots, starting and ending with a letter or digit")
	versionFloor   = matching(versionPattern, 63, "is not a version: write the lowest that you accept, as 1.34, 1.34.2 or 1.34.2-gke.100")
	versionOrAlias = matching(versionPattern+`|latest|-|`, 63, "is not a version: write one as 1.34, 1.34.2 or 1.34.2-gke.100")
	roleName       = matching(`((projects|organizations)/[-a-z0-9.:]+/)?roles/[-A-Za-z0-9_.]+`, 300, "is not a role: write it as roles/NAME, projects/PROJECT/roles/NAME or organizations/ID/roles/NAME")

	kubernetesKey   = matching(`(`+domainPattern+`/)?`+labelPattern, 317, "is not a Kubernetes label key: use up to 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit, after an optional prefix such as example.com/")
	kubernetesValue = matching(labelPattern+`|`, 63, "is not a Kubernetes label value: use up to 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit")
	resourceKey     = matching(`[\p{Ll}\p{Lo}][-_\p{Ll}\p{Lo}\p{N}]*`, 63, "is not a Google Cloud label key: use up to 63 lowercase letters, digits, '-' and '_', starting with a letter")
	resourceValue   = matching(`[-_\p{Ll}\p{Lo}\p{N}]*`, 63, "is not a Google Cloud label value: use up to 63 lowercase letters, digits, '-' and '_'")
	duration        = matching(`-?[0-9]+(\.[0-9]{1,9})?s`, 30, "is not a duration: write seconds, as in 3600s")
	clock           = matching(`([01]?[0-9]|2[0-3]):[0-5][0-9]`, 5, "is not a time of day: write hours and minutes in UTC, as in 03:00")
	rangeSize       = matching(`/([0-9]|[12][0-9]|3[0-2])`, 3, "is not the size of a range: write one from /0 to /32")
)

// poolReference takes a pool's name, alone or at the end of a path or a URL.
func poolReference(text string) string { return gkeName(text[strings.LastIndexByte(text, '/')+1:]) }

func addressRange(text string) string {
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return "is not a range in CIDR notation: write one such as 10.0.0.0/20, or 192.0.2.7/32 for one address"
	}
	if prefix.Masked() != prefix {
		return fmt.Sprintf("is not the start of its range: write %s, or /%d for the one address", prefix.Masked(), prefix.Addr().BitLen())
	}
	return ""
}

// rangeOrSize is for the ranges that GKE can place by itself.
func rangeOrSize(text string) string {
	if strings.HasPrefix(text, "/") {
		return rangeSize(text)
	}
	return addressRange(text)
}

func addressOrRange(text string) string {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return ""
	}
	return addressRange(text)
}

func portRange(text string) string {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	low, lowErr := strconv.ParseUint(from, 10, 16)
	high, highErr := strconv.ParseUint(to, 10, 16)
	if lowErr != nil || highErr != nil || low > high {
		return "is not a port or a range of ports: write one such as 80 or 8000-8080, up to 65535"
	}
	return ""
}

func timestamp(text string) string {
	if _, err := time.Parse(time.RFC3339, text); err != nil {
		return "is not a time in RFC 3339 form: write one such as 2027-01-31T03:00:00Z"
	}
	return ""
}

func between(low, high float64) rule {
	return func(text string) string {
		if n, _ := strconv.ParseFloat(text, 64); n < low || n > high { // The text is known to be a number.
			return fmt.Sprintf("is out of range: write a number from %.0f to %.0f", low, high)
		}
		return ""
	}
}

// formRules check the values whose notation the schema knows.
var formRules = map[schema.Form]rule{
	schema.CIDR:      orEmpty(addressOrRange),
	schema.Ports:     orEmpty(portRange),
	schema.Duration:  duration,
	schema.Timestamp: timestamp,
	schema.Clock:     clock,
	schema.Floor:     versionOrAlias,
}

// valueRule is what the API demands of the fields whose path, without keys, has one of the endings.
type valueRule struct {
	endings     []string
	keys, value rule
	most        int
}

var valueRules = []valueRule{
	{endings: []string{"metadata.labels", "config.labels"}, keys: kubernetesKey, value: kubernetesValue},
	{endings: []string{"resourceLabels", "addresses.labels", "forwardingRules.labels"}, keys: resourceKey, value: resourceValue, most: 64},
	{endings: []string{"taints.key"}, value: orEmpty(kubernetesKey)},
	{endings: []string{"taints.value"}, value: kubernetesValue},
	{endings: []string{"config.tags", "networkTags.tags", "sourceTags", "targetTags"}, value: computeName},
	{endings: []string{"nats.name", "secondaryIpRanges.rangeName"}, value: orEmpty(computeName)},
	{endings: []string{"locations", "autoprovisioningLocations"}, value: zoneName},
	{endings: []string{"initialClusterVersion"}, value: versionOrAlias},
	// The limit is 50 for a public cluster, which the manifest alone does not show.
	{endings: []string{"cidrBlocks"}, most: 100},
	{endings: []string{"cidrBlock", "masterIpv4CidrBlock", "ipCidrRange"}, value: orEmpty(addressRange)},
	{endings: []string{
		"clusterIpv4Cidr", "clusterIpv4CidrBlock", "servicesIpv4Cidr", "servicesIpv4CidrBlock", "nodeIpv4Cidr", "nodeIpv4CidrBlock",
		"tpuIpv4CidrBlock", "podIpv4CidrBlock", "secondaryIpRanges.ipCidrRange",
	}, value: orEmpty(rangeOrSize)},
	{endings: []string{
		"nodeCount", "initialNodeCount", "minNodeCount", "maxNodeCount", "totalMinNodeCount", "totalMaxNodeCount",
		"maxSurge", "maxUnavailable", "acceleratorCount", "localSsdCount", "diskSizeGb", "sizeGb",
	}, value: between(0, 1<<31-1)},
	{endings: []string{"httpHealthChecks.port", "firewalls.priority"}, value: between(0, 65535)},
	{endings: []string{"targetPools.healthChecks"}, most: 1},
	{endings: []string{"targetPools.nodePools"}, value: poolReference},
	{endings: []string{"nodePools.renamedFrom"}, value: gkeName},
	{endings: []string{"serviceAccounts.roles"}, value: roleName},
}

// addValueRules gives each field the rule of its notation, and then that of the last row that names it.
func (d *documentFormat) addValueRules() {
	walkFields(d.root, "", func(path string, f *schema.Field) {
		values := elementOf(f)
		if check := formRules[values.Form]; check != nil {
			d.rules[values] = check
		}
		for _, row := range valueRules {
			if !row.covers(path) {
				continue
			}
			if row.keys != nil {
				d.rules[f] = row.keys
			}
			if row.value != nil {
				d.rules[values] = row.value
			}
			if row.most > 0 {
				d.most[f] = row.most
			}
		}
	})
}

func (r valueRule) covers(path string) bool {
	for _, ending := range r.endings {
		if before, ok := strings.CutSuffix(path, ending); ok && strings.HasSuffix(before, ".") {
			return true
		}
	}
	return false
}

// walkFields visits the settable fields below f. A path has a dot before each name, and no keys.
func walkFields(f *schema.Field, path string, visit func(path string, f *schema.Field)) {
	for name, child := range elementOf(f).Fields {
		if settable(child) {
			below := path + "." + name
			visit(below, child)
			walkFields(child, below, visit)
		}
	}
}

// elementOf returns what a collection holds, or else f itself.
func elementOf(f *schema.Field) *schema.Field {
	if f.Elem != nil {
		return f.Elem
	}
	return f
}

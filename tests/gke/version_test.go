package gke_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/gkeup/gkeup/pkg/tree"
)

// The newest patch that the sandbox offers of each minor version.
const (
	v133 = "1.33.12-gke.1059000"
	v134 = "1.34.9-gke.1131000"
	v135 = "1.35.6-gke.1250000"
)

const regular = "cluster: {releaseChannel: {channel: REGULAR}}"

func floor(version string) string { return `kubernetesVersion: "` + version + `"` }

func poolAt(version string) string { return `name: web, version: "` + version + `"` }

func TestTheControlPlaneGoesFirstOneMinorVersionAtATime(t *testing.T) {
	c := start(t, floor("1.33"), regular, pools("name: web", "name: other"))
	next := manifest(floor("1.35"), regular, pools(poolAt("1.35"), "name: other"))
	c.refused(next, nil, "kubernetesVersion upgrades the control plane to "+v134, "version recreates 3 nodes at "+v135, disrupt)
	c.Apply(next, disrupt)
	var versions []string
	for _, r := range c.wantCalls("update prod desiredMasterVersion", "update web nodeVersion") {
		versions = append(versions, tree.As[string](r.JSON(), "update", "desiredMasterVersion"))
	}
	same(t, "upgrades", slices.Compact(versions), []string{v134, v135, ""})
	same(t, "the pool with a floor", c.pool("web")["version"], any(v135))
	same(t, "the pool without", c.pool("other")["version"], any(v133))
}

func TestAPoolNeverPassesItsControlPlane(t *testing.T) {
	c := start(t, floor("1.33"), web)
	for _, declared := range []string{pools(poolAt("1.34")), pools("name: web", `name: new, version: "1.34"`), pools(poolAt("1.34") + ", config: {spot: true}")} {
		c.refused(manifest(declared), []string{disrupt, replace}, "version", "newer than the control plane", `spec.kubernetesVersion to "1.34"`)
	}
	c.Apply(manifest(floor("1.34"), pools("name: web", `name: new, version: "1.34"`)), disrupt)
	c.wantCalls("update prod desiredMasterVersion", "create new")
	c.Apply(manifest(floor("1.34"), pools(poolAt("1.34"))), disrupt)
	c.wantCalls("update web nodeVersion")
}

func TestAFloorThatIsMetIsNoChangeAndCostsNoRequest(t *testing.T) {
	c := start(t, floor("1.33"), web)
	// As text, 1.33.9 would be above the live 1.33.12. 1.20 is not on offer.
	for _, version := range []string{"1.33", "1.33.9", "1.33.9-gke.1060000", v133, "1.20"} {
		c.unchanged(manifest(floor(version), pools(poolAt(version))))
		same(t, "requests", len(c.Requests()), 1)
	}
	c.Do(http.MethodPut, clusterPath, `{"update": {"desiredMasterVersion": "1.34"}}`)
	c.Do(http.MethodPut, poolPath("web"), `{"nodeVersion": "1.34"}`)
	c.Apply(manifest(floor(v133), `cluster: {initialClusterVersion: "1.33"}`, pools(poolAt(v133))), disrupt)
	c.wantCalls()
}

func TestAnUpgradeThatGKEOvertakesIsNotUndone(t *testing.T) {
	c := start(t, floor("1.33"), web)
	c.BeforeWrite("/prod", func() {
		c.Do(http.MethodPut, clusterPath, tree.Tree{"update": tree.Tree{"desiredMasterVersion": v134}})
	})
	c.Apply(manifest(floor("1.34.8"), web), disrupt)
	same(t, "version", c.Get(clusterPath)["currentMasterVersion"], any(v134))
}

func TestAnUpgradeToAVersionNotOnOfferIsRefusedWhilePlanning(t *testing.T) {
	const stable = "cluster: {releaseChannel: {channel: STABLE}, resourceLabels: {a: b}}"
	c := start(t, floor("1.34"), "cluster: {releaseChannel: {channel: STABLE}}", web)
	c.refused(manifest(floor("1.99"), stable, web), []string{disrupt}, "kubernetesVersion", "no version of at least 1.99 is on offer", v134)
	c.refused(manifest(floor("1.35.6"), stable, web), []string{disrupt}, "the STABLE channel offers", "releaseChannel.channel")
	c.Apply(manifest(floor("1.35.6"), regular, web), disrupt)
	c.wantCalls("update prod desiredReleaseChannel", "update prod desiredMasterVersion")
}

func TestANewClusterStartsAtAVersionOnOffer(t *testing.T) {
	t.Parallel()
	const rapid = "cluster: {releaseChannel: {channel: RAPID}}"
	for name, test := range map[string]struct {
		spec []string
		want string
	}{
		"a floor on offer":              {[]string{floor("1.34"), web}, v134},
		"a floor older than any":        {[]string{floor("1.20"), web}, v133},
		"a patch that was withdrawn":    {[]string{floor("1.34.2-gke.7"), web}, "1.34.8-gke.1278000"},
		"a floor older than a channel":  {[]string{floor("1.33"), rapid, web}, v134},
		"a pool's floor older than any": {[]string{pools(poolAt("1.20"))}, v133},
		"a pool above an old floor":     {[]string{floor("1.20"), pools(poolAt("1.33"))}, v133},
		"a declared start":              {[]string{floor("1.33"), `cluster: {initialClusterVersion: "1.35"}`, web}, v135},
		"the latest":                    {[]string{floor("1.33"), "cluster: {initialClusterVersion: latest}", web}, v135},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			c.Apply(manifest(test.spec...))
			c.wantCalls("create prod")
			same(t, "version", c.Get(clusterPath)["currentMasterVersion"], any(test.want))
		})
	}
}

func TestANewClusterAtAVersionNotOnOfferIsRefusedBeforeItsNetworkIsMade(t *testing.T) {
	c := start(t)
	for want, spec := range map[string][]string{
		"kubernetesVersion: no version of at least 1.99":        {floor("1.99"), web},
		"the STABLE channel offers":                             {floor("1.35.6"), "cluster: {releaseChannel: {channel: STABLE}}", web},
		`node pool "web": version: no version of at least 1.99`: {pools(poolAt("1.99"))},
		"initialClusterVersion: 1.20 is not on offer":           {`cluster: {initialClusterVersion: "1.20"}`, web},
		"newer than the control plane":                          {floor("1.33"), pools(poolAt("1.34"))},
	} {
		text := manifest(append(spec, "networks: [{name: prod}]")...)
		c.Update(text).Want(1, want)
		c.refused(text, nil, want)
	}
}

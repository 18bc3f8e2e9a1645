package compute

import (
	"strings"

	"github.com/gkeup/gkeup/pkg/sandbox/internal/doc"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/rest"
)

// holds records what clusters and pools use, under "HOLDER/ PATH", so that Compute
// refuses to take it away. What a holder created is marked as owned and goes with it.
const holds = "compute/holds"

// Range returns the path by which a secondary range is held.
func Range(subnetwork, name string) string { return subnetwork + "#" + name }

func holders(c rest.Cloud, path string) []string {
	var found []string
	for _, key := range c.Keys(holds, "") {
		if holder, held, _ := strings.Cut(key, "/ "); held == path {
			found = append(found, holder)
		}
	}
	return found
}

// Hold returns the network, subnetwork or secondary range at path, and records
// that holder uses it.
func Hold(c rest.Cloud, holder, path string) (doc.Object, error) {
	resource, name, isRange := strings.Cut(path, "#")
	t := at(resource)
	if t.collection != networks && t.collection != subnetworks {
		return nil, missing(resource)
	}
	r, err := loadReady(c, t)
	if err == nil && isRange {
		if r = r.Find("secondaryIpRanges", "rangeName", name); r == nil {
			err = invalid.Errorf("The secondary range %q does not exist in '%s'", name, resource)
		}
	}
	if key := holder + "/ " + path; err == nil && c.Raw(holds, key) == nil {
		c.Put(holds, key, doc.Object{})
	}
	return r, err
}

// AddSubnetwork creates a subnetwork that holder owns.
func AddSubnetwork(c rest.Cloud, holder, path, network, cidr string) error {
	c.Put(holds, holder+"/ "+path, doc.Object{"owned": true})
	if t := at(path); t.collection == subnetworks {
		return insert(c, t, doc.Object{"network": network, "ipCidrRange": cidr})
	}
	return missing(path)
}

// AddRange adds to a subnetwork a secondary range that holder owns.
func AddRange(c rest.Cloud, holder, subnetwork, name, cidr string) error {
	t := at(subnetwork)
	r, err := load(c, t)
	if err != nil {
		return err
	}
	c.Put(holds, holder+"/ "+Range(subnetwork, name), doc.Object{"owned": true})
	r.Append("secondaryIpRanges", doc.Object{"rangeName": name, "ipCidrRange": cidr})
	return save(c, t, nil, r)
}

// Release ends the holds of holder and of the holders below its path. What they
// own is deleted, or passes to someone else who uses it.
func Release(c rest.Cloud, holder string) {
	var owned []string
	for _, key := range c.Keys(holds, holder+"/") {
		if _, path, _ := strings.Cut(key, "/ "); c.Get(holds, key).Bool("owned") {
			owned = append(owned, path)
		}
		c.Delete(holds, key)
	}
	for _, path := range owned {
		resource, name, isRange := strings.Cut(path, "#")
		t := at(resource)
		switch heirs, r := holders(c, path), c.Get(t.bucket(), resource); {
		case len(heirs) > 0:
			c.Put(holds, heirs[0]+"/ "+path, doc.Object{"owned": true})
		case r == nil:
		case isRange:
			r.Remove("secondaryIpRanges", "rangeName", name)
			put(c, t, r)
		default:
			_ = remove(c, t, r) // a subnetwork that Compute resources have moved into stays
		}
	}
}

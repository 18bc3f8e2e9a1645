package compute

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gkeup/gkeup/pkg/sandbox/internal/doc"
	"github.com/gkeup/gkeup/pkg/sandbox/internal/rest"
)

// target identifies a resource. Its scope is "global", "regions/R" or "zones/Z".
type target struct{ project, scope, collection, name string }

func (t target) path() string {
	return "projects/" + t.project + "/" + t.scope + "/" + t.collection + "/" + t.name
}
func (t target) link() string   { return Root + t.path() }
func (t target) bucket() string { return "compute/" + t.collection }
func (t target) kind() *kind    { return kinds[t.collection] }

// Path returns a link without its root. Anything else is returned as it is.
func Path(link string) string {
	if _, path, ok := strings.Cut(link, "/projects/"); ok && strings.HasPrefix(link, "http") {
		return "projects/" + path
	}
	return link
}

// at returns the target of a link or whole path, or the zero target.
func at(link string) target {
	switch s := strings.Split(Path(link), "/"); {
	case s[0] != "projects" || slices.Contains(s, ""):
	case len(s) == 5 && s[2] == "global":
		return target{s[1], s[2], s[3], s[4]}
	case len(s) == 6 && (s[2] == "regions" || s[2] == "zones"):
		return target{s[1], s[2] + "/" + s[3], s[4], s[5]}
	}
	return target{}
}

// load returns a resource as stored.
func load(c rest.Cloud, t target) (doc.Object, error) {
	seed(c, t)
	if r := c.Get(t.bucket(), t.path()); r != nil {
		return r, nil
	}
	return nil, missing(t.path())
}

// loadReady is load for a resource that something is about to use.
func loadReady(c rest.Cloud, t target) (doc.Object, error) {
	if verb := c.Get(busy, t.path()).String("verb"); verb == "insert" || verb == "delete" {
		return nil, notReady.Errorf("The resource '%s' is not ready", t.path())
	}
	return load(c, t)
}

// view adds to a stored resource the fields that follow from other resources.
func view(c rest.Cloud, t target, r doc.Object) doc.Object {
	if k := t.kind(); k != nil && k.view != nil {
		k.view(c, t, r)
	}
	return r
}

// resolve returns what a reference in a field of t points to. Compute accepts
// links and partial paths, but no bare names. The resource must exist if its kind
// is emulated, and be in one of the collections if any are given.
func (t target) resolve(c rest.Cloud, field, reference string, collections ...string) (target, error) {
	to := at(reference)
	if to.name == "" {
		to = at("projects/" + t.project + "/" + reference)
	}
	switch {
	case to.name == "":
		return to, badField(field, reference, "The URL is malformed.")
	case len(collections) > 0 && !slices.Contains(collections, to.collection):
		return to, badField(field, reference, "Must be one of: "+strings.Join(collections, ", ")+".")
	case strings.HasPrefix(t.scope, "regions/") && strings.HasPrefix(to.scope, "regions/") && t.scope != to.scope:
		return to, badField(field, reference, "Must be in the same region.")
	case to.kind() == nil:
		return to, nil
	}
	_, err := loadReady(c, to)
	return to, err
}

// linkUp resolves the reference, or list of references, in a field of o and
// rewrites it as Compute returns it.
func (t target) linkUp(c rest.Cloud, o doc.Object, field string, collections ...string) error {
	if reference := o.String(field); reference != "" {
		to, err := t.resolve(c, field, reference, collections...)
		o.Set(field, to.link())
		return err
	}
	references := o.Strings(field)
	o.Set(field, nil)
	for _, reference := range references {
		to, err := t.resolve(c, field, reference, collections...)
		if err != nil {
			return err
		}
		o.Append(field, to.link())
	}
	return nil
}

// mentions returns the resources of the collections, under prefix, that hold a
// string which ends in text.
func mentions(c rest.Cloud, prefix, text string, collections ...string) []target {
	needle := []byte(text + `"`)
	var found []target
	for _, collection := range collections {
		bucket := target{collection: collection}.bucket()
		for _, path := range c.Keys(bucket, prefix) {
			if path == text || !bytes.Contains(c.Raw(bucket, path), needle) {
				continue
			}
			r := c.Get(bucket, path)
			delete(r, "description")
			if bytes.Contains(doc.Encode(r), needle) {
				found = append(found, at(path))
			}
		}
	}
	return found
}

// users returns the paths of what refers to a resource, in any project.
func users(c rest.Cloud, t target, r doc.Object) []string {
	found := mentions(c, "", t.path(), t.kind().usedBy...)
	if ip := r.String("address"); ip != "" { // a forwarding rule keeps the number, not the reference
		found = append(found, mentions(c, "projects/"+t.project+"/"+t.scope+"/", `"IPAddress":"`+ip, forwardingRules)...)
	}
	paths := holders(c, t.path())
	for _, user := range found {
		paths = append(paths, user.path())
	}
	return paths
}

func checkUnused(c rest.Cloud, t target, r doc.Object) error {
	if by := users(c, t, r); len(by) > 0 {
		return inUse.Errorf("The %s resource '%s' is already being used by '%s'", t.kind().noun(), t.path(), by[0])
	}
	return nil
}

// Package gcpname reads Google's spellings of where something is. The sandbox has its own, so that a mistake here shows.
package gcpname

import "strings"

// Region returns the region of a zone, or the region itself. A region ends in a digit, and a zone does not.
func Region(location string) string {
	if i := strings.LastIndexByte(location, '-'); i > 0 && strings.TrimRight(location, "0123456789") == location {
		return location[:i]
	}
	return location
}

// Relative returns the projects/... path in a URL. Anything else comes back as it is.
func Relative(link string) string {
	if strings.HasPrefix(link, "projects/") {
		return link
	}
	return link[strings.Index(link, "/projects/")+1:]
}

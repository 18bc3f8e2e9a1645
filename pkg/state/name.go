package state

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A record's name is PROJECT/LOCATION/CLUSTER/MANAGER.json. Names are part of
// the stored format: a change here would lose every record already stored.
const (
	nameFolders = 3
	nameSuffix  = ".json"
	maxPart     = 120
)

// windowsDevice matches the names that Windows reserves in every folder, whatever their extension.
var windowsDevice = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)$`)

func (k Key) parts() []string { return []string{k.Project, k.Location, k.Cluster, k.Manager} }

func (k Key) name() (string, error) {
	for i, part := range k.parts() {
		// JSON would not give invalid UTF-8 back as it was.
		if part == "" || !utf8.ValidString(part) {
			field := []string{"project", "location", "cluster", "manager"}[i]
			return "", fmt.Errorf("record %q: its %s is empty or not valid text", k.parts(), field)
		}
	}
	return strings.Join(k.pattern(), "/") + nameSuffix, nil
}

// escape makes text one file name that no other text has, also where case is
// ignored: every byte but a-z, 0-9 and "-" becomes "_" and two hex digits.
func escape(text string) string {
	var out strings.Builder
	device := windowsDevice.MatchString(text)
	for i, c := range []byte(text) {
		if plain := 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-'; plain && (i > 0 || !device) {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "_%02x", c)
		}
	}
	if out.Len() <= maxPart {
		return out.String()
	}
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s__%x", out.String()[:maxPart/2], sum[:16])
}

// pattern holds the escaped parts of a key. An empty part matches anything.
type pattern []string

func (k Key) pattern() pattern {
	parts := k.parts()
	for i, part := range parts {
		parts[i] = escape(part)
	}
	return parts
}

// folders returns the folders that all matching names start with.
func (p pattern) folders() []string {
	if i := slices.Index(p, ""); i >= 0 {
		return p[:i]
	}
	return p[:nameFolders]
}

// matches is false for hidden files and for whatever else cannot be a record.
func (p pattern) matches(name string) bool {
	name, isJSON := strings.CutSuffix(name, nameSuffix)
	return isJSON && slices.EqualFunc(p, strings.Split(name, "/"), func(want, part string) bool {
		return part != "" && part[0] != '.' && (want == "" || want == part)
	})
}

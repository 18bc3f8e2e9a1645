package diff

import (
	"slices"
	"strconv"
	"strings"
)

// CompareVersions orders GKE versions, such as 1.34.9-gke.1131000, by their
// numbers. A version sorts before the longer ones that it is the start of.
func CompareVersions(a, b string) int { return slices.Compare(numbers(a), numbers(b)) }

// Satisfies reports whether a live version is at or above a floor. The aliases
// "latest" and "-" pick a version at creation, and after that any satisfies them.
func Satisfies(live, floor string) bool {
	if floor == "" || floor == "latest" || floor == "-" {
		return true
	}
	least := numbers(floor)
	return len(least) > 0 && slices.Compare(numbers(live), least) >= 0
}

func numbers(version string) []uint64 {
	out := make([]uint64, 0, 4)
	for digits := range strings.FieldsFuncSeq(version, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.ParseUint(digits, 10, 64) // Too many digits give the largest number.
		out = append(out, n)
	}
	return out
}

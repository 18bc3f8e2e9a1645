package textrule

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxQuotedBytes is how much of a user's key or value an error repeats.
const MaxQuotedBytes = 80

// Quote makes a user's text safe to print, and short.
func Quote(text string) string {
	if len(text) > MaxQuotedBytes {
		return strconv.Quote(strings.ToValidUTF8(text[:MaxQuotedBytes], "")) + "..."
	}
	return strconv.Quote(text)
}

// Printable quotes text only if a terminal might act on it.
func Printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

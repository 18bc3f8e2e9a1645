// Package report shows plans, results, graphs and progress to people and to programs.
//
// Names, values and messages come from manifests and from servers. Each output
// format escapes them in one place, so that they stay text.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gkeup/gkeup/internal/escape"
)

// Safe returns s as one line, with control characters spelled out as Go spells them.
func Safe(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if escape.Steers(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// value spells a setting as JSON, which tells "1" from 1 and shows an empty string.
func value(v any) string {
	if v == nil {
		return "(unset)"
	}
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return fmt.Sprint(v)
	}
	return strings.TrimSuffix(b.String(), "\n")
}

// entities makes s safe, then spells with the format each ASCII character that markup might give a meaning.
func entities(s, format string) string {
	var b strings.Builder
	for _, r := range Safe(s) {
		if r >= utf8.RuneSelf || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -/", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, format, r)
		}
	}
	return b.String()
}

// count returns "1 node" or "2 nodes".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

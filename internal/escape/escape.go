// Package escape knows which characters must not reach a terminal or a browser as they are.
package escape

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// Steers reports whether a terminal or a browser would obey the character instead of showing it.
func Steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Encoded spells as \uXXXX the steering characters beyond ASCII's controls, which the JSON and
// YAML encoders let through. The values stay the same if all of them are inside double quotes.
func Encoded(text []byte) []byte {
	var out bytes.Buffer
	for {
		at := bytes.IndexFunc(text, func(r rune) bool { return r > '~' && Steers(r) })
		if at < 0 {
			out.Write(text)
			return out.Bytes()
		}
		r, size := utf8.DecodeRune(text[at:])
		out.Write(text[:at])
		fmt.Fprintf(&out, `\u%04x`, r)
		text = text[at+size:]
	}
}

package manifest

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// chunk is the text of one document. Files are cut into chunks so that the documents of one
// file are parsed in parallel, and a syntax error in one hides nothing in the others.
type chunk struct {
	start Position
	text  string
	json  bool
}

// at turns a line and column of the chunk into a position in its file.
func (c *chunk) at(line, column int) Position {
	if line == 1 {
		column += c.start.Column - 1
	}
	return Position{c.start.File, c.start.Line + line - 1, column}
}

// advance returns the position after text that starts at p.
func (p Position) advance(text string) Position {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		p.Line += strings.Count(text, "\n")
		p.Column, text = 1, text[last+1:]
	}
	p.Column += utf8.RuneCountInString(text)
	return p
}

// split returns the documents of a file that are not empty.
func split(file string, data []byte, problems *Errors) []chunk {
	start := Position{file, 1, 1}
	if len(data) > maxFileBytes {
		problems.add(Position{File: file}, "%v", errTooLarge)
		return nil
	}
	text := toUTF8(data)
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			problems.add(start.advance(text[:i]), "this is not UTF-8 or UTF-16 text: save the file as UTF-8")
			return nil
		}
		if r < ' ' && r != '\n' && r != '\t' {
			problems.add(start.advance(text[:i]), "control character %q: remove it, and save the file as UTF-8 text", r)
			return nil
		}
	}
	var chunks []chunk
	var err *Error
	body := strings.TrimLeft(text, " \t\n")
	if strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") {
		chunks, err = splitJSON(start, text)
	}
	// What is not JSON may be YAML in flow style, unless the file's name says otherwise.
	if err != nil && strings.EqualFold(filepath.Ext(file), ".json") {
		problems.add(err.Position, "%s", err.Message)
		return nil
	}
	if chunks == nil {
		chunks = splitYAML(file, text)
	}
	if len(chunks) > maxDocuments {
		problems.add(chunks[maxDocuments].start, "the file has more than %d documents: split it", maxDocuments)
		return nil
	}
	return chunks
}

// toUTF8 returns text with LF line ends and no byte order marks. What cannot be decoded becomes invalid UTF-8.
func toUTF8(data []byte) string {
	// Without a byte order mark, UTF-16 shows in the zero byte of a manifest's first, ASCII, character.
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), data[0] != 0 && data[1] == 0:
		data = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), data[0] == 0 && data[1] != 0:
		data = fromUTF16(data, binary.BigEndian)
	}
	text := strings.TrimLeft(string(data), "\uFEFF")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	// Files that were joined with cat keep their marks, and old Windows tools end a file with Ctrl-Z.
	return strings.TrimSuffix(strings.ReplaceAll(text, "\n\uFEFF", "\n"), "\x1a")
}

// fromUTF16 differs from x/text's decoder in that it does not hide damage behind U+FFFD.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	const invalid = 0xFF
	out := make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r == utf8.RuneError {
				break
			}
			data = data[2:]
		}
		out = utf8.AppendRune(out, r)
	}
	if len(data) > 0 {
		out = append(out, invalid)
	}
	return out
}

// splitYAML cuts at the markers --- and ..., which YAML allows nowhere else at the start of a line.
func splitYAML(file, text string) []chunk {
	var chunks []chunk
	from, fromLine, offset, number, content := 0, 1, 0, 1, false
	cut := func(to, toLine int) {
		if content {
			chunks = append(chunks, chunk{start: Position{file, fromLine, 1}, text: text[from:offset]})
		}
		from, fromLine, content = to, toLine, false
	}
	for line := range strings.Lines(text) {
		rest := line
		switch {
		case isMarker(line, "---"):
			cut(offset, number)
			rest = line[3:]
		case isMarker(line, "...") && isBlank(line[3:]), !content && strings.HasPrefix(line, "%YAML"):
			cut(offset+len(line), number+1)
			rest = ""
		}
		content = content || !isBlank(rest)
		offset, number = offset+len(line), number+1
		if len(chunks) > maxDocuments {
			return chunks
		}
	}
	cut(0, 0)
	return chunks
}

func isMarker(line, marker string) bool {
	rest, ok := strings.CutPrefix(line, marker)
	return ok && (rest == "" || rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\n')
}

// isBlank reports whether a line holds at most a comment.
func isBlank(line string) bool {
	line = strings.TrimLeft(line, " \t\n")
	return line == "" || line[0] == '#'
}

// marks counts the punctuation that separates values. No mark starts more than two.
func (c *chunk) marks() int {
	count := 0
	for line := range strings.Lines(c.text) {
		// A line that looks like a comment may be the end of a quoted string, or hold one of YAML's other line breaks.
		if isBlank(line) && !strings.ContainsAny(line, "\"'\u0085\u2028\u2029") {
			continue
		}
		for i := range len(line) {
			switch line[i] {
			case ',', ':', '[', '{', '?':
				count++
			case '-':
				if i+1 == len(line) || line[i+1] <= ' ' || line[i+1] >= utf8.RuneSelf {
					count++
				}
			}
		}
	}
	return count
}

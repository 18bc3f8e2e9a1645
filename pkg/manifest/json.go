package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gkeup/gkeup/internal/textrule"
)

// JSON has a reader of its own because the YAML parser refuses some of it: surrogate pairs,
// tabs in some places, and one document after another.

// splitJSON returns the values of a stream. The elements of a top-level array count as values.
func splitJSON(at Position, text string) ([]chunk, *Error) {
	chunks := []chunk{}
	decoder := json.NewDecoder(strings.NewReader(text))
	done, inArray := 0, false
	for len(chunks) <= maxDocuments {
		rest := strings.TrimLeft(text[decoder.InputOffset():], " \t\n")
		var value valueLength
		var err error
		if inArray && strings.HasPrefix(rest, "]") || !inArray && strings.HasPrefix(rest, "[") {
			_, err = decoder.Token()
			inArray = !inArray
		} else {
			err = decoder.Decode(&value)
		}
		if errors.Is(err, io.EOF) && !inArray {
			break
		}
		if err != nil {
			return nil, jsonError(at, text[done:], int(decoder.InputOffset())-done, err)
		}
		if value > 0 {
			end := int(decoder.InputOffset())
			start := end - int(value)
			at, done = at.advance(text[done:start]), start
			chunks = append(chunks, chunk{start: at, text: text[start:end], json: true})
		}
	}
	return chunks, nil
}

// valueLength decodes any value into its length, which saves a copy of it.
type valueLength int

func (v *valueLength) UnmarshalJSON(data []byte) error {
	*v = valueLength(len(data))
	return nil
}

// jsonError places the error of the value at an offset. A Decoder's own offsets skip what Token has read.
func jsonError(at Position, text string, offset int, err error) *Error {
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal([]byte(text[offset:]), new(valueLength)), &syntax) && syntax.Offset > 0 {
		offset += int(syntax.Offset) - 1
	}
	return &Error{at.advance(text[:offset]), fmt.Sprintf("invalid JSON: %s; look for a missing or extra comma, quote or bracket, or a comment", textrule.Printable(err.Error()))}
}

// jsonParser turns a value that splitJSON has found valid into the nodes that the YAML parser would give.
type jsonParser struct {
	text    string
	decoder *json.Decoder
	offset  int
	at      Position
}

func parseJSON(text string) *yaml.Node {
	p := jsonParser{text: text, decoder: json.NewDecoder(strings.NewReader(text)), at: Position{Line: 1, Column: 1}}
	p.decoder.UseNumber()
	return p.value()
}

func (p *jsonParser) value() *yaml.Node {
	start := len(p.text) - len(strings.TrimLeft(p.text[p.decoder.InputOffset():], " \t\n,:"))
	p.at, p.offset = p.at.advance(p.text[p.offset:start]), start
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.at.Line, Column: p.at.Column}
	token, _ := p.decoder.Token() // The text is valid.
	switch token := token.(type) {
	case json.Delim:
		n.Kind = yaml.SequenceNode
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for p.decoder.More() {
			n.Content = append(n.Content, p.value())
		}
		_, _ = p.decoder.Token()
	case string:
		n.Tag, n.Value, n.Style = "!!str", token, yaml.DoubleQuotedStyle
	case json.Number:
		n.Value = token.String()
	case bool:
		n.Value = strconv.FormatBool(token)
	default:
		n.Tag, n.Value = "!!null", "null"
	}
	return n
}

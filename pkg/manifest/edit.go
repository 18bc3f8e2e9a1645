package manifest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gkeup/gkeup/internal/schema"
	"github.com/gkeup/gkeup/internal/textrule"
	"github.com/gkeup/gkeup/pkg/tree"
)

// Edit applies assignments of the form PATH=VALUE to a file that holds one cluster, and returns it as YAML
// with its comments. The result is a valid manifest; if it would not be, the error is an Errors.
//
// A path such as spec.nodePools["general"].config.machineType may leave out "spec.". A list's entry that
// is not there is added. Text is taken as it stands, a list or a map is written in YAML's brackets,
// and null removes a field or an entry.
func Edit(filename string, data []byte, assignments ...string) ([]byte, error) {
	var problems Errors
	if len(assignments) > 0 {
		data = edit(filename, data, assignments, &problems)
	}
	if err := problems.err(); err != nil {
		return nil, err
	}
	_, err := Parse(context.Background(), filename, data)
	if errors.As(err, &problems) && len(assignments) > 0 {
		// The lines are those of a text that nobody has seen.
		for _, problem := range problems {
			if problem.File == filename {
				problem.Line, problem.Column = 0, 0
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

func edit(filename string, data []byte, assignments []string, problems *Errors) []byte {
	chunks := split(filename, data, problems)
	var document *yaml.Node
	if len(chunks) == 1 {
		document = chunks[0].syntax(problems)
	}
	if document == nil || chunks[0].resolve(document.Content[0], problems).root == nil {
		if len(*problems) == 0 {
			problems.add(Position{File: filename}, "only a file with exactly one document can be edited")
		}
		return nil
	}
	keepBlankLines(document, strings.Split(chunks[0].text, "\n"))
	for _, assignment := range assignments {
		err := assign(document.Content[0], assignment)
		// A value can have several faults, and each problem is one line.
		faults, several := errors.AsType[Errors](err)
		if err != nil && !several {
			faults = Errors{{Message: err.Error()}}
		}
		for _, fault := range faults {
			problems.add(Position{}, "cannot set %s: %v", textrule.Quote(assignment), fault)
		}
	}
	out, err := encode(document)
	if err != nil {
		problems.add(Position{File: filename}, "%v", err)
	}
	return blankLine.ReplaceAll(out, nil)
}

// blankComment stands in for a blank line, which the YAML library would drop.
const blankComment = "#gkeup:blank-line"

var blankLine = regexp.MustCompile(`(?m)^ *` + blankComment + `$`)

func keepBlankLines(n *yaml.Node, lines []string) {
	for i, child := range n.Content {
		startsLine := n.Style&yaml.FlowStyle == 0 && i > 0 && (n.Kind == yaml.SequenceNode || i%2 == 0)
		above := child.Line - 2
		if child.HeadComment != "" {
			above -= strings.Count(child.HeadComment, "\n") + 1
		}
		if startsLine && above >= 0 && above < len(lines) && lines[above] == "" {
			child.HeadComment = strings.TrimSuffix(blankComment+"\n"+child.HeadComment, "\n")
		}
		keepBlankLines(child, lines)
	}
}

func assign(root *yaml.Node, assignment string) error {
	path, text, err := parseAssignment(assignment)
	if err != nil {
		return err
	}
	f := format().root
	for _, step := range path {
		switch next := childOf(f, step.Key); {
		case f == format().cluster && format().misplaced[step.Key] != "":
			return errors.New(format().misplaced[step.Key])
		case next == nil && f.Type == schema.Object:
			return fmt.Errorf("unknown key %s: %s", textrule.Quote(step.Key), suggestKey(f, step.Key))
		case next == nil:
			return fmt.Errorf("the path goes on below a field that holds %s: end it before %s", typeName(f), textrule.Quote(step.Key))
		case f.Type == schema.List && f.KeyFields == nil:
			return errors.New("this list is set as a whole: end the path at it, and write the value in brackets")
		case f.Type == schema.List && !step.Bracket:
			return errors.New(`name the list's entry in brackets, as in nodePools["general"]`)
		default:
			f = next
		}
	}
	value, err := parseValue(f, text)
	if err != nil {
		return err
	}
	inherits := slices.ContainsFunc(root.Content, func(n *yaml.Node) bool { return n.Value == "extends" })
	return editor{value, inherits}.set(format().root, root, path)
}

// parseAssignment cuts at the first = that ends a path, as a key in brackets may hold one too.
func parseAssignment(assignment string) (path tree.Path, value string, err error) {
	err = errors.New("write PATH=VALUE")
	for i, c := range assignment {
		if c != '=' {
			continue
		}
		if path, err = tree.ParsePath(assignment[:i]); err == nil {
			if format().root.Fields[path[0].Key] == nil {
				path = slices.Concat(tree.Path{{Key: "spec"}}, path)
			}
			return path, assignment[i+1:], nil
		}
	}
	if strings.Contains(assignment, "[") && !strings.Contains(assignment, `"`) {
		err = fmt.Errorf("%w; in a shell, put single quotes around the whole", err)
	}
	return nil, "", err
}

// parseValue returns nil for null.
func parseValue(f *schema.Field, text string) (*yaml.Node, error) {
	if text == "null" {
		return nil, nil
	}
	var problems Errors
	c := chunk{start: Position{Line: 1, Column: 1}, text: text}
	n := &node{file: &c.start.File, shape: scalarShape, text: text}
	// Quotes are taken as YAML's, so that "null" can be written, and "1.34" means what it means in a file.
	if f.Type == schema.Object || f.Elem != nil || strings.HasPrefix(text, `"`) {
		if written := c.parse(&problems).root; written != nil {
			n = written
		}
		if err := problems.err(); err != nil {
			return nil, err
		}
	}
	value := (&decoder{problems: &problems, partial: true}).value(f, n)
	if err := problems.err(); err != nil {
		return nil, err
	}
	return yamlOf(f, value), nil
}

// editor makes one assignment.
type editor struct {
	// value is nil for null.
	value *yaml.Node
	// inherits is set if the document extends another, so that a null has a default to unset.
	inherits bool
}

var errShared = errors.New("the path leads through an anchor, an alias or a merge key, so other places would change too: edit the file by hand")

func (e editor) set(f *schema.Field, parent *yaml.Node, path tree.Path) error {
	if parent.Anchor != "" || parent.Kind == yaml.AliasNode || slices.ContainsFunc(parent.Content, func(n *yaml.Node) bool { return n.Tag == "!!merge" }) {
		return errShared
	}
	kind, width := yaml.MappingNode, 2
	if f.Type == schema.List {
		kind, width = yaml.SequenceNode, 1
	}
	if parent.Kind != kind || len(parent.Content) == 0 {
		parent.Kind, parent.Tag, parent.Value, parent.Style, parent.Content = kind, "", "", 0, nil
	}
	key, last := path[0].Key, len(path) == 1
	i := indexOf(f, parent, key)
	if i >= 0 && kind == yaml.SequenceNode && indexOf(f, &yaml.Node{Content: parent.Content[i+1:]}, key) >= 0 {
		return fmt.Errorf("the file has several entries %s: edit it by hand", textrule.Quote(key))
	}
	if i < 0 && e.value == nil && f.Type == schema.List {
		return fmt.Errorf("the file has no entry %s", textrule.Quote(key))
	}
	if last && e.value == nil && (f.Type == schema.List || !f.Shared && !e.inherits) {
		if i >= 0 {
			parent.Content = slices.Delete(parent.Content, i+1-width, i+1)
		}
		return nil
	}
	if i < 0 {
		if kind == yaml.MappingNode {
			parent.Content = append(parent.Content, yamlText(key))
		}
		i, parent.Content = len(parent.Content), append(parent.Content, &yaml.Node{})
	}
	child := parent.Content[i]
	if last {
		if child.Anchor != "" {
			return errShared
		}
		value := e.value
		if value == nil {
			value = yamlOf(nil, nil)
		}
		child.Kind, child.Tag, child.Value, child.Style, child.Content = value.Kind, value.Tag, value.Value, value.Style, value.Content
	}
	if kind == yaml.SequenceNode {
		addKeyFields(f, child, key)
	}
	if last {
		return nil
	}
	return e.set(childOf(f, key), child, path[1:])
}

// indexOf returns the index of a map's value or of a list's entry, or -1.
func indexOf(f *schema.Field, parent *yaml.Node, key string) int {
	for i, child := range parent.Content {
		if parent.Kind == yaml.MappingNode {
			if i%2 == 0 && child.Value == key {
				return i + 1
			}
			continue
		}
		entry := tree.Tree{}
		for j := 0; j+1 < len(child.Content); j += 2 {
			entry[child.Content[j].Value] = child.Content[j+1].Value
		}
		if f.Key(entry) == key {
			return i
		}
	}
	return -1
}

// addKeyFields gives a list's entry the fields of its key that it lacks.
func addKeyFields(list *schema.Field, entry *yaml.Node, key string) {
	entry.Kind = yaml.MappingNode
	for i, part := range slices.Backward(strings.SplitN(key, ":", len(list.KeyFields))) {
		if indexOf(list.Elem, entry, list.KeyFields[i]) < 0 {
			entry.Content = slices.Insert(entry.Content, 0, yamlText(list.KeyFields[i]), yamlText(part))
		}
	}
}

package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/deskbrid/deskbrid/messages"
)

func opensObject(word string) bool { return strings.HasPrefix(strings.TrimSpace(word), "{") }

// cutObject parses the { … } that words begin with, and returns the words after it.
func cutObject(params []messages.Param, words []string) (m members, rest []string, err error) {
	// Inside the braces, a word that begins with a dash follows a comma, a colon or a bracket.
	for i, word := range words {
		closes := strings.HasSuffix(strings.TrimSpace(word), "}")
		if closes && (i+1 == len(words) || strings.HasPrefix(words[i+1], "-")) {
			m, err = parseObject(params, words[:i+1])
			return m, words[i+1:], err
		}
	}
	return nil, nil, errors.New("the parameters begin with { but do not end with }; only flags may follow them")
}

func parseObject(params []messages.Param, words []string) (members, error) {
	// A request may be pasted whole, with its type.
	params = append(slices.Clip(params), messages.Param{Name: "type", Kind: messages.KindString})
	object := messages.Param{Name: "the request", Kind: messages.KindObject, Fields: params}
	// {pid:5} is what a shell leaves of {"pid":5}. YAML would take it for one key.
	if len(words) > 1 || !strings.ContainsAny(words[0], " \t\r\n\"',") {
		return objectFromWords(object, words)
	}
	return objectFromText(object, words[0])
}

// objectFromText parses JSON, or the relaxed form, which is YAML's flow style.
func objectFromText(object messages.Param, word string) (members, error) {
	text := []byte(word)
	if !utf8.Valid(text) {
		return nil, errors.New("the parameters are not UTF-8; a write takes other bytes with format base64")
	}
	var m members
	if json.Unmarshal(text, &m) == nil {
		return m, nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		reason := strings.TrimPrefix(err.Error(), "yaml: ")
		return nil, fmt.Errorf("the parameters are neither JSON nor { key: value }: %s", reason)
	}
	if hasYAMLIndicator(document.Content[0], strings.Split(word, "\n")) {
		return nil, errors.New("put text in quotes when it begins with !, & or *")
	}
	return objectFromYAML(object, document.Content[0])
}

// hasYAMLIndicator reports whether YAML took the start of some value for a tag, an anchor or an alias,
// and so left it out.
// It looks at the source, because a lone ! leaves no trace in the node.
func hasYAMLIndicator(node *yaml.Node, lines []string) bool {
	if node.Line <= len(lines) {
		line := []rune(lines[node.Line-1])
		if node.Column <= len(line) && strings.ContainsRune("!&*", line[node.Column-1]) {
			return true
		}
	}
	return slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return hasYAMLIndicator(child, lines) })
}

// objectFromYAML takes types from the table rather than from YAML, so that 8080 can be an argument.
func objectFromYAML(object messages.Param, node *yaml.Node) (members, error) {
	if node.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s must be an object, as in { key: value }", object.Name)
	}
	m := members{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := pair[0].Value, pair[1]
		if key, _, attached := strings.Cut(name, ":"); attached && value.Value == "" {
			return nil, fmt.Errorf("put a space after %.64q", key+":")
		}
		if m[name] != nil {
			return nil, fmt.Errorf("%.64q is given twice", name)
		}
		p, known := member(object, name)
		if !known {
			m[name] = unknownValue
			continue
		}
		var err error
		m[name], err = valueFromYAML(p, value)
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

func valueFromYAML(p messages.Param, node *yaml.Node) (json.RawMessage, error) {
	switch {
	case node.Tag == "!!null" && node.Value != "~": // YAML reads ~ as null, but here it is a directory
		return encode(nil), nil
	case p.Kind == messages.KindObject, p.Kind == messages.KindMap:
		m, err := objectFromYAML(p, node)
		return encode(m), err
	case p.Kind == messages.KindStrings:
		if node.Kind != yaml.SequenceNode || slices.ContainsFunc(node.Content, notText) {
			return nil, fmt.Errorf(`%s must be an array of strings, as in ["a", "b"]`, p.Name)
		}
		var items []string
		for _, item := range node.Content {
			items = append(items, item.Value)
		}
		return array(p, items)
	case notText(node):
		return nil, fmt.Errorf("%s must be one %s; put text in quotes", p.Name, p.Kind)
	}
	return scalar(p, node.Value)
}

func notText(node *yaml.Node) bool { return node.Kind != yaml.ScalarNode }

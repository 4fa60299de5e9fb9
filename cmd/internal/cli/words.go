package cli

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/deskbrid/deskbrid/messages"
)

// This file reads { key: "value" } after a shell has split it and removed the
// quotes. A word holds one value at most, so punctuation counts only at a
// word's ends, and only where the words around it call for it.

// objectFromWords parses words that run from an object's { to its }.
func objectFromWords(object messages.Param, words []string) (members, error) {
	m := members{}
	for words = unwrap(words); len(words) > 0; {
		if words[0] == "" || words[0] == "," {
			words = words[1:]
			continue
		}
		name, attached, ok := strings.Cut(words[0], ":")
		if !ok {
			return nil, fmt.Errorf("%s has a word where a key and a colon belong; "+
				"put quotes around a value that has spaces", object.Name)
		}
		words = words[1:]
		if attached != "" {
			words = slices.Insert(words, 0, attached)
		}
		p, known := member(object, name)
		switch {
		case !known:
			m[name] = unknownValue
			return m, nil
		case m[name] != nil:
			return nil, fmt.Errorf("%.64q is given twice", name)
		case len(words) == 0:
			return nil, fmt.Errorf("%.64q has no value", name)
		}
		var err error
		m[name], words, err = cutValue(object, p, words)
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

// unwrap removes the brackets from the first and the last word.
func unwrap(words []string) []string {
	words = slices.Clone(words)
	words[0] = words[0][1:]
	last := len(words) - 1
	words[last] = words[last][:len(words[last])-1]
	// In ["a", ""] the last word is an empty value and a bracket, because brackets that open without a space also
	// close without one.
	emptyValue := last > 0 && words[0] != "" &&
		(strings.HasSuffix(words[last-1], ",") || strings.HasSuffix(words[last-1], ":"))
	if words[last] == "" && !emptyValue {
		words = words[:last]
	}
	if len(words) > 0 && words[0] == "" {
		words = words[1:]
	}
	return words
}

// cutValue parses the value of p that words begin with, and returns the words after it.
func cutValue(parent, p messages.Param, words []string) (value json.RawMessage, rest []string, err error) {
	if p.Kind != messages.KindString && strings.TrimSuffix(words[0], ",") == "null" {
		return encode(nil), words[1:], nil
	}
	switch p.Kind {
	case messages.KindStrings:
		if words, rest, err = cutBracketed(parent, p, words, "[", "]"); err == nil {
			value, err = arrayFromWords(p, words)
		}
	case messages.KindObject, messages.KindMap:
		var m members
		if words, rest, err = cutBracketed(parent, p, words, "{", "}"); err == nil {
			m, err = objectFromWords(p, words)
		}
		value = encode(m)
	default:
		var text string
		if text, rest, err = cutWord(p, words); err == nil {
			value, err = scalar(p, text)
		}
	}
	return value, rest, err
}

// cutWord takes one value and the comma after it. A comma at the end of the last string is part of that string.
func cutWord(p messages.Param, words []string) (text string, rest []string, err error) {
	text, rest = words[0], words[1:]
	switch {
	case len(rest) == 0:
		if p.Kind == messages.KindInteger || p.Kind == messages.KindBoolean {
			text = strings.TrimSuffix(text, ",")
		}
	case strings.HasSuffix(text, ","):
		text = text[:len(text)-1]
	case rest[0] == ",":
		rest = rest[1:]
	default:
		return "", nil, fmt.Errorf("a comma is missing after a value of %s; "+
			"put quotes around a value that has spaces", p.Name)
	}
	// A regular expression is not unescaped: it has its own escapes, and \b means something else in it.
	if p.Name != "pattern" && p.Name != "grep" && p.Name != "screen" {
		text = escape.ReplaceAllStringFunc(text, unescape)
	}
	return text, rest, nil
}

var bareKey = regexp.MustCompile(`^\w+:$`)

// cutBracketed finds the end of an array or an object. That is the closing bracket which is followed by the end of
// parent or by its next key.
func cutBracketed(
	parent, p messages.Param, words []string, opening, closing string,
) (inside, rest []string, err error) {
	if !strings.HasPrefix(words[0], opening) {
		return nil, nil, fmt.Errorf("%s must be an %s, in %s %s", p.Name, p.Kind, opening, closing)
	}
	for i, word := range words {
		word, comma := strings.CutSuffix(word, ",")
		rest = words[i+1:]
		if !comma && len(rest) > 0 && rest[0] == "," {
			comma, rest = true, rest[1:]
		}
		ends := len(rest) == 0
		if !ends && comma {
			name, _, colon := strings.Cut(rest[0], ":")
			_, known := member(parent, name)
			ends = colon && known || bareKey.MatchString(rest[0]) && (closing == "]" || word == closing)
		}
		if ends && strings.HasSuffix(word, closing) {
			return append(words[:i:i], word), rest, nil
		}
	}
	return nil, nil, fmt.Errorf("%s has no closing %s, or no comma after it", p.Name, closing)
}

var commaWithoutSpace = regexp.MustCompile(`,[^ ]`)

func arrayFromWords(p messages.Param, words []string) (json.RawMessage, error) {
	// ["a","b"] and ["a,b"] arrive as the same word.
	if len(words) == 1 && p.Name == "args" && commaWithoutSpace.MatchString(strings.Trim(words[0], "[]")) {
		return nil, fmt.Errorf("cannot tell whether a comma in %s parts two of them: put a space after it if so, "+
			"or put single quotes around the whole { … }", p.Name)
	}
	var items []string
	for words = unwrap(words); len(words) > 0; {
		item, rest, err := cutWord(p, words)
		if err != nil {
			return nil, err
		}
		items, words = append(items, item), rest
	}
	return array(p, splitNames(p, items))
}

// escape matches JSON's escapes, and \a, \e, \v, \xNN and \NNN. Any other backslash is text.
var escape = regexp.MustCompile(`\\(u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|` +
	`x[[:xdigit:]]{2}|[0-3][0-7]{2}|[abefnrtv"\\])`)

func unescape(sequence string) string {
	if sequence == `\e` {
		return "\x1b"
	}
	quoted := `"` + sequence + `"`
	text, err := strconv.Unquote(quoted)
	if err != nil {
		_ = json.Unmarshal([]byte(quoted), &text) // only a surrogate gets here, and JSON takes any
	}
	return text
}

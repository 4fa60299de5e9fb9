package messages

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Object is a JSON object whose values are not decoded yet.
type Object map[string]json.RawMessage

// Take removes a member and returns it. Null means absent.
func (o Object) Take(name string) json.RawMessage {
	raw := o[name]
	delete(o, name)
	if string(raw) == "null" {
		return nil
	}
	return raw
}

// ParseObject splits a request line into its members.
func ParseObject(line []byte) (Object, error) {
	// encoding/json would silently turn invalid bytes into U+FFFD.
	if !utf8.Valid(line) {
		return nil, InvalidJSON.Errorf(`the line is not UTF-8; send other bytes with "format":"base64"`)
	}
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if !json.Valid(line) {
		syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(line, new(struct{})))
		return nil, InvalidJSON.Errorf(
			"the line is not JSON: %v at byte %d; send one object a line", syntax, syntax.Offset)
	}
	members := splitObject(bytes.Clone(line))
	if members == nil {
		return nil, InvalidJSON.Errorf(`the line is %s, not an object such as {"type":"ping"}`, kindOf(line))
	}
	if hasLoneSurrogate(line) {
		return nil, InvalidJSON.Errorf(
			`a \u escape is half of a surrogate pair; send bytes that are not UTF-8 with "format":"base64"`)
	}
	return members, nil
}

// hasLoneSurrogate searches valid JSON for an escape that is half of a surrogate pair, which would also become
// U+FFFD. Python writes one for each stray byte of a file's name, and JavaScript for an emoji cut in two.
func hasLoneSurrogate(line []byte) bool {
	unit := func(digits []byte) rune {
		n, _ := strconv.ParseUint(string(digits[:4]), 16, 16)
		return rune(n)
	}
	for {
		_, escape, found := bytes.Cut(line, []byte(`\`))
		if !found {
			return false
		}
		line = escape[1:]
		if escape[0] != 'u' || !utf16.IsSurrogate(unit(line)) {
			continue
		}
		low, paired := bytes.CutPrefix(line[4:], []byte(`\u`))
		if !paired || utf16.DecodeRune(unit(line), unit(low)) == utf8.RuneError {
			return true
		}
		line = low
	}
}

// splitObject returns the members of a valid JSON object, or nil for any other value. With encoding/json, this step
// alone would be a fifth of the daemon's work on a keystroke.
func splitObject(valid []byte) Object {
	if valid[0] != '{' {
		return nil
	}
	members := Object{}
	var name string
	for i, depth, from := 1, 0, 1; i < len(valid); i++ {
		switch c := valid[i]; {
		case c == '"':
			for i++; valid[i] != '"'; i++ {
				if valid[i] == '\\' {
					i++
				}
			}
		case c == '{' || c == '[':
			depth++
		case depth > 0:
			if c == '}' || c == ']' {
				depth--
			}
		case c == ':':
			name, _ = unquote(bytes.TrimSpace(valid[from:i]))
			from = i + 1
		case (c == ',' || c == '}') && from > 1:
			members[name], from = bytes.TrimSpace(valid[from:i]), i+1
		}
	}
	return members
}

// unquote returns a valid JSON value as a string, if it is one.
func unquote(raw []byte) (string, bool) {
	if raw[0] != '"' {
		return "", false
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1]), true
	}
	var s string
	err := json.Unmarshal(raw, &s)
	return s, err == nil
}

package mcp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// The daemon bounds output by max_bytes. These constants bound the rest of a reply.
const (
	maxArray  = 32 << 10 // bytes of JSON
	maxString = 4 << 10
	maxCell   = 300 // a string in a row of a list
)

// outputFields are the fields that hold what a program printed.
var outputFields = []string{"data", "output", "stdout", "stderr", "output_tail", "background_output"}

// truncationHints says how to get at what was left out of an array.
var truncationHints = map[string]string{
	"processes":  "narrow the list with name or tracked",
	"runs":       "give the last run_id as before for the next page",
	"lines":      "use terminal_read, or make the terminal smaller",
	"scrollback": "terminal_read with offset or grep finds older output",
}

// truncate shortens a reply that is too large, and marks each place where it does.
func (c *call) truncate(reply object) {
	for _, field := range c.action.Fields {
		raw := reply[field.Name]
		if !reply.has(field.Name) || slices.Contains(outputFields, field.Name) {
			continue
		}
		if raw[0] != '[' {
			reply[field.Name] = clip(raw, maxString)
			continue
		}
		items := decode[[]json.RawMessage](raw)
		newestLast := field.Name == "scrollback"
		if newestLast {
			slices.Reverse(items)
		}
		kept, which := fit(items), "first"
		if newestLast {
			slices.Reverse(kept)
			which = "last"
		}
		reply[field.Name] = encode(kept)
		if len(kept) < len(items) {
			c.notef("%s.", strings.TrimSuffix(fmt.Sprintf("Only the %s %d of %d %s fit: %s",
				which, len(kept), len(items), field.Name, truncationHints[field.Name]), ": "))
		}
	}
}

// fit returns as many items as there is room for.
func fit(items []json.RawMessage) []json.RawMessage {
	kept, room := []json.RawMessage{}, maxArray
	for _, item := range items {
		if item[0] == '{' {
			item = clip(item, maxCell)
		}
		room -= len(item) + 1
		if room < 0 {
			break
		}
		kept = append(kept, item)
	}
	return kept
}

// clip shortens the strings in a value, and marks each cut.
func clip(raw json.RawMessage, limit int) json.RawMessage {
	if len(raw) <= limit {
		return raw
	}
	switch raw[0] {
	case '"':
		if text := decode[string](raw); len(text) > limit {
			head := strings.ToValidUTF8(text[:limit], "")
			return encode(fmt.Sprintf("%s…[%d more bytes]", head, len(text)-len(head)))
		}
	case '[':
		var words []string
		if json.Unmarshal(raw, &words) != nil {
			break
		}
		for i, word := range words {
			limit -= len(word) + 1
			if limit < 0 {
				return encode(append(words[:i], fmt.Sprintf("…[%d more]", len(words)-i)))
			}
		}
	case '{':
		members := decode[object](raw)
		for name, member := range members {
			members[name] = clip(member, limit)
		}
		return encode(members)
	}
	return raw
}

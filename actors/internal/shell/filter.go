package shell

import (
	"bytes"
	"regexp"
)

// helperEcho matches the echo of the handshake, or as much of it as has come, and that of the trigger.
var helperEcho = regexp.MustCompile(`(?m) (\{ __dk.*|__dk *)$`)

// A HelperFilter takes the echo of the handshake and the trigger out of text that is searched before the shell
// has erased them.
type HelperFilter struct {
	open bool // the committed text ends within an echo, whose line has wrapped
}

// Filter implements text.Matcher's Filter.
func (f *HelperFilter) Filter(text []byte, committed bool) []byte {
	open := f.open
	if open {
		end := bytes.IndexByte(text, '\n')
		if end < 0 {
			return nil
		}
		text, open = text[end:], false
	}
	if bytes.Contains(text, []byte(trigger)) {
		open = helperEcho.Match(text[bytes.LastIndexByte(text, '\n')+1:])
		text = helperEcho.ReplaceAll(text, nil)
	}
	if committed {
		f.open = open
	}
	return text
}

package shell

import (
	"bytes"
)

// helperEcho matches the end of a line that echoes the trigger, or the handshake or as much of it as has come.
var helperEcho = lazyRegexp(`(?m) (\{ __dk.*|__dk *|__dk_begin.*|set -g __dk.*|\\printf '\\033\]7717.*)$`)

// A HelperFilter hides the echo of the handshake and the trigger from a pattern. The shell erases that echo a moment
// later, but a pattern sees each line for as long as it shows.
type HelperFilter struct {
	midEcho bool // the committed text ends in the middle of an echo, because its line has wrapped
}

// Filter returns text without the echo. Only committed text changes the state, since the rest is passed again.
func (f *HelperFilter) Filter(text []byte, committed bool) []byte {
	midEcho := f.midEcho
	if midEcho {
		end := bytes.IndexByte(text, '\n')
		if end < 0 {
			return nil
		}
		text, midEcho = text[end:], false
	}
	if bytes.Contains(text, []byte(trigger)) || bytes.Contains(text, []byte("]7717")) {
		midEcho = helperEcho().Match(lastLine(text))
		text = helperEcho().ReplaceAll(text, nil)
	}
	if committed {
		f.midEcho = midEcho
	}
	return text
}

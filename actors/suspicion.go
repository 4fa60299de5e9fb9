package actors

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/messages"
)

// maxJudgedLine is how much of a line that comes in pieces is remembered for confirm.patterns.
const maxJudgedLine = 64 << 10

// A suspicion is the finding that some input must be confirmed.
type suspicion struct{ summary string }

// A typedLine is what has been typed since the last Enter.
type typedLine struct {
	Text   []byte `json:"text,omitempty"`
	Secret bool   `json:"secret,omitempty"` // some of it went to a password prompt
}

// add takes more input, and keeps at most the last keep bytes.
func (t *typedLine) add(data []byte, keep int, secret bool) {
	if i := bytes.LastIndexAny(data, "\r\n\x03"); i >= 0 {
		t.Text, t.Secret, data = nil, false, data[i+1:]
	}
	t.Text = append(t.Text, data[max(0, len(data)-keep):]...)
	t.Text = t.Text[max(0, len(t.Text)-keep):]
	t.Secret = t.Secret || secret && len(data) > 0
}

var pasteBrackets = regexp.MustCompile("\x1b\\[20[01]~")

// edited returns typed text as a line editor would have it after the simplest of its keys.
func edited(typed []byte) []byte {
	var text []byte
	line := 0 // where the present one begins
	for _, b := range pasteBrackets.ReplaceAll(typed, nil) {
		switch b {
		case '\r', '\n':
			text = append(text, '\n')
			line = len(text)
		case 0x7f, '\b':
			_, size := utf8.DecodeLastRune(text[line:])
			text = text[:len(text)-size]
		case 0x15, 0x03: // C-u, C-c
			text = text[:line]
		case 0x17: // C-w
			text = text[:line+bytes.LastIndexByte(bytes.TrimRight(text[line:], " "), ' ')+1]
		default:
			text = append(text, b)
		}
	}
	return text
}

func (e *Env) matches(text []byte) bool {
	return slices.ContainsFunc(e.patterns, func(re *regexp.Regexp) bool { return re.Match(text) })
}

// suspect judges input that would follow a line, at a password prompt or not. It returns nil if that may go ahead.
func (l *leaf) suspect(call *messages.Call, line typedLine, data []byte, secret bool) *suspicion {
	if !call.RequireConfirmation && len(l.env.patterns) == 0 {
		return nil
	}
	typed := data
	if bytes.ContainsAny(data, "\r\n") {
		typed = slices.Concat(line.Text, data)
	}
	text := edited(typed)
	// Both, since the program may take the editing keys for something else.
	if !call.RequireConfirmation && !l.env.matches(data) && !l.env.matches(text) && !l.env.matches(typed) {
		return nil
	}
	target := strconv.Itoa(l.handle.Pid)
	if l.handle.PTY != nil {
		target = cmp.Or(l.child.Spec.Name, l.handle.Key)
	}
	if secret || line.Secret {
		return &suspicion{fmt.Sprintf("%s: ******** (input at a password prompt)", target)}
	}
	return &suspicion{target + ": " + string(typed)}
}

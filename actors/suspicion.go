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
	// The last Recent bytes were typed while Group had the foreground. Another program may have taken
	// the rest, as a pager does its q.
	Group  int `json:"group,omitempty"`
	Recent int `json:"recent,omitempty"`
}

// add takes more input, and keeps at most the last keep bytes.
func (t *typedLine) add(data []byte, keep int, secret bool) {
	if i := bytes.LastIndexAny(data, "\r\n\x03"); i >= 0 {
		t.Text, t.Secret, data = nil, false, data[i+1:]
	}
	t.Text = append(t.Text, data[max(0, len(data)-keep):]...)
	t.Text = t.Text[max(0, len(t.Text)-keep):]
	t.Secret = t.Secret || secret && len(data) > 0
	t.Recent = min(t.Recent+len(data), len(t.Text))
}

// enters are the keys that can make a shell run its line: C-d does in line mode, and C-o in readline.
const enters = "\r\n\x04\x0f"

var pasteBrackets = regexp.MustCompile("\x1b\\[20[01]~")

// edited returns typed text as a line editor would have it after the simplest of its keys,
// and whether there were no others.
func edited(typed []byte) (text []byte, sure bool) {
	sure = true
	line := 0 // where the present one begins
	for _, b := range pasteBrackets.ReplaceAll(typed, nil) {
		switch b {
		case 0x04: // C-d
		case '\r', '\n', 0x0f:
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
			text, sure = append(text, b), sure && b >= ' '
		}
	}
	return text, sure
}

func (e *Env) matches(text []byte) bool {
	return slices.ContainsFunc(e.patterns, func(re *regexp.Regexp) bool { return re.Match(text) })
}

// suspect judges input that would follow a line, at a password prompt or not. It returns nil if that may go ahead.
func (l *leaf) suspect(call *messages.Call, line typedLine, data []byte, secret bool) *suspicion {
	if !call.RequireConfirmation && len(l.env.patterns) == 0 {
		return nil
	}
	if !bytes.ContainsAny(data, enters) {
		line.Text, line.Recent = nil, 0
	}
	typed := slices.Concat(line.Text, data)
	matches := func(typed []byte) bool {
		text, sure := edited(typed)
		// As it came too, if the editing keys may have done something else.
		return l.env.matches(text) || (!sure || l.handle.PTY == nil) && l.env.matches(typed)
	}
	earlier := len(line.Text) - line.Recent
	if !call.RequireConfirmation && !l.env.matches(data) && !matches(typed) && (earlier == 0 || !matches(typed[earlier:])) {
		return nil
	}
	target := strconv.Itoa(l.handle.Pid)
	if l.handle.PTY != nil {
		target = cmp.Or(l.child.Spec.Name, l.handle.Key)
	}
	if secret || line.Secret {
		return &suspicion{fmt.Sprintf("%s: ******** (input at a password prompt)", target)}
	}
	text := bytes.ReplaceAll(pasteBrackets.ReplaceAll(typed, nil), []byte("\r"), []byte("\n"))
	return &suspicion{target + ": " + string(text)}
}

package approval

import (
	"bytes"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/messages"
)

// MaxLine is how much of a line that is typed in pieces is remembered for confirm.patterns.
const MaxLine = 64 << 10

// Line is what has been typed since the last Enter. It is saved in the ledger.
type Line struct {
	Text   []byte `json:"text,omitempty"`
	Secret bool   `json:"secret,omitempty"` // some of it went to a password prompt
	// The last Recent bytes were typed while Group was in the foreground. Another program may have
	// consumed the rest, as a pager consumes its q.
	Group  int `json:"group,omitempty"`
	Recent int `json:"recent,omitempty"`
}

// Add takes more input, and keeps at most the last keep bytes.
func (l *Line) Add(data []byte, keep int, secret bool) {
	if i := bytes.LastIndexAny(data, "\r\n\x03"); i >= 0 {
		l.Text, l.Secret, data = nil, false, data[i+1:]
	}
	l.Text = append(l.Text, data[max(0, len(data)-keep):]...)
	l.Text = l.Text[max(0, len(l.Text)-keep):]
	l.Secret = l.Secret || secret && len(data) > 0
	l.Recent = min(l.Recent+len(data), len(l.Text))
}

// Input is input that is about to be written to a child.
type Input struct {
	Target string // what the summary calls the child
	Line   Line   // what came before it
	Data   []byte
	Pipe   bool // it goes to a pipe, where no key edits the line
	Secret bool // it goes to a password prompt
}

// ReviewInput returns the hold that a call's input needs, or nil if it may go ahead.
func (ps Patterns) ReviewInput(call *messages.Call, in Input) *Hold {
	if call.Confirmed || !call.RequireConfirmation && len(ps) == 0 {
		return nil
	}
	line := in.Line
	if !bytes.ContainsAny(in.Data, enters) {
		line.Text, line.Recent = nil, 0
	}
	typed := slices.Concat(line.Text, in.Data)
	matchesLine := func(typed []byte) bool {
		text, sure := edited(typed)
		// If the editing keys may have done something else, the unedited bytes are tried too.
		return ps.match(string(text)) || (!sure || in.Pipe) && ps.match(string(typed))
	}
	earlier := len(line.Text) - line.Recent
	if !call.RequireConfirmation && !ps.match(string(in.Data)) && !matchesLine(typed) &&
		(earlier == 0 || !matchesLine(typed[earlier:])) {
		return nil
	}
	if in.Secret || line.Secret {
		return &Hold{Call: call, Summary: in.Target + ": ******** (input at a password prompt)"}
	}
	text := bytes.ReplaceAll(pasteBrackets.ReplaceAll(typed, nil), []byte("\r"), []byte("\n"))
	return &Hold{Call: call, Summary: ps.shorten(in.Target + ": " + string(text))}
}

// enters are the keys that can make a shell run its line: C-d does in line mode, and C-o in readline.
const enters = "\r\n\x04\x0f"

var pasteBrackets = regexp.MustCompile("\x1b\\[20[01]~")

// edited returns typed text as a line editor would have it after the simplest of its keys,
// and whether those were the only keys in it.
func edited(typed []byte) (text []byte, sure bool) {
	sure = true
	line := 0 // where the current line begins in text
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

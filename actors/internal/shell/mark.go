package shell

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A mark is how the shell reports: ESC ] 7717 ; nonce ; kind BEL, which terminals ignore. The nonce is
// new for each command and is never echoed, so a recording of earlier output cannot hold it.
type mark struct {
	nonce  string
	kind   markKind
	status int // of markEnd and markPrompt
	// text is, in those two, the directory, unless that has a control character. In the answer to a challenge or
	// to a marked shell's handshake, it tells the kind of shell.
	text string
}

// endsLine reports whether the shell has finished with a line.
func (m mark) endsLine() bool { return m.kind == markEnd || m.kind == markPrompt }

type markKind string

const (
	markReady     markKind = "r" // the shell is reading the command
	markLoaded    markKind = "l" // the shell has the whole command, and waits for Enter
	markStart     markKind = "s"
	markEnd       markKind = "e"
	markPrompt    markKind = "p" // a marked shell is about to print its prompt
	markOutputEnd markKind = "a" // the command is over; an end or prompt mark follows unless the shell exits
	markAccepted  markKind = "x" // fish has left its editor to run a line
	markShell     markKind = "i" // the answer to a challenge
)

const (
	markOpen  = "\x1b]7717;"
	markClose = '\a'
	maxMark   = 8 << 10
)

func newNonce() string { return strconv.FormatUint(rand.Uint64(), 36) }

// markFormat returns a mark as a printf format.
func markFormat(nonce string, kind markKind) string {
	return fmt.Sprintf(`\033]7717;%s;%s\007`, nonce, kind)
}

// cutMark returns the bytes before the first mark in p, the mark, and its length. If p has no whole mark the
// length is 0, and the part of p that is not returned may be the start of one.
func cutMark(p []byte) (before []byte, m mark, size int) {
	for from := 0; ; from++ {
		i := bytes.Index(p[from:], []byte(markOpen))
		if i < 0 {
			break
		}
		from += i
		body := p[from+len(markOpen) : min(len(p), from+maxMark)]
		end := bytes.IndexFunc(body, func(r rune) bool { return r < ' ' })
		if end < 0 && len(p)-from < maxMark {
			return p[:from], mark{}, 0
		}
		if end >= 0 && body[end] == markClose {
			return p[:from], parseMark(string(body[:end])), len(markOpen) + end + 1
		}
	}
	for n := min(len(p), len(markOpen)-1); n > 0; n-- {
		if string(p[len(p)-n:]) == markOpen[:n] {
			return p[:len(p)-n], mark{}, 0
		}
	}
	return p, mark{}, 0
}

func parseMark(body string) mark {
	var fields [4]string
	copy(fields[:], strings.SplitN(body, ";", len(fields)))
	status, _ := strconv.Atoi(fields[2])
	return mark{nonce: fields[0], kind: markKind(fields[1]), status: status, text: fields[3]}
}

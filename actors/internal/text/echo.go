package text

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

// TTY is the state of a terminal just before a write.
type TTY struct {
	Echo      bool   `json:"Echo"`      // termios ECHO
	LineMode  bool   `json:"LineMode"`  // termios ICANON
	Paste     bool   `json:"Paste"`     // the program has bracketed paste on, as a line editor does at its prompt
	AltScreen bool   `json:"AltScreen"` // the alternate screen is showing
	Earlier   []byte `json:"Earlier"`   // what earlier writes typed since the last Enter, if known
}

const (
	// maxPrompt is how far into a line the echo of a line editor may start.
	maxPrompt = 512
	// maxHeld is the most that is held of a line that may yet turn out to be echo.
	maxHeld = 16 << 10
)

// prompts are the endings by which a prompt is recognised when its line editor does not turn on bracketed paste,
// as those of Python and of older shells do not.
var prompts = []string{"$ ", "# ", "% ", ">>> ", "... "}

// weakPrompts also start lines of ordinary output, so they count only where the write went
// to something that may be a line editor.
var weakPrompts = []string{"> ", ") "}

// echo removes the echo of one write from the lines that follow it. There are two kinds,
// and input that is typed ahead gets both. The kernel's is exact, in order, and comes at
// once. A line editor's comes after a prompt when the editor gets to it, and may be redrawn
// in any way until its line ends. A copy of the input that follows no prompt is output.
type echo struct {
	kernel     []typedLine // what the kernel has yet to echo
	editor     typedSet
	echoesLeft int    // lines that an editor has yet to echo
	firstLine  []byte // the first line typed, earlier writes included
	earlier    int    // how much of that may have been echoed before this write

	raw         bool // the write went to a program that does its own echo, if any
	editing     bool // bracketed paste is on
	session     int  // goes up whenever editing changes
	onFirstLine bool // no line has ended yet

	held         []byte // the committed part of the unfinished line
	inEditorEcho bool   // the rest of this line is an editor's echo
	prompt       []byte // what came before that echo

	line, out []byte // scratch
}

// newEcho returns nil if typed has no echo.
func newEcho(typed []byte, tty TTY) *echo {
	lines := typedLines(typed)
	if len(lines) == 0 || tty.AltScreen && !tty.Echo {
		return nil
	}
	e := &echo{raw: !tty.LineMode && !tty.Echo, session: 1, onFirstLine: true}
	e.editing = e.raw && tty.Paste
	if tty.Echo {
		for _, line := range lines {
			line.entered = line.entered && tty.LineMode // otherwise Enter may show as ^M
			e.kernel = append(e.kernel, line)
		}
	}
	if tty.LineMode && !tty.Echo {
		lines = lines[1:] // With echo off in line mode, the first line is a password.
	} else if all := typedLines(slices.Concat(tty.Earlier, typed)); len(all) == len(lines) {
		e.firstLine, e.earlier = all[0].text, max(0, len(all[0].text)-len(lines[0].text))
		lines[0].text = e.firstLine
	}
	enter := bytes.IndexAny(typed, "\r\n")
	if e.raw && !e.editing && enter < 0 && utf8.RuneCount(e.firstLine) == 1 {
		return nil // A single key, such as a pager's command, is not echoed.
	}
	e.editor, e.echoesLeft = newTypedSet(lines)

	// An editor at its prompt prints nothing but the line until it has ended it. That covers
	// what cannot be foreseen: history, completion and the text of earlier writes.
	if e.editing && enter >= 0 && !bytes.ContainsAny(typed[:enter], interrupts) {
		e.inEditorEcho = true
		if len(e.firstLine) > 0 {
			e.markEchoed(e.editor.find(e.firstLine, e.session))
		}
	}
	return e
}

// finished reports that no more echo can come.
func (e *echo) finished() bool {
	return len(e.kernel) == 0 && e.echoesLeft == 0 && len(e.held) == 0 &&
		!e.onFirstLine && !e.editing && !e.inEditorEcho
}

func (e *echo) markEchoed(typed *typedLine) {
	if typed.echoesLeft > 0 {
		typed.echoesLeft--
		e.echoesLeft--
	}
	if e.editing {
		typed.session = e.session
	}
}

// setEditing notes that an editor has begun or accepted a line.
func (e *echo) setEditing(on, rowEmpty bool) {
	e.session++
	e.editing = on
	if !on && rowEmpty && len(e.held) == 0 {
		e.inEditorEcho = false // The editor echoed nothing, as after stty -echo.
	}
}

// strip takes committed text and returns as much as is now known not to be echo.
func (e *echo) strip(text []byte) []byte {
	e.out = e.out[:0]
	for len(text) > 0 && !e.finished() {
		part, rest, ended := bytes.Cut(text, newline)
		e.held = append(e.held, part...)
		text = rest
		if ended {
			e.endLine()
		} else if len(e.held) > maxHeld {
			e.release()
		}
	}
	e.out = append(e.out, text...)
	return e.out
}

// release passes on the start of a line that is longer than the kernel would echo.
func (e *echo) release() {
	e.withoutEcho(e.held, len(e.held), true)
	if e.inEditorEcho {
		e.held = e.held[:0]
		return
	}
	n := charBefore(e.held, len(e.held)-maxHeld/2)
	e.out = append(e.out, e.held[:n]...)
	e.held, e.onFirstLine = append(e.held[:0], e.held[n:]...), false
}

// endLine passes on the held line without its echo, and not at all if that is all it was.
func (e *echo) endLine() {
	line, echoed := e.held, true
	if e.inEditorEcho {
		line = e.prompt
	} else if rest, ok := e.kernelEcho(line); ok {
		line, e.kernel = rest, e.kernel[1:]
	} else if at, typed, whole := e.editorEcho(line); whole {
		line = line[:at]
		e.markEchoed(typed)
	} else {
		echoed = e.onFirstLine && e.raw && len(line) == 0 // An empty first line is the echo of an Enter alone.
	}
	if !echoed || len(line) > 0 {
		e.out = append(append(e.out, line...), '\n')
	}
	e.held, e.prompt, e.inEditorEcho, e.onFirstLine = e.held[:0], nil, false, false
}

// visible returns the unfinished line without its echo, given its last row and the cursor
// in that.
func (e *echo) visible(row []byte, cursor int, redrawing bool) []byte {
	e.line = append(append(e.line[:0], e.held...), row...)
	return e.withoutEcho(e.line, len(e.held)+cursor, redrawing)
}

func (e *echo) withoutEcho(line []byte, cursor int, redrawing bool) []byte {
	if e.inEditorEcho {
		return e.prompt
	}
	if len(e.kernel) > 0 {
		typed := e.kernel[0]
		if e.onFirstLine && typed.entered {
			return nil // This is earlier output or the echo, and only the newline will tell which.
		}
		if rest, ok := e.kernelEcho(line); ok && !typed.entered {
			return rest
		}
		if n := overlap(line, typed.text); n > 0 {
			return line[:len(line)-n]
		}
	}
	// To make a terminal wrap, an editor prints a blank and then returns. But one character
	// and a blank is more likely a prompt.
	written, wrapping := bytes.CutSuffix(line[:cursor], []byte(" "))
	at, typed, whole := e.editorEcho(written)
	if wrapping && !redrawing && len(written)-at < 2 {
		at, typed, whole = e.editorEcho(line[:cursor])
	}
	if typed == nil {
		return line
	}
	// From a redraw on, the line need no longer look like what was typed.
	if redrawing && (!whole || typed.entered && (e.editing || wrapping)) {
		e.inEditorEcho, e.prompt = true, slices.Clone(line[:at])
		e.markEchoed(typed)
	}
	return line[:at]
}

// kernelEcho returns a line without the kernel's next echo, if it has that.
func (e *echo) kernelEcho(line []byte) (rest []byte, ok bool) {
	if len(e.kernel) == 0 {
		return nil, false
	}
	typed := e.kernel[0]
	if !typed.entered {
		before, after, ok := bytes.Cut(line, typed.text)
		if !ok {
			return nil, false
		}
		return slices.Concat(before, after), true
	}
	rest, ok = bytes.CutSuffix(line, typed.text)
	if typed.keys || ok && e.onFirstLine {
		return nil, true // what comes before it is the late echo of an earlier write
	}
	return rest, ok
}

// editorEcho finds where, after a prompt, the rest of line is the start or the whole of a
// typed line.
func (e *echo) editorEcho(line []byte) (at int, typed *typedLine, whole bool) {
	if e.onFirstLine && e.raw && len(line) > 0 {
		if i := bytes.Index(e.firstLine, line); i >= 0 && i <= e.earlier {
			if typed := e.editor.find(e.firstLine, e.session); typed != nil {
				return 0, typed, i+len(line) == len(e.firstLine)
			}
		}
	}
	// A blank alone is the end of a prompt, even if a typed line was indented.
	for at := range min(len(bytes.TrimRight(line, " ")), maxPrompt) {
		if e.isPrompt(line[:at]) {
			if typed := e.editor.find(line[at:], e.session); typed != nil {
				return at, typed, len(line)-at == len(typed.text)
			}
		}
	}
	return 0, nil, false
}

func (e *echo) isPrompt(p []byte) bool {
	if e.editing {
		last, _ := utf8.DecodeLastRune(p)
		return !unicode.IsLetter(last) && !unicode.IsDigit(last)
	}
	if len(p) < 2 || p[len(p)-1] != ' ' {
		return false
	}
	ends := func(s string) bool { return bytes.HasSuffix(p, []byte(s)) }
	return slices.ContainsFunc(prompts, ends) || e.raw && slices.ContainsFunc(weakPrompts, ends)
}

// overlap returns the length of the longest end of line that is a start of typed.
func overlap(line, typed []byte) int {
	for n := min(len(line), len(typed)); n > 0; n-- {
		if line[len(line)-n] == typed[0] && bytes.HasSuffix(line, typed[:n]) {
			return n
		}
	}
	return 0
}

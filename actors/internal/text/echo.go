package text

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

// TTY is the state of a terminal just before a write.
type TTY struct {
	Echo      bool   // termios ECHO
	LineMode  bool   // termios ICANON
	Paste     bool   // the program has bracketed paste on, as a line editor does at its prompt
	AltScreen bool   // the alternate screen is showing
	Earlier   []byte // what earlier writes typed since the last Enter, if known
}

const (
	// maxPrompt is how far into a line the echo of a line editor may start.
	maxPrompt = 512
	// maxHeld is the most that is held of a line that may yet turn out to be echo.
	maxHeld = 16 << 10
)

// prompts are the endings by which a prompt is known when its editor does not announce
// itself with bracketed paste, as Python's and older shells' do not.
var prompts = []string{"$ ", "# ", "% ", ">>> ", "... "}

// weakPrompts also start lines of ordinary output, so they count only where the write went
// to something that may be a line editor.
var weakPrompts = []string{"> ", ") "}

// echo removes the echo of one write from the lines that follow it. There are two kinds,
// and input that is typed ahead gets both. The kernel's is exact, in order, and comes at
// once. A line editor's comes after a prompt when the editor gets to it, and may be redrawn
// in any way until its line ends.
type echo struct {
	kernel  []typedLine // what the kernel has yet to echo
	editor  []typedLine // what an editor may echo, sorted
	opening []byte      // the first line typed, earlier writes included
	earlier int         // how much of that may have been echoed before this write

	raw     bool // the write went to a program that does its own echo, if any
	editing bool // bracketed paste is on
	first   bool // no line has ended yet

	held    []byte // the settled part of the unfinished line
	latched bool   // the rest of this line is an editor's echo...
	prompt  []byte // ...and this came before it

	line, out []byte // scratch
}

type typedLine struct {
	text    []byte
	entered bool // Enter followed
	keys    bool // it had editing keys, so its echo is not its text
	copies  int  // how many more times an unannounced editor may echo it
}

// newEcho returns nil if typed has no echo.
func newEcho(typed []byte, tty TTY) *echo {
	if len(typed) == 0 || tty.AltScreen && !tty.Echo {
		return nil
	}
	e := &echo{raw: !tty.LineMode && !tty.Echo, first: true}
	e.editing = e.raw && tty.Paste
	lines := typedLines(typed)
	if len(lines) == 0 {
		return nil
	}
	if tty.Echo {
		e.kernel = slices.Clone(lines)
	}
	if !tty.Echo && !e.raw {
		lines = lines[1:] // a password
	} else if all := typedLines(slices.Concat(tty.Earlier, typed)); len(all) == len(lines) {
		e.opening, e.earlier = all[0].text, max(0, len(all[0].text)-len(lines[0].text))
		lines[0].text = e.opening
	}
	// After Enter, a line editor prints nothing but the line until it has ended it. That
	// covers what cannot be foreseen: history, completion and the text of earlier writes.
	enter := bytes.IndexAny(typed, "\r\n")
	e.latched = e.editing && enter >= 0 && !bytes.ContainsAny(typed[:enter], interrupts)
	if e.raw && !e.editing && enter < 0 && utf8.RuneCount(e.opening) == 1 {
		return nil // a command key, as to a pager
	}

	slices.SortFunc(lines, func(a, b typedLine) int { return bytes.Compare(a.text, b.text) })
	for _, line := range lines {
		if last := len(e.editor) - 1; last >= 0 && bytes.Equal(e.editor[last].text, line.text) {
			e.editor[last].copies++
		} else if len(line.text) > 0 {
			e.editor = append(e.editor, line)
		}
	}
	return e
}

// interrupts are C-c, C-z and C-\, which throw away the line so far.
const interrupts = "\x03\x1a\x1c"

// typedLines splits input at each Enter, and applies the keys that every line editor shares
// with the kernel.
func typedLines(typed []byte) []typedLine {
	var lines []typedLine
	var keys scanner
	line := typedLine{copies: 1}
	for p := validUTF8(typed); len(p) > 0; {
		n := 1
		switch b := p[0]; {
		case b == '\r' || b == '\n':
			line.entered = true
			lines, line = append(lines, line), typedLine{copies: 1}
		case b == esc:
			n, _ = keys.scan(p)
			line.keys = true
		case b == '\b' || b == 0x7f:
			_, size := utf8.DecodeLastRune(line.text)
			line.text = line.text[:len(line.text)-size]
		case b == 0x15 || bytes.IndexByte([]byte(interrupts), b) >= 0: // C-u too
			line.text = nil
		case b < ' ' && b != '\t':
			line.keys = true
		default:
			line.text = append(line.text, b)
		}
		p = p[n:]
	}
	if len(line.text) > 0 {
		lines = append(lines, line)
	}
	return lines
}

// strip takes settled text and returns as much as is now known not to be echo.
func (e *echo) strip(text []byte) []byte {
	e.out = e.out[:0]
	for len(text) > 0 {
		part, rest, ended := bytes.Cut(text, newline)
		e.held, text = append(e.held, part...), rest
		if ended {
			e.endLine()
		} else if len(e.held) > maxHeld {
			// An editor's echo can be this long, and is latched by now. The kernel's cannot.
			if e.shown(e.held, len(e.held), true); e.latched {
				e.held = e.held[:0]
				break
			}
			n := charBefore(e.held, len(e.held)-maxHeld/2)
			e.out = append(e.out, e.held[:n]...)
			e.held, e.first = append(e.held[:0], e.held[n:]...), false
		}
	}
	return e.out
}

func (e *echo) endLine() {
	line, echoed := e.held, true
	if e.latched {
		line = e.prompt
	} else if rest, ok := e.kernelEcho(line); ok {
		line, e.kernel = rest, e.kernel[1:]
	} else if at, typed := e.editorEcho(line); typed != nil && typed.completeIn(line[at:]) {
		line = line[:at]
		typed.copies--
	} else {
		// An Enter alone has an empty line for its echo.
		echoed = e.first && e.raw && len(line) == 0
	}
	if !echoed || len(line) > 0 {
		e.out = append(append(e.out, line...), '\n')
	}
	e.held, e.prompt, e.latched, e.first = e.held[:0], nil, false, false
}

// visible returns the unfinished line without its echo, given its last row and the cursor
// in that.
func (e *echo) visible(row []byte, cursor int, redrawing bool) []byte {
	if e.latched {
		return e.prompt
	}
	e.line = append(append(e.line[:0], e.held...), row...)
	return e.shown(e.line, len(e.held)+cursor, redrawing)
}

func (e *echo) shown(line []byte, cursor int, redrawing bool) []byte {
	if e.latched {
		return e.prompt
	}
	if len(e.kernel) > 0 {
		typed := e.kernel[0]
		if e.first && typed.entered {
			return nil // printed before the write, or its echo: the newline will tell
		}
		if rest, ok := bytes.CutPrefix(line, typed.text); ok && !typed.entered {
			return rest
		}
		if n := overlap(line, typed.text); n > 0 {
			return line[:len(line)-n]
		}
	}
	at, typed := e.editorEcho(line[:cursor])
	if typed == nil {
		return line
	}
	// From a redraw on, the line need no longer look like what was typed.
	if redrawing && (e.editing && typed.entered || !typed.completeIn(line[at:cursor])) {
		e.latched, e.prompt = true, slices.Clone(line[:at])
		typed.copies--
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
		return slices.Concat(before, after), ok
	}
	rest, ok = bytes.CutSuffix(line, typed.text)
	if typed.keys || ok && e.first {
		return nil, true // what comes before it is the late echo of an earlier write
	}
	return rest, ok
}

// editorEcho finds where the rest of line is the start of a typed line, after a prompt.
func (e *echo) editorEcho(line []byte) (at int, typed *typedLine) {
	if len(e.editor) == 0 || len(line) == 0 {
		return 0, nil
	}
	// To make a terminal wrap, an editor prints a blank and then returns.
	line = bytes.TrimSuffix(line, []byte(" "))
	if e.first && e.raw && len(line) > 0 {
		if i := bytes.Index(e.opening, line); i >= 0 && i <= e.earlier {
			return 0, &typedLine{text: e.opening[i:], entered: e.find(e.opening).entered}
		}
	}
	for at := range min(len(line), maxPrompt) {
		if e.isPrompt(line[:at]) {
			if typed := e.find(line[at:]); typed != nil && (e.editing || typed.copies > 0) {
				return at, typed
			}
		}
	}
	return 0, nil
}

// find returns the first typed line that starts with prefix.
func (e *echo) find(prefix []byte) *typedLine {
	i, _ := slices.BinarySearchFunc(e.editor, prefix, func(line typedLine, p []byte) int {
		return bytes.Compare(line.text, p)
	})
	if i == len(e.editor) || !bytes.HasPrefix(e.editor[i].text, prefix) {
		return nil
	}
	return &e.editor[i]
}

func (e *echo) isPrompt(p []byte) bool {
	if e.editing {
		last, _ := utf8.DecodeLastRune(p)
		return !unicode.IsLetter(last) && !unicode.IsDigit(last)
	}
	if len(p) == 0 || p[len(p)-1] != ' ' {
		return false
	}
	ends := func(s string) bool { return bytes.HasSuffix(p, []byte(s)) }
	return slices.ContainsFunc(prompts, ends) || e.raw && slices.ContainsFunc(weakPrompts, ends)
}

// setEditing notes that an editor has begun or accepted a line.
func (e *echo) setEditing(on, rowEmpty bool) {
	if e.editing = on; !on && rowEmpty && len(e.held) == 0 {
		e.latched = false // it echoed nothing, as after stty -echo
	}
}

// completeIn reports whether echoed, a start of the line, is all of it.
func (t *typedLine) completeIn(echoed []byte) bool { return len(echoed) >= len(t.text) }

// overlap returns the length of the longest end of line that is a start of typed.
func overlap(line, typed []byte) int {
	for n := min(len(line), len(typed)); n > 0; n-- {
		if line[len(line)-n] == typed[0] && bytes.HasSuffix(line, typed[:n]) {
			return n
		}
	}
	return 0
}

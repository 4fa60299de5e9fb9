package text

import (
	"bytes"
	"regexp"
	"slices"
)

const (
	// quoteWindow is how much of the text before a match's last line is kept, to quote it from.
	quoteWindow = 64 << 10
	// matcherCols replaces pipeCols, and is smaller because each redraw means searching the row again.
	matcherCols = 4096
	// savedStateInterval is how many bytes of the unfinished line lie between saved states.
	savedStateInterval = 128
)

// A Matcher looks for a pattern in the text of a stream as it arrives. It sees the
// unfinished line, and each state of a line before that is redrawn. So it holds back no
// rows: what is drawn after a move to another row is a new line to it.
type Matcher struct {
	re        *regexp.Regexp
	automaton *automaton
	decoder   decoder
	echo      *echo
	// Filter removes what the pattern must not see; the default removes nothing. Committed text is passed once. The
	// unfinished line may still change, so it is passed at every search.
	Filter func(text []byte, committed bool) []byte

	recent []byte // the end of the committed text
	cut    bool   // recent starts with a character that is only there as context
	state  *state // after the committed text

	row         []byte       // scratch
	seen        []byte       // the unfinished text at the last search
	savedStates []savedState // the automaton's states at intervals along seen

	match string
	found bool
}

type savedState struct {
	offset int
	state  *state
}

// NewMatcher returns a Matcher for re, which comes from regexp.Compile.
func NewMatcher(re *regexp.Regexp) *Matcher {
	m := &Matcher{re: re, automaton: newAutomaton(re), Filter: func(text []byte, _ bool) []byte { return text }}
	m.state = m.automaton.start
	m.decoder.observer, m.decoder.Page.oneRow = m, true
	m.decoder.Page.MaxHeld = min(matcherCols, maxHeldFor(len(m.automaton.prog.Inst)))
	m.SetCols(0)
	return m
}

// SetCols gives the terminal's width, so that CR returns to where a long line wrapped.
func (m *Matcher) SetCols(cols int) {
	if cols <= 0 {
		cols = m.decoder.Page.MaxHeld
	}
	m.decoder.Page.Cols = cols
}

// SkipEcho leaves out the echo of typed, which was written to a terminal in the state tty.
// Call it before Feed, and feed what was printed from that write on.
func (m *Matcher) SkipEcho(typed []byte, tty TTY) { m.echo = newEcho(typed, tty) }

// Feed takes the next bytes of the stream and returns the first match so far, if there is
// one. A match may span any number of lines, but one that begins more than 64 KiB back
// can be quoted by its last line alone.
func (m *Matcher) Feed(p []byte) (match string, ok bool) {
	m.FeedPart(p)
	m.search(false)
	return m.match, m.found
}

// FeedPart is Feed for bytes that are known to have more after them, so that their last line is not tried as it stands.
func (m *Matcher) FeedPart(p []byte) (match string, ok bool) {
	for block := range slices.Chunk(p, blockSize) {
		if m.found {
			break
		}
		m.decoder.write(block)
		m.drain()
	}
	return m.match, m.found
}

func (m *Matcher) redrawing() { m.search(true) }

func (m *Matcher) inEcho() bool { return m.echo != nil }

func (m *Matcher) pasteMode(on bool) {
	m.search(true)
	if m.echo != nil {
		m.echo.setEditing(on, len(m.row) == 0)
	}
}

// drain searches the text that has been committed.
func (m *Matcher) drain() {
	g := &m.decoder.Page
	g.trim()
	text := m.Filter(g.committed(), true)
	if m.echo != nil {
		text = m.echo.strip(text)
		if m.echo.finished() {
			m.echo = nil
		}
	}
	if len(text) > 0 && !m.found {
		if len(m.recent) > 2*quoteWindow {
			m.recent = append(m.recent[:0], m.recent[charBefore(m.recent, len(m.recent)-quoteWindow):]...)
			m.cut = true
		}
		m.recent = append(m.recent, text...)
		m.state = m.automaton.run(m.state, text)
		m.savedStates = m.savedStates[:0]
	}
	g.discard()
	if m.state.Matched && !m.found {
		m.extractMatch(m.unfinished(false))
	}
}

// unfinished returns the text after the committed text.
func (m *Matcher) unfinished(redrawing bool) []byte {
	var cursor int
	m.row, cursor = m.decoder.Page.appendRow(m.row[:0])
	if m.echo == nil {
		return m.Filter(m.row, false)
	}
	return m.Filter(m.echo.visible(m.row, cursor, redrawing), false)
}

// search searches the text as it stands, going over only what has changed since last time.
func (m *Matcher) search(redrawing bool) {
	m.drain()
	if m.found {
		return
	}
	text := m.unfinished(redrawing)
	s, done := m.state, 0
	for i, saved := range m.savedStates {
		if !bytes.HasPrefix(text[done:], m.seen[done:saved.offset]) {
			m.savedStates = m.savedStates[:i]
			break
		}
		s, done = saved.state, saved.offset
	}
	m.seen = append(m.seen[:done], text[done:]...)
	for done+savedStateInterval < len(text) {
		next := charBefore(text, done+savedStateInterval)
		s, done = m.automaton.run(s, text[done:next]), next
		m.savedStates = append(m.savedStates, savedState{done, s})
	}
	if m.automaton.run(s, text[done:]).Accepts {
		m.extractMatch(text)
	}
}

// extractMatch asks package regexp for the match that the automaton has found.
func (m *Matcher) extractMatch(unfinished []byte) {
	text := append(m.recent, unfinished...)
	m.found = true
	re, group := m.re, 0
	if m.cut {
		// A character must come first, so that ^ and \b do not take the cut for a start.
		if behind, err := regexp.Compile(`(?s:.)(` + m.automaton.source + `)`); err == nil {
			re, group = behind, 1
		}
	}
	if match := re.FindSubmatch(text); match != nil {
		m.match = string(match[group])
		return
	}
	text = bytes.TrimSuffix(text, newline)
	m.match = string(text[bytes.LastIndexByte(text, '\n')+1:])
}

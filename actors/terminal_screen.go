package actors

import (
	"encoding/binary"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/screen"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// A screen is rebuilt from its last snapshot and the output since, which is kept until the next one.
	// So snapshots bound both the time of that and the memory beyond the ring.
	snapshotEvery = 1 << 20
	snapshotAfter = 250 * time.Millisecond
	// maxAnswers bounds what a program that asks and never reads can make us hold.
	maxAnswers = 16 << 10
)

// display is a terminal's screen, and what it takes to have it again after a crash.
type display struct {
	screen *screen.Screen
	snapshot
	shown    int64 // the offset up to which the screen has had the output
	tidiness *task
}

// snapshot is the record in host.SlotScreen: five numbers, and then the emulator's own state.
type snapshot struct {
	offset, resizes int64
	size            host.Size
	stale           bool
	state           []byte // only while it is being restored
}

const snapshotHeader = 5 * 8

func loadSnapshot(h *host.Handle, first host.Size) snapshot {
	record := h.Ledger.Load(host.SlotScreen)
	if len(record) < snapshotHeader {
		return snapshot{size: first}
	}
	word := func(i int) int64 { return int64(binary.LittleEndian.Uint64(record[8*i:])) }
	return snapshot{
		offset: word(0), resizes: word(1), size: host.Size{Rows: int(word(2)), Cols: int(word(3))},
		stale: word(4) != 0, state: record[snapshotHeader:],
	}
}

func (t *terminal) saveSnapshot() {
	t.node.cancel(t.tidiness)
	t.tidiness = nil
	t.shell.Checkpoint()
	words := [5]int64{t.shown, t.resizes, int64(t.size.Rows), int64(t.size.Cols)}
	if t.stale {
		words[4] = 1
	}
	header, _ := binary.Append(nil, binary.LittleEndian, words) // fails only for other types
	if t.handle.Ledger.Store(host.SlotScreen, append(header, t.screen.Save()...)) {
		t.offset = t.shown
	}
}

func (t *terminal) restoreScreen() {
	t.snapshot = loadSnapshot(t.handle, t.child.Spec.Size)
	t.shown = t.output.End()
	if !t.rebuildScreen() {
		t.screen, t.stale = t.blankScreen(), true
		t.saveSnapshot()
	}
	if t.state = nil; t.resizes > 0 && t.output.Open() {
		_ = t.pty.Resize(t.size) // in case that the last worker died in mid-resize; else it changes nothing
	}
}

func (t *terminal) blankScreen() *screen.Screen {
	return screen.New(t.size.Rows, t.size.Cols, t.env.Config.Terminal.Scrollback)
}

func (t *terminal) rebuildScreen() (whole bool) {
	// The output that is replayed may be what the last actor died of.
	defer func() { whole = recover() == nil && whole }()
	var err error
	if t.state == nil {
		t.screen = t.blankScreen()
	} else if t.screen, err = screen.Restore(t.state); err != nil {
		return false
	}
	feed := func(p []byte, _ int64) { t.screen.Feed(p) }
	answered := max(t.offset, t.handle.Ledger.Word(host.WordAnswered))
	replay(t.output, t.offset, answered, feed)
	t.screen.Answers()
	replay(t.output, answered, t.shown, feed)
	t.answer()
	return true
}

// show takes in output.
func (t *terminal) show(p []byte, offset int64) (keep int64) {
	t.screen.Feed(p)
	t.shown = offset + int64(len(p))
	t.answer()
	t.shell.Output(p, offset)
	switch beyondRing := t.output.Start() - t.offset; {
	case beyondRing > snapshotEvery:
		t.saveSnapshot()
	case beyondRing > t.output.Capacity() && t.tidiness == nil:
		t.tidiness = t.node.after(snapshotAfter, "snapshot", func() {
			t.saveSnapshot()
			t.output.Trim(t.offset)
		})
	}
	return t.offset
}

// answer types the replies to the program's queries.
func (t *terminal) answer() {
	if answers := t.screen.Answers(); len(answers) > 0 && len(t.input.own) < maxAnswers {
		t.handle.Ledger.Raise(host.WordAnswered, t.shown)
		// At once, since from here on no other worker would answer.
		t.input.own = append(t.input.own, answers...)
		t.input.pourOwn()
		t.recordOwed()
		t.shell.Answered()
	}
}

func (t *terminal) resize(size host.Size) error {
	if t.exited {
		return t.ended("resize")
	}
	if size == t.size {
		return t.pty.Resize(size) // the program may have set another, as stty does
	}
	t.takeAll() // what was printed for the old size
	t.screen.Resize(size.Rows, size.Cols)
	t.size, t.resizes = size, t.resizes+1
	t.child.size.Store(&size)
	t.saveSnapshot()
	t.tryAll()
	return t.pty.Resize(size)
}

func (t *terminal) revision() int64 { return t.shown + t.resizes }

func (t *terminal) awaitScreen(call *messages.Call, r *messages.TerminalScreen) {
	t.park(t.paced(&waiter{call: call, brief: r.Scrollback == 0, try: func(expired bool) bool {
		if r.Since != nil && *r.Since == t.revision() && !expired && !t.exited {
			return false
		}
		call.Reply(t.describeScreen(r))
		return true
	}}), &r.Timeout)
}

func (t *terminal) describeScreen(r *messages.TerminalScreen) *messages.Screen {
	s := t.screen
	reply := &messages.Screen{
		Lines: s.Lines(), Rows: t.size.Rows, Cols: t.size.Cols, AltScreen: s.AltScreen(), Title: s.Title(),
		NextOffset: t.shown, Revision: t.revision(), Exited: t.exited, Stale: t.stale,
	}
	reply.Cursor.Row, reply.Cursor.Col, reply.Cursor.Visible = s.Cursor()
	if r.Scrollback > 0 {
		reply.Scrollback = append([]string{}, s.Scrollback(r.Scrollback)...)
	}
	if !r.Styles {
		return reply
	}
	m := s.Modes()
	reply.Modes = &messages.Modes{
		AppCursor: m.AppCursor, AppKeypad: m.AppKeypad, BracketedPaste: m.BracketedPaste,
		FocusEvents: m.FocusEvents, Mouse: m.Mouse, MouseSGR: m.MouseSGR,
	}
	reply.Styles = []messages.Span{}
	for _, span := range s.Spans() {
		reply.Styles = append(reply.Styles, messages.Span{
			Row: span.Row, Col: span.Col, Len: span.Len, Fg: colorOf(span.Fg), Bg: colorOf(span.Bg),
			Bold: span.Bold, Dim: span.Dim, Italic: span.Italic, Underline: span.Underline,
			Blink: span.Blink, Inverse: span.Inverse, Hidden: span.Hidden, Strike: span.Strike,
		})
	}
	return reply
}

func colorOf(c screen.Color) messages.Color {
	if index, ok := c.Palette(); ok {
		return messages.PaletteColor(uint8(index))
	}
	if r, g, b, ok := c.RGB(); ok {
		return messages.RGBColor(r, g, b)
	}
	return 0
}

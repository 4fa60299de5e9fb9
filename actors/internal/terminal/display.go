package terminal

import (
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/actors/internal/screen"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// display is a terminal's screen, and what it takes to have that screen again after a crash.
type display struct {
	handle *host.Handle
	screen *screen.Screen
	size   host.Size
	sizes  []text.Size // the last few, by which old output is read as text

	shown     int64 // the offset up to which the screen has had the output
	resizes   int64
	stale     bool  // the screen could not be rebuilt after a crash
	savedAt   int64 // the offset of the last snapshot
	savedSize int64 // its length

	updateAt      int64 // the offset at which the last synchronized update began
	updateTimeout *node.Task
}

// restoreDisplay rebuilds the screen from the last snapshot and the output since.
// The answers to queries that no actor has answered yet are left in the screen.
func restoreDisplay(h *host.Handle, spec child.Spec, scrollback int) *display {
	saved, stream := loadSnapshot(h, spec.Size), h.Streams[0]
	d := &display{
		handle: h, size: saved.size, shown: stream.End(),
		resizes: saved.resizes, stale: saved.stale, savedAt: saved.offset,
	}
	d.sizes = []text.Size{{Rows: d.size.Rows, Cols: d.size.Cols}}
	if !d.rebuild(saved.state, scrollback) {
		d.screen, d.stale = screen.New(d.size.Rows, d.size.Cols, scrollback), true
		d.save()
	}
	if d.resizes > 0 && stream.Open() {
		_ = h.PTY.Resize(d.size) // The last worker may have died in the middle of a resize.
	}
	return d
}

func (d *display) rebuild(state []byte, scrollback int) (whole bool) {
	// The output that is replayed may be what made the last actor panic.
	defer func() { whole = recover() == nil && whole }()
	var err error
	if state == nil {
		d.screen = screen.New(d.size.Rows, d.size.Cols, scrollback)
	} else if d.screen, err = screen.Restore(state); err != nil {
		return false
	}
	stream, feed := d.handle.Streams[0], func(p []byte, _ int64) { d.screen.Feed(p) }
	answered := max(d.savedAt, d.handle.Ledger.Word(host.WordAnswered))
	child.Replay(stream, d.savedAt, answered, feed)
	d.screen.Answers()
	child.Replay(stream, answered, d.shown, feed)
	return true
}

func (d *display) setSize(size host.Size) {
	const keep = 256
	d.size = size
	d.sizes = append(d.sizes[max(0, len(d.sizes)-keep):], text.Size{From: d.shown, Rows: size.Rows, Cols: size.Cols})
}

func (d *display) save() {
	s := snapshot{offset: d.shown, resizes: d.resizes, size: d.size, stale: d.stale, state: d.screen.Save()}
	if s.store(d.handle) {
		d.savedAt, d.savedSize = d.shown, int64(len(s.state))
	}
}

func (d *display) feed(p []byte, offset int64) {
	d.screen.Feed(p)
	d.shown = offset + int64(len(p))
}

// visible is the offset up to which callers see the output. In a synchronized update, it is where that began.
func (d *display) visible() int64 { return d.shown - int64(d.screen.Withheld()) }

// revision grows whenever the screen may have changed.
func (d *display) revision() int64 { return d.visible() + d.resizes }

func (d *display) describe(r *messages.TerminalScreen) *messages.Screen {
	s := d.screen
	reply := &messages.Screen{
		Lines: s.Lines(), Rows: d.size.Rows, Cols: d.size.Cols, AltScreen: s.AltScreen(), Title: s.Title(),
		NextOffset: d.visible(), Revision: d.revision(), Stale: d.stale,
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
		MouseURXVT: m.MouseURXVT, MouseUTF8: m.MouseUTF8, CursorShape: m.CursorShape,
		KittyKeys: m.KittyKeys, ModifyOtherKeys: m.ModifyOtherKeys,
	}
	reply.Styles = spansOf(s.Spans())
	if r.Scrollback > 0 {
		reply.ScrollbackStyles = spansOf(s.ScrollbackSpans(r.Scrollback))
	}
	return reply
}

func spansOf(spans []screen.Span) []messages.Span {
	styles := []messages.Span{}
	for _, span := range spans {
		styles = append(styles, messages.Span{
			Row: span.Row, Col: span.Col, Len: span.Len, Fg: colorOf(span.Fg), Bg: colorOf(span.Bg),
			Bold: span.Bold, Dim: span.Dim, Italic: span.Italic, Underline: span.Underline,
			Blink: span.Blink, Inverse: span.Inverse, Hidden: span.Hidden, Strike: span.Strike,
		})
	}
	return styles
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

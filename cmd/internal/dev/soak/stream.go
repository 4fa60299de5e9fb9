package soak

import (
	"encoding/base64"
	"fmt"
	"strconv"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// numberedText is a text of numbered lines of one width, so that the byte at every offset is known.
// Its value is the line ending.
type numberedText string

const firstNumber = 10_000_000

func (n numberedText) width() int64 { return int64(len("10000000") + len(n)) }

// slice returns the text between two offsets.
func (n numberedText) slice(from, to int64) string {
	var text []byte
	for line := from / n.width(); line*n.width() <= to; line++ {
		text = append(strconv.AppendInt(text, firstNumber+line, 10), n...)
	}
	return string(text[from%n.width():][:to-from])
}

// seq is the command that prints so many lines, from the given one on.
func seq(first, lines int) string {
	return fmt.Sprintf("seq %d %d", firstNumber+first, firstNumber+first+lines-1)
}

// stream is the model of a child's output: every byte is delivered once and unchanged, or counted as dropped.
type stream struct {
	*child
	text   numberedText
	total  int64 // the most that the child can have printed
	cursor int64
	// cursorUnknown is true after a read at the cursor has lost its reply, and may have moved it.
	cursorUnknown bool
	gone          bool // the record was forgotten
	eof           bool // the cursor has reached the end
}

// readAtCursor reads at the shared cursor, and waits for something to be there.
func (s *stream) readAtCursor() {
	out, length, ok := s.fetch(nil, longTimeout)
	if !ok {
		s.cursorUnknown = true
		return
	}
	began := out.NextOffset - length - out.Dropped
	if began < s.cursor || began > s.cursor && !s.cursorUnknown {
		s.u.failf("the cursor of %d was at %d, but a read began at %d", s.pid, s.cursor, began)
	}
	s.u.count("bytes in replies lost in an outage", began-s.cursor)
	s.u.count("bytes delivered", length)
	s.u.count("bytes dropped", out.Dropped)
	if out.NextOffset == began && !out.EOF {
		s.u.failf("%d printed nothing after %d of %d bytes", s.pid, began, s.total)
	}
	s.cursor, s.cursorUnknown, s.eof = out.NextOffset, false, out.EOF
}

// readBehindCursor reads at an offset that the cursor has passed, which must consume nothing.
func (s *stream) readBehindCursor() {
	offset := s.u.rng.Int64N(s.cursor + 1)
	if out, length, ok := s.fetch(&offset, 0); ok && out.NextOffset != offset+out.Dropped+length {
		s.u.failf("a read of %d at %d gave %d bytes, dropped %d and ended at %d",
			s.pid, offset, length, out.Dropped, out.NextOffset)
	}
}

// fetch makes a read. It reports false if the reply is lost in an outage or the child is forgotten.
func (s *stream) fetch(offset *int64, timeout messages.Millis) (out *messages.Output, length int64, ok bool) {
	read := messages.Read{
		Offset: offset, Timeout: timeout,
		MaxBytes: pick(s.u, 0, 0, 3+s.u.upTo(20000)), Format: pick(s.u, messages.Raw, messages.Base64),
	}
	out, err := ask(s.u, s.read(read), messages.NotFound)
	s.gone = s.forgotten(err)
	if s.gone || client.Interrupted(err) {
		return nil, 0, false
	}
	return out, s.verify(read, out), true
}

// verify checks what holds for every read, and returns how many bytes it gave.
func (s *stream) verify(read messages.Read, out *messages.Output) int64 {
	data := []byte(out.Data)
	if read.Format == messages.Base64 {
		var err error
		data, err = base64.StdEncoding.DecodeString(out.Data)
		s.u.check(err)
	}
	from := out.NextOffset - int64(len(data))
	switch {
	case from < 0 || out.NextOffset > s.total || out.EOF && out.NextOffset != s.total:
		s.u.failf("%d prints %d bytes, but a read gave %d to %d, with eof %t",
			s.pid, s.total, from, out.NextOffset, out.EOF)
	case string(data) != s.text.slice(from, out.NextOffset):
		s.u.failf("%d has the wrong bytes from %d to %d: %.200q", s.pid, from, out.NextOffset, data)
	case read.MaxBytes > 0 && len(data) > read.MaxBytes:
		s.u.failf("a read of at most %d bytes gave %d", read.MaxBytes, len(data))
	case out.Dropped > 0 && s.total-from < int64(s.buffer):
		s.u.failf("%d keeps %d bytes, but dropped those before %d of %d", s.pid, s.buffer, from, s.total)
	}
	return int64(len(data))
}

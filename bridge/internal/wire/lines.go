package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/deskbrid/deskbrid/messages"
)

// ErrTooLarge stands for a line that is past the limit.
var ErrTooLarge = messages.TooLarge.Errorf(
	"the request line is longer than %d bytes; send large input in several writes", messages.MaxLine)

// Lines splits a connection's input.
type Lines struct {
	in       *bufio.Reader
	skipping bool // the rest of a line that was too large
}

// NewLines reads from r.
func NewLines(r io.Reader) *Lines { return &Lines{in: bufio.NewReader(r)} }

// Next returns the next line, which may be blank, and is good until the next call. A line past the
// limit gives ErrTooLarge as soon as that is known, and reading can go on.
func (l *Lines) Next() ([]byte, error) {
	var long []byte
	for {
		piece, err := l.in.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case l.skipping && (more || err == nil):
			l.skipping = more
			continue
		case l.skipping:
			return nil, err
		case more || long != nil:
			long = append(long, piece...)
			piece = long
		}
		line := bytes.TrimSuffix(bytes.TrimSuffix(piece, []byte("\n")), []byte("\r"))
		switch {
		case len(line) > messages.MaxLine:
			l.skipping = more
			return nil, ErrTooLarge
		case more:
		case len(piece) > 0 && (err == nil || errors.Is(err, io.EOF)):
			return bytes.TrimSpace(line), nil
		default:
			return nil, err
		}
	}
}

// Ready reports whether Next would return without waiting for the client.
func (l *Lines) Ready() bool {
	buffered, _ := l.in.Peek(l.in.Buffered())
	return !l.skipping && bytes.IndexByte(buffered, '\n') >= 0
}

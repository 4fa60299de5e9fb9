package child

import (
	"bytes"
	"math"
	"sync"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/text"
)

// Consumer is something that wants to see a stream: the screen, a search, or the reply to a run.
type Consumer struct {
	Stream *host.Stream
	From   int64
	Feed   func(p []byte, offset int64)
	// PatternSize, if set, returns the size of the clients' patterns that Feed runs now, or 0 if there are none.
	// A pattern may be very slow, so such a consumer is fed in pieces, a few in each turn, and may fall behind.
	PatternSize func() int
	// Slack is how far it may fall behind before the child has to wait for it.
	Slack int64
	// Lazy says that it is not fed before CatchUp, unless it would fall further behind than Slack.
	Lazy bool
}

// Cursor is one consumer's place in a stream.
type Cursor struct {
	output   *Output
	consumer Consumer
	offset   int64
	limit    int64 // it needs nothing from here on
	keep     int64 // the oldest offset that the consumer may need again

	queued, paused, closed bool
}

// Keep has the stream keep its bytes from an offset on, even when they have left the ring.
func (c *Cursor) Keep(from int64) { c.keep = from }

// Pause stops feeding the consumer until Resume.
func (c *Cursor) Pause() { c.paused = true }

// Resume undoes Pause.
func (c *Cursor) Resume() {
	c.paused = false
	c.output.wake()
}

// Close ends the consumer.
func (c *Cursor) Close() {
	if !c.closed {
		c.closed = true
		c.output.cursors.noteClosed()
		if c.output.backedUp { // The child may have been waiting for this consumer.
			c.output.wake()
		}
	}
}

func (c *Cursor) isClosed() bool { return c.closed }

// Lag returns how many bytes the consumer has yet to be fed.
func (c *Cursor) Lag() int64 {
	if c.closed {
		return 0
	}
	return max(0, min(c.consumer.Stream.End(), c.limit)-c.offset)
}

// outOfSlack reports whether the stream has gone on by more than the consumer's slack.
func (c *Cursor) outOfSlack() bool { return c.consumer.Stream.End()-c.offset > c.consumer.Slack }

// behind reports whether the consumer is waiting for its turn to be fed.
func (c *Cursor) behind() bool { return c.Lag() > 0 && !c.consumer.Lazy }

// CatchUp feeds a lazy consumer all that it has not seen.
func (c *Cursor) CatchUp() {
	for c.consumer.Lazy && c.Lag() > 0 {
		c.feedPiece()
	}
}

func (c *Cursor) patternSize() int {
	if c.consumer.PatternSize == nil {
		return 0
	}
	return c.consumer.PatternSize()
}

// feedPiece feeds the consumer as much as it is sure to handle quickly.
func (c *Cursor) feedPiece() {
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	lag := c.Lag()
	p := readAt(c.consumer.Stream, chunk[:min(lag, int64(text.PieceSize(c.patternSize())), chunkSize)], c.offset)
	if end := bytes.LastIndexByte(p, '\n') + 1; int64(len(p)) < lag && end > 0 {
		p = p[:end] // A pattern also sees the unfinished line, so a piece should not invent one.
	}
	offset := c.offset
	c.offset += int64(len(p))
	c.consumer.Feed(p, offset)
}

const (
	chunkSize = 64 << 10
	never     = math.MaxInt64
)

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Replay shows f a range of a stream, piece by piece.
func Replay(stream *host.Stream, from, to int64, f func(p []byte, offset int64)) {
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	for from < to {
		p := readAt(stream, chunk[:min(to-from, chunkSize)], from)
		f(p, from)
		from += int64(len(p))
	}
}

func readAt(stream *host.Stream, p []byte, offset int64) []byte {
	if _, err := stream.ReadAt(p, offset); err != nil {
		panic(err) // The file is in memory, and this range of it exists.
	}
	return p
}

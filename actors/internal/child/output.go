package child

import (
	"sync"
	"sync/atomic"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// BytesPerTurn is how many bytes of output are taken in before other messages, and other actors, are handled.
	BytesPerTurn = 32 << 10
	// A chunk of smallChunk bytes or fewer has most likely emptied the kernel's queue, so asking again would be wasted.
	smallChunk = 256
	// maxDrain is more than the kernel holds for a child that has exited. Beyond it, a descendant is printing.
	maxDrain = 1<<20 + 1
)

// StreamNames names the streams of a process or a service, in the order of Handle.Streams.
var StreamNames = []string{"stdout", "stderr"}

// Woken says that there may be output, room for input, or an exit. At most one is on its way.
type Woken struct{}

// Output moves what a child prints into its streams, and shows it to every consumer.
type Output struct {
	handle  *host.Handle
	cursors list[*Cursor]
	waking  atomic.Bool // a Woken is on its way
	flooded bool        // the last turn brought much output, so the next may too
}

// Cursor is one consumer's place in a stream: the screen's, a pattern's or a run's.
type Cursor struct {
	output *Output
	stream *host.Stream
	offset int64
	feed   func(p []byte, offset int64)
	keep   int64 // the oldest offset that the consumer may need again, or -1
	closed bool
}

// NewOutput has the actor woken when its child prints or exits, and once at the start.
func NewOutput(self *Self) *Output {
	o := &Output{handle: self.Handle}
	wake := func() {
		if !o.waking.Swap(true) {
			self.Node.Tell(Woken{})
		}
	}
	self.Handle.OnWake(wake)
	wake()
	return o
}

// Follow shows feed a stream from an offset on: at once what the stream has, and later the rest as it arrives.
func (o *Output) Follow(stream *host.Stream, from int64, feed func(p []byte, offset int64)) *Cursor {
	c := &Cursor{output: o, stream: stream, offset: from, feed: feed, keep: -1}
	o.cursors.add(c)
	c.catchUp()
	return c
}

// Keep has the stream keep its bytes from an offset on, even when they have left the ring.
func (c *Cursor) Keep(from int64) { c.keep = from }

// Close ends the consumer.
func (c *Cursor) Close() {
	if !c.closed {
		c.closed = true
		c.output.cursors.noteClosed()
	}
}

func (c *Cursor) isClosed() bool { return c.closed }

func (c *Cursor) catchUp() {
	from := c.offset
	c.offset = c.stream.End()
	Replay(c.stream, from, c.offset, c.feed)
}

// Flooded reports whether the last turn brought much output.
func (o *Output) Flooded() bool { return o.flooded }

// TakeTurn handles a Woken: it takes in some output, if there is any.
func (o *Output) TakeTurn() {
	o.waking.Store(false)
	budget := int64(BytesPerTurn)
	if !o.flooded {
		budget = 1 // The actor may be running inline, so it takes a single chunk.
	}
	o.flooded = o.take(budget, smallChunk) >= InlineBytes/2
}

// TakeChunk takes in what one read of each stream gives.
func (o *Output) TakeChunk() { o.take(1, smallChunk) }

// TakeAll takes in everything that has been printed so far.
func (o *Output) TakeAll() { o.take(maxDrain, 0) }

// take fills each stream until it has grown by the budget, or a chunk was no larger than small.
func (o *Output) take(budget int64, small int) (total int64) {
	for _, stream := range o.handle.Streams {
		from := stream.End()
		for stream.Fill() > small && stream.End()-from < budget {
		}
		total += stream.End() - from
	}
	if total > 0 {
		for c := range o.cursors.all() {
			c.catchUp()
		}
		o.Trim()
	}
	return total
}

// Trim frees the bytes that have left the ring and that no consumer needs.
func (o *Output) Trim() {
	for _, stream := range o.handle.Streams {
		keep := stream.End()
		for c := range o.cursors.all() {
			if c.stream == stream && c.keep >= 0 {
				keep = min(keep, c.keep)
			}
		}
		stream.Trim(keep)
	}
}

// Buffers describes the streams for debug.inspect. It is safe in any goroutine.
func (o *Output) Buffers() (buffers []messages.Buffer) {
	for i, stream := range o.handle.Streams {
		used := stream.End() - stream.Start()
		buffer := messages.Buffer{Name: StreamNames[i], Used: used, Capacity: stream.Capacity()}
		if o.handle.PTY != nil {
			buffer.Name = "output"
		}
		buffers = append(buffers, buffer)
	}
	return buffers
}

var chunks = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Replay shows f a range of a stream, piece by piece.
func Replay(stream *host.Stream, from, to int64, f func(p []byte, offset int64)) {
	chunk := chunks.Get().(*[64 << 10]byte)
	defer chunks.Put(chunk)
	for from < to {
		n, err := stream.ReadAt(chunk[:min(to-from, int64(len(chunk)))], from)
		if err != nil {
			panic(err) // The file is in memory, and this range of it exists.
		}
		f(chunk[:n], from)
		from += int64(n)
	}
}

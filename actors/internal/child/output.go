package child

import (
	"sync/atomic"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/history"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// BytesPerTurn is how much output is taken in before other messages, and other actors, are handled.
	BytesPerTurn = 32 << 10
	// searchTimePerTurn is how long clients' patterns may run before other messages are handled.
	searchTimePerTurn = 5 * time.Millisecond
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
	node    *node.Node
	handle  *host.Handle
	tape    *history.Tape
	cursors list[*Cursor]
	queue   []*Cursor // those with a pattern that are behind, in the order of their turns

	waking   atomic.Bool // a Woken is on its way
	flooded  bool        // the last turn brought much output, so the next may too
	maxLag   int64       // of any cursor, at the end of the last turn
	backedUp bool        // a cursor has used up its slack, so no more output is taken in
}

// NewOutput has the actor woken when its child prints or exits, and once at the start.
func NewOutput(self *Self) *Output {
	o := &Output{node: self.Node, handle: self.Handle, tape: self.Tape}
	self.Handle.OnWake(o.wake)
	o.wake()
	return o
}

func (o *Output) wake() {
	if !o.waking.Swap(true) {
		o.node.Tell(Woken{})
	}
}

// Arm asks for a Woken when there is output or, if writing, room for input.
func (o *Output) Arm(writing bool) {
	if !o.backedUp { // Otherwise the output that waits would wake the actor again and again.
		o.handle.Arm(writing)
	}
}

// Follow shows a consumer what its stream has, as far as one turn allows, and later the rest as it arrives.
func (o *Output) Follow(consumer Consumer) *Cursor {
	c := &Cursor{output: o, consumer: consumer, offset: consumer.From, limit: never, keep: never}
	o.cursors.add(c)
	for deadline := time.Now().Add(searchTimePerTurn); c.behind(); c.feedPiece() {
		// If others are waiting for their turn, a newcomer with a pattern waits too.
		if time.Now().After(deadline) || len(o.queue) > 0 && c.patternSize() > 0 {
			o.enqueue(c)
			o.wake()
			break
		}
	}
	o.maxLag = max(o.maxLag, c.Lag())
	return c
}

// BackedUp reports whether the child has to wait with its output, because a consumer is too far behind.
func (o *Output) BackedUp() bool { return o.backedUp }

// Quick reports whether the next turn is sure to have little output to handle.
func (o *Output) Quick() bool { return !o.flooded && o.maxLag <= InlineBytes && len(o.queue) == 0 }

// TakeTurn handles a Woken: it takes in some output, if there is any.
func (o *Output) TakeTurn() {
	o.waking.Store(false)
	budget := int64(BytesPerTurn)
	if !o.flooded {
		budget = 1 // The actor may be running inline, so it takes a single chunk.
	}
	if !o.backedUp {
		o.flooded = o.fill(budget, smallChunk) >= InlineBytes/2
	}
	o.feed()
}

// TakeChunk takes in what one read of each stream gives.
func (o *Output) TakeChunk() {
	o.fill(1, smallChunk)
	o.feed()
}

// TakeAll takes in everything that has been printed so far. Consumers with a pattern may still be behind afterwards.
func (o *Output) TakeAll() {
	o.fill(maxDrain, 0)
	o.feed()
}

// fill fills each stream until it has grown by the budget, or a chunk was no larger than small. It leaves a Full
// stream alone, unless small is 0, which asks for everything that has been printed.
func (o *Output) fill(budget int64, small int) (total int64) {
	for _, stream := range o.handle.Streams {
		from := stream.End()
		for (small == 0 || !stream.Full()) && stream.Fill() > small && stream.End()-from < budget {
		}
		total += stream.End() - from
	}
	if total > 0 {
		o.tape.Printed()
	}
	return total
}

// feed brings the consumers up to date, as far as one turn allows.
func (o *Output) feed() {
	for c := range o.cursors.all() {
		c.consumer.Lazy = c.consumer.Lazy && !c.outOfSlack()
		for c.behind() && !c.paused && c.patternSize() == 0 {
			c.feedPiece()
		}
		o.enqueue(c)
	}
	for deadline := time.Now().Add(searchTimePerTurn); len(o.queue) > 0 && time.Now().Before(deadline); {
		c := o.queue[0]
		o.queue[0], o.queue, c.queued = nil, o.queue[1:], false
		if c.behind() && !c.paused {
			c.feedPiece()
			o.enqueue(c)
		}
	}
	if len(o.queue) > 0 {
		o.wake()
	}
	o.Trim()
}

func (o *Output) enqueue(c *Cursor) {
	if c.behind() && !c.paused && !c.queued {
		o.queue, c.queued = append(o.queue, c), true
	}
}

// Trim frees the bytes that have left the ring and that no consumer needs.
func (o *Output) Trim() {
	o.maxLag, o.backedUp = 0, false
	for i, stream := range o.handle.Streams {
		keep := min(stream.End(), o.tape.Keep(i))
		for c := range o.cursors.all() {
			if c.consumer.Stream != stream || c.offset >= c.limit {
				continue
			}
			keep, o.maxLag = min(keep, c.keep, c.offset), max(o.maxLag, c.Lag())
			o.backedUp = o.backedUp || c.outOfSlack()
		}
		stream.Trim(keep)
	}
}

// Buffers describes the streams for debug.inspect. It is safe in any goroutine.
func (o *Output) Buffers() (buffers []messages.Buffer) {
	for i, stream := range o.handle.Streams {
		name := StreamNames[i]
		if len(o.handle.Streams) == 1 {
			name = "output"
		}
		used := stream.End() - stream.Start()
		buffers = append(buffers, messages.Buffer{Name: name, Used: used, Capacity: stream.Capacity()})
	}
	return buffers
}

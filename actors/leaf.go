package actors

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// leaf is what the process, terminal and service actors share: a handle, its output, and those who wait.
type leaf struct {
	node    *Node
	env     *Env
	child   *Child
	handle  *host.Handle
	command string
	waiters []*waiter
	flooded bool // the last turn brought much output, so the next may too

	// printed, if set, sees all output first, and returns the offset from which it may need it again.
	printed func(p []byte, offset int64) (keep int64)
}

// woken says that there may be output, room for input, or an exit. At most one is on its way.
type woken struct{}

func newLeaf(n *Node, env *Env, c *Child) leaf {
	wake := func() {
		if !c.awake.Swap(true) {
			n.Tell(woken{})
		}
	}
	c.awake.Store(false)
	c.Handle.OnWake(wake)
	wake()
	l := leaf{node: n, env: env, child: c, handle: c.Handle}
	if !c.Handle.Stranger {
		l.command = messages.CommandLine(c.Spec.Command, c.Spec.Args)
	}
	return l
}

func (l *leaf) close() {
	for _, w := range l.waiters {
		l.release(w)
	}
	l.handle.Discard()
}

func (l *leaf) vitals(state string, pid int) messages.Vitals {
	vitals := messages.Vitals{State: state, Pid: pid, Name: l.child.Spec.Name, Command: l.command}
	for _, stream := range l.handle.Streams {
		vitals.OutputBytes += stream.End()
	}
	return vitals
}

// Buffers implements buffered.
func (l *leaf) Buffers() (buffers []messages.Buffer) {
	for i, stream := range l.handle.Streams {
		name := streamNames[i]
		if l.handle.PTY != nil {
			name = "output"
		}
		buffers = append(buffers, messages.Buffer{Name: name, Used: stream.End() - stream.Start(), Capacity: stream.Capacity()})
	}
	return buffers
}

var streamNames = []string{"stdout", "stderr"}

const (
	// turn is how much output is taken in before other messages, and other actors, get theirs.
	turn = 32 << 10
	// A chunk this small has most likely emptied the kernel's queue, so asking again would only delay it.
	trickle = 256
	// backlog is more than the kernel holds of a child that has exited. Beyond it, a descendant is printing.
	backlog = 1<<20 + 1
)

// takeTurn takes in some output, if there is any.
func (l *leaf) takeTurn() {
	l.child.awake.Store(false)
	budget := int64(turn)
	if !l.flooded {
		budget = 1 // the goroutine may be borrowed
	}
	l.flooded = l.drain(budget, trickle) >= briefBytes/2
}

// takeAll takes in everything that has been printed so far.
func (l *leaf) takeAll() { l.drain(backlog, 0) }

func (l *leaf) drain(budget int64, least int) (total int64) {
	for i, stream := range l.handle.Streams {
		from := stream.End()
		for stream.Fill() > least && stream.End()-from < budget {
		}
		if stream.End() == from {
			continue
		}
		keep := stream.End()
		total += keep - from
		if l.printed != nil || slices.ContainsFunc(l.waiters, func(w *waiter) bool { return w.feed != nil }) {
			replay(stream, from, stream.End(), func(p []byte, offset int64) {
				if l.printed != nil {
					keep = l.printed(p, offset)
				}
				for _, w := range l.waiters {
					if w.feed != nil {
						w.feed(i, p)
					}
				}
			})
		}
		stream.Trim(keep)
	}
	return total
}

var chunks = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// replay shows f a range of a stream, piece by piece.
func replay(stream *host.Stream, from, to int64, f func(p []byte, offset int64)) {
	chunk := chunks.Get().(*[64 << 10]byte)
	defer chunks.Put(chunk)
	for from < to {
		n, err := stream.ReadAt(chunk[:min(to-from, int64(len(chunk)))], from)
		if err != nil {
			panic(err) // the file is in memory, and this range of it exists
		}
		f(chunk[:n], from)
		from += int64(n)
	}
}

// A waiter is a request that is parked until something happens.
type waiter struct {
	call *messages.Call // nil if the actor itself waits
	// try answers the call if there is an answer, which once it has expired there must be.
	try func(expired bool) (done bool)
	// feed, if set, is given new output before try is.
	feed func(stream int, p []byte)
	// brief promises that neither takes long over a little output.
	brief bool

	expired, done bool
	timeout, poll *task
	unwatch       func() bool
}

// left says that a waiter's client is gone.
type left struct{ waiter *waiter }

// park answers a waiter now if it can, and else when it can. With no timeout it may wait for ever.
func (l *leaf) park(w *waiter, timeout *messages.Millis) {
	w.expired = timeout != nil && *timeout == 0
	if l.try(w); w.done {
		return
	}
	l.waiters = append(l.waiters, w)
	if timeout != nil {
		w.timeout = l.node.at(w.call.Began.Add(timeout.Duration()), "timeout", func() {
			w.expired = true
			l.retry(w)
		})
	}
	if w.call != nil {
		w.unwatch = context.AfterFunc(w.call.Peer.Context(), func() { l.node.Tell(left{w}) })
	}
}

// pollIn tries a waiter again after a while, for what no message announces.
func (l *leaf) pollIn(w *waiter, d time.Duration, name string) {
	if w.poll == nil {
		w.poll = l.node.after(d, name, func() {
			w.poll = nil
			l.retry(w)
		})
	}
}

func (l *leaf) try(w *waiter) {
	if !w.done && (w.call != nil && w.call.Answered() || w.try(w.expired)) {
		l.release(w)
	}
}

func (l *leaf) retry(w *waiter) {
	l.try(w)
	l.sweep()
}

// tryAll gives every waiter a look at what has changed.
func (l *leaf) tryAll() {
	for _, w := range l.waiters {
		l.try(w)
	}
	l.sweep()
}

func (l *leaf) abandon(w *waiter) {
	w.call.TookEffect(nil) // what it has begun goes on
	w.call.Cancel()
	l.release(w)
	l.sweep()
}

func (l *leaf) release(w *waiter) {
	w.done = true
	l.node.cancel(w.timeout)
	l.node.cancel(w.poll)
	if w.unwatch != nil {
		w.unwatch()
	}
}

func (l *leaf) sweep() {
	l.waiters = slices.DeleteFunc(l.waiters, func(w *waiter) bool { return w.done })
}

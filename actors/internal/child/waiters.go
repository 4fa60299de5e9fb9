package child

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/history"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// A message may run inline if handling it takes about as long as waking a thread would, whatever a client has
// asked for and whatever a child prints. So it must move little data, and run no client's pattern.
const (
	// InlineBytes is the most input or output that such a message moves.
	InlineBytes      = 4 << 10
	maxInlineWaiters = 4
)

// Waiter is a request that is answered when a condition on its child holds.
type Waiter struct {
	Call *messages.Call // nil if the actor itself is waiting
	// Try answers the call and returns true, if there is an answer. Once the waiter has expired there must be one.
	Try func(expired bool) (done bool)
	// Quick promises that Try, and the waiter's cursors, take little time over a little output.
	Quick bool
	// Paced holds the waiter back while its client is not reading. Otherwise many waiters that wake at once
	// could all queue large replies.
	Paced bool

	expired     bool
	overdue     bool // it has expired, and no longer waits for its searches either
	congested   bool
	offloaded   bool // its work is running in a goroutine, or is queued for that
	portOpen    bool
	movesCursor bool // it is a read that will move a shared cursor
	closed      atomic.Bool
	cursors     []*Cursor
	poll        *node.Task
}

// CloseWhenDone has a cursor closed when the waiter is done.
func (w *Waiter) CloseWhenDone(c *Cursor) { w.cursors = append(w.cursors, c) }

// Searching reports whether the waiter has yet to get through output that is already there. Try is not called
// meanwhile, unless the waiter is overdue. It must then report a timeout, since a match may have been missed.
func (w *Waiter) Searching() bool {
	return w.offloaded || slices.ContainsFunc(w.cursors, (*Cursor).behind)
}

// MissedOutput reports whether there is output that came after the waiter's timeout, and that it has not seen. It
// must then report that timeout, even if the child has exited since.
func (w *Waiter) MissedOutput() bool {
	return slices.ContainsFunc(w.cursors, func(c *Cursor) bool { return c.limit < c.consumer.Stream.End() })
}

// Overdue reports whether the waiter has to answer now, though it is still searching.
func (w *Waiter) Overdue() bool { return w.overdue }

// expire also spares the waiter any output from now on, which could otherwise keep it searching for ever.
func (w *Waiter) expire() {
	w.expired = true
	for _, c := range w.cursors {
		c.limit = c.consumer.Stream.End()
	}
}

func (w *Waiter) isClosed() bool { return w.closed.Load() }

// Waiters is the waiters of one child, oldest first.
type Waiters struct {
	node     *node.Node
	host     *host.Host
	tape     *history.Tape
	waiting  list[*Waiter]
	offloads []offload // the first is running
}

// NewWaiters returns an empty list.
func NewWaiters(self *Self) *Waiters {
	return &Waiters{node: self.Node, host: self.Env.Host, tape: self.Tape}
}

// Add answers a waiter now if it can, and otherwise parks it. With no timeout it may wait for ever.
func (ws *Waiters) Add(w *Waiter, timeout *messages.Millis) {
	if timeout != nil && *timeout == 0 {
		w.expire() // It still searches all that is there, however long that takes.
	}
	ws.waiting.add(w)
	ws.try(w)
	if w.isClosed() || w.Call == nil {
		return
	}
	parked := ws.node.Park(w.Call)
	if timeout != nil && !w.expired {
		parked.SetTimeout(w.Call.Began.Add(timeout.Duration()), "timeout", func() {
			w.expire()
			ws.try(w)
			parked.SetTimeout(ws.node.Now().Add(text.SearchGrace), "search", func() {
				w.overdue = true
				ws.try(w)
			})
		})
	}
	parked.OnLeave(func() {
		w.Call.TookEffect(nil) // What the call has begun goes on, so the audit log must show it.
		w.Call.Cancel()
		ws.remove(w)
	})
}

// PollIn tries a waiter again after a while, for a condition that no message announces.
func (ws *Waiters) PollIn(w *Waiter, d time.Duration, name string) {
	if w.poll == nil {
		w.poll = ws.node.After(d, name, func() {
			w.poll = nil
			ws.try(w)
		})
	}
}

// TryAll lets every waiter see what has changed.
func (ws *Waiters) TryAll() {
	for w := range ws.waiting.all() {
		ws.try(w)
	}
}

// Empty reports whether nobody waits.
func (ws *Waiters) Empty() bool { return ws.waiting.len() == 0 }

// Unfinished reports whether a waiter may have an answer that it has not been able to give yet.
func (ws *Waiters) Unfinished() bool {
	for w := range ws.waiting.all() {
		if w.congested || w.Searching() {
			return true
		}
	}
	return false
}

// Quick reports whether TryAll is sure to take little time.
func (ws *Waiters) Quick() bool {
	if ws.waiting.len() > maxInlineWaiters {
		return false
	}
	for w := range ws.waiting.all() {
		if !w.Quick {
			return false
		}
	}
	return true
}

func (ws *Waiters) try(w *Waiter) {
	if w.isClosed() || w.congested || w.Searching() && !w.overdue {
		return
	}
	if w.Paced {
		w.congested = !ws.node.AdmitReply(w.Call, func() {
			w.congested = false
			ws.try(w)
		})
	}
	if w.Call != nil && w.Call.Answered() || !w.congested && w.Try(w.expired) {
		ws.remove(w)
	}
}

func (ws *Waiters) remove(w *Waiter) {
	if w.closed.Swap(true) {
		return
	}
	w.poll.Cancel()
	for _, c := range w.cursors {
		c.Close()
	}
	ws.waiting.noteClosed()
}

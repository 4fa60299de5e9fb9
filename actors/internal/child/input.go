package child

import (
	"slices"

	"github.com/deskbrid/deskbrid/actors/internal/approval"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

// Input is the queue of what is to be written to a child. Writes go in whole and in order, each once
// it is confirmed if it has to be, and none blocks the actor.
type Input struct {
	// Injected is the daemon's own typing, such as the answer to a query. It goes between two writes, even ahead
	// of one that is held.
	Injected []byte
	// MayInject is asked before each write of Injected, and must be set if that is used.
	MayInject func() bool

	self      *Self
	device    Device
	queue     []*write
	blocked   bool // the kernel has no room
	abandoned int  // the cost of the queued writes whose clients have left
}

// Device is what differs between writing to a pipe and to a terminal.
type Device interface {
	// Ready reports whether a call's write may begin now.
	Ready(call *messages.Call) bool
	// Encode returns what a call would write if it began now, and the same as confirmation should see it.
	Encode(call *messages.Call) (data []byte, review approval.Input, err error)
	// Begin announces a write. If it returns false, the device has taken the call over.
	Begin(call *messages.Call, data []byte) bool
	// Wrote reports what got through, and whether that was all.
	Wrote(call *messages.Call, data []byte, whole bool)
}

type write struct {
	call      *messages.Call
	timeout   *messages.Millis
	state     writeState
	parked    *node.Parked // nil unless it had to wait
	data      []byte
	written   int
	passed    bool // a review in another goroutine found no reason to hold it
	abandoned int  // its share of Input.abandoned
}

type writeState int

const (
	queued writeState = iota
	held              // waiting for confirmation, or for the review that decides whether it needs one
	begun
	removed
)

// NewInput returns an empty queue.
func NewInput(self *Self, device Device) *Input { return &Input{self: self, device: device} }

// Add queues a call's input, which the child has to take within the timeout.
func (in *Input) Add(call *messages.Call, timeout *messages.Millis) {
	w := &write{call: call, timeout: timeout}
	in.queue = append(in.queue, w)
	in.Flush()
	if in.Empty() {
		return
	}
	w.parked = in.self.Node.Park(call)
	if !in.headIs(held) {
		in.startClock(w)
	}
	w.parked.OnLeave(func() { in.abandon(w) })
}

// A client's writes go on after it has left, and then no longer count against any connection's limits. So each
// child keeps only as many of them as one connection may have in flight: 16 MiB, or 4096 small ones.
const maxAbandoned, minWriteCost = 16 << 20, 4 << 10

func (in *Input) abandon(w *write) {
	if w.state != queued {
		return // It is at the head of the queue, or has left it.
	}
	input := messages.EffectOf(w.call.Request).Input
	w.abandoned = max(minWriteCost, len(input.Command)+len(input.Data))
	in.abandoned += w.abandoned
	if in.abandoned > maxAbandoned {
		in.fail(w, messages.LimitReached, "too much input from clients that have left is waiting")
	}
}

// Empty reports whether no call's input is queued.
func (in *Input) Empty() bool { return len(in.queue) == 0 }

// Blocked reports whether the kernel had no room at the last Flush.
func (in *Input) Blocked() bool { return in.blocked }

// Held reports whether the queue waits for a confirmation.
func (in *Input) Held() bool { return in.headIs(held) }

func (in *Input) headIs(state writeState) bool { return !in.Empty() && in.queue[0].state == state }

func (in *Input) startClock(w *write) {
	w.parked.SetTimeout(in.self.Node.Now().Add(w.timeout.Duration()), "write", func() {
		in.fail(w, messages.Timeout, "the program took only part of the input in time")
	})
}

// Flush writes as much as the child takes now.
func (in *Input) Flush() {
	for in.blocked = false; !in.blocked; {
		switch {
		case in.headIs(begun):
			in.writeSome(in.queue[0])
		case len(in.Injected) > 0:
			in.FlushInjected()
			in.blocked = in.Injected != nil
		case !in.headIs(queued) || !in.device.Ready(in.queue[0].call):
			return
		default:
			in.begin(in.queue[0])
		}
	}
}

// FlushInjected writes the daemon's own typing, unless that would land inside a client's.
func (in *Input) FlushInjected() {
	if in.headIs(begun) || !in.MayInject() {
		return
	}
	n, err := in.self.Handle.Write(in.Injected)
	in.Injected = in.Injected[n:]
	if err != nil || len(in.Injected) == 0 {
		in.Injected = nil
	}
}

// begin begins the write at the head of the queue, or holds it, or refuses it.
func (in *Input) begin(w *write) {
	data, review, err := in.device.Encode(w.call)
	if err != nil {
		in.remove(w)
		w.call.Fail(err)
		return
	}
	if !w.passed && in.review(w, review) {
		return
	}
	if in.device.Begin(w.call, data) {
		w.state, w.data = begun, data
	} else {
		in.remove(w)
	}
}

// review reports whether a write has to wait: for a person, or for a review that is too long for the actor.
func (in *Input) review(w *write, review approval.Input) (waits bool) {
	n, patterns := in.self.Node, in.self.Env.Patterns
	var hold *approval.Hold
	search := func() { hold = patterns.ReviewInput(w.call, review) }
	conclude := func() {
		switch {
		case w.state != held:
		case hold != nil:
			hold.Owner, hold.Cwd = n, in.self.cwd()
			if h := in.self.Handle; h.Kind == KindTerminal {
				hold.Terminal = h.Key
			}
			n.Send(in.self.Env.Approvals, *hold)
		default:
			w.passed = true
			in.HoldEnded(approval.Result{Call: w.call})
		}
	}
	slow := patterns.SlowOn(len(review.Line.Text) + len(review.Data))
	if !slow {
		search()
		if hold == nil {
			return false
		}
	}
	// Time spent waiting for a person is not the program's fault.
	for _, waiting := range in.queue {
		waiting.stopClock()
	}
	w.state = held
	if slow {
		review.Line.Text = slices.Clone(review.Line.Text)
		n.Go("reviewed", search, conclude)
	} else {
		conclude()
	}
	return true
}

// HoldEnded takes the end of a hold. A call that was not confirmed has its answer already.
func (in *Input) HoldEnded(result approval.Result) {
	if in.Empty() || in.queue[0].call != result.Call {
		return
	}
	in.queue[0].state = queued
	if result.Call.Answered() {
		in.remove(in.queue[0])
	}
	in.restartClocks()
}

func (in *Input) restartClocks() {
	for _, waiting := range in.queue {
		waiting.call.Began = in.self.Node.Now()
		in.startClock(waiting)
	}
}

func (in *Input) writeSome(w *write) {
	if w.written < len(w.data) {
		n, err := in.self.Handle.Write(w.data[w.written:])
		w.written += n
		if err != nil {
			in.fail(w, messages.Exited, "the program has closed its input")
			return
		}
	}
	in.blocked = w.written < len(w.data)
	if !in.blocked {
		in.remove(w)
		in.device.Wrote(w.call, w.data, true)
		w.call.Reply(&messages.Written{Written: w.written})
	}
}

// Discard drops everything that is queued, because the program is being interrupted.
func (in *Input) Discard() {
	in.Injected = nil
	for !in.Empty() {
		in.fail(in.queue[0], messages.Timeout, "the program was interrupted before it took the input")
	}
}

// Refuse fails the writes that have not begun, and for which check has an error.
func (in *Input) Refuse(check func(*messages.Call) error) {
	wasHeld := in.Held()
	in.queue = slices.DeleteFunc(in.queue, func(w *write) bool {
		err := check(w.call)
		if err == nil || w.state == begun {
			return false
		}
		in.abandoned -= w.abandoned
		w.state, w.abandoned = removed, 0
		w.call.Fail(err)
		return true
	})
	if wasHeld && !in.Held() {
		in.restartClocks()
	}
}

// Close fails the write in progress, once the child has exited. The device refuses the rest as their turn comes.
func (in *Input) Close() {
	in.Injected = nil
	if in.headIs(begun) || in.headIs(held) {
		in.fail(in.queue[0], messages.Exited, "the program has exited")
	}
	in.self.Handle.CloseInput()
}

func (in *Input) fail(w *write, code messages.Code, why string) {
	wasBegun := w.state == begun
	in.remove(w)
	if wasBegun {
		in.device.Wrote(w.call, w.data[:w.written], false)
	}
	failure := code.Errorf("cannot write: %s; %d bytes were written", why, w.written)
	failure.Written = &w.written
	w.call.Fail(failure)
}

func (in *Input) remove(w *write) {
	w.stopClock()
	in.abandoned -= w.abandoned
	w.state, w.abandoned = removed, 0
	switch i := slices.Index(in.queue, w); {
	case i == 0: // This is the usual case, and it must not move the rest of a long queue.
		in.queue[0], in.queue = nil, in.queue[1:]
	case i > 0:
		in.queue = slices.Delete(in.queue, i, i+1)
	}
}

func (w *write) stopClock() {
	if w.parked != nil {
		w.parked.ClearTimeout()
	}
}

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

	self    *Self
	device  Device
	queue   []*write
	blocked bool // the kernel has no room
}

// Device is what differs between writing to a pipe and to a terminal.
type Device interface {
	// Ready reports whether a call's write may begin now.
	Ready(call *messages.Call) bool
	// Encode returns what a call would write if it began now, and the hold that it needs first, if any.
	Encode(call *messages.Call) (data []byte, hold *approval.Hold, err error)
	// Begin announces a write. If it returns false, the device has taken the call over.
	Begin(call *messages.Call, data []byte) bool
	// Wrote reports what got through, and whether that was all.
	Wrote(call *messages.Call, data []byte, whole bool)
}

type write struct {
	call    *messages.Call
	timeout *messages.Millis
	state   writeState
	parked  *node.Parked // nil unless it had to wait
	data    []byte
	written int
}

type writeState int

const (
	queued writeState = iota
	held              // waiting for confirmation
	begun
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
	if in.headIs(begun) {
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
	data, hold, err := in.device.Encode(w.call)
	switch {
	case err != nil:
		in.remove(w)
		w.call.Fail(err)
	case hold != nil:
		// Time spent waiting for a person is not the program's fault.
		for _, waiting := range in.queue {
			waiting.stopClock()
		}
		w.state, hold.Owner = held, in.self.Node
		in.self.Node.Send(in.self.Env.Approvals, *hold)
	case in.device.Begin(w.call, data):
		w.state, w.data = begun, data
	default:
		in.remove(w)
	}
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

// Close fails the write in progress, once the child has exited. The device refuses the rest as their turn comes.
func (in *Input) Close() {
	in.Injected = nil
	if in.headIs(begun) || in.headIs(held) {
		in.fail(in.queue[0], messages.Exited, "the program has exited")
	}
	in.self.Handle.CloseInput()
}

func (in *Input) fail(w *write, code messages.Code, why string) {
	in.remove(w)
	if w.state == begun {
		in.device.Wrote(w.call, w.data[:w.written], false)
	}
	failure := code.Errorf("cannot write: %s; %d bytes were written", why, w.written)
	failure.Written = &w.written
	w.call.Fail(failure)
}

func (in *Input) remove(w *write) {
	w.stopClock()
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

package actors

import (
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// input is the queue of what is to be written to a child. Writes go in whole and in order, each once
// it is confirmed if it has to be, and none blocks the actor.
type input struct {
	leaf   *leaf
	device device
	queue  []*write
	// own is the daemon's own typing, such as the answer to a query. It goes between two writes, even ahead of a held one.
	own     []byte
	blocked bool // the kernel has no room
}

// A device is what differs between writing to a pipe and to a terminal.
type device interface {
	// ready reports whether a write may begin now.
	ready() bool
	// encode returns what a request would write if it began now, and how a person would have it described.
	encode(call *messages.Call) (data []byte, suspect *suspicion, err error)
	// begin announces a write. If it returns false, it has taken care of the call.
	begin(call *messages.Call, data []byte) bool
	// wrote reports what got through, and whether that was all.
	wrote(call *messages.Call, data []byte, whole bool)
}

type write struct {
	call    *messages.Call
	limit   *messages.Millis
	timeout *task

	held, begun bool
	data        []byte
	written     int
}

func (in *input) add(call *messages.Call, limit *messages.Millis) {
	w := &write{call: call, limit: limit}
	in.queue = append(in.queue, w)
	if in.flush(); len(in.queue) > 0 && !in.queue[0].held {
		in.startClock(w)
	}
}

func (in *input) startClock(w *write) {
	w.timeout = in.leaf.node.after(w.limit.Duration(), "write", func() {
		in.fail(w, messages.Timeout, "the program took only part of the input in time")
	})
}

// flush writes as much as the child takes now.
func (in *input) flush() {
	for in.blocked = false; !in.blocked; {
		switch {
		case len(in.queue) > 0 && in.queue[0].begun:
			in.pour(in.queue[0])
		case len(in.own) > 0:
			in.pourOwn()
			in.blocked = in.own != nil
		case len(in.queue) == 0 || in.queue[0].held || !in.device.ready():
			return
		default:
			in.open(in.queue[0])
		}
	}
}

// pourOwn writes the daemon's own typing, unless that would land inside a client's.
func (in *input) pourOwn() {
	if len(in.queue) > 0 && in.queue[0].begun {
		return
	}
	n, err := in.leaf.handle.Write(in.own)
	if in.own = in.own[n:]; err != nil || len(in.own) == 0 {
		in.own = nil
	}
}

// open begins the write at the head of the queue, or holds it, or refuses it.
func (in *input) open(w *write) {
	data, suspect, err := in.device.encode(w.call)
	switch {
	case err != nil:
		in.remove(w)
		w.call.Fail(err)
	case suspect != nil && !w.call.Confirmed:
		// Time spent waiting for a person is not the program's fault.
		for _, waiting := range in.queue {
			in.leaf.node.cancel(waiting.timeout)
		}
		w.held = true
		in.leaf.node.Send(in.leaf.env.Confirmations, hold{call: w.call, summary: suspect.summary, owner: in.leaf.node})
	case in.device.begin(w.call, data):
		w.begun, w.data = true, data
	default:
		in.remove(w)
	}
}

// judged takes the end of a hold. A call that was not confirmed has its answer already.
func (in *input) judged(v verdict) {
	if len(in.queue) == 0 || in.queue[0].call != v.call {
		return
	}
	w := in.queue[0]
	if w.held = false; v.call.Answered() {
		in.remove(w)
	}
	for _, waiting := range in.queue {
		waiting.call.Began = time.Now()
		in.startClock(waiting)
	}
}

func (in *input) pour(w *write) {
	if w.written < len(w.data) {
		n, err := in.leaf.handle.Write(w.data[w.written:])
		if w.written += n; err != nil {
			in.fail(w, messages.Exited, "the program has closed its input")
			return
		}
	}
	if in.blocked = w.written < len(w.data); !in.blocked {
		in.remove(w)
		in.device.wrote(w.call, w.data, true)
		w.call.Reply(&messages.Written{Written: w.written})
	}
}

func (in *input) fail(w *write, code messages.Code, why string) {
	if in.remove(w); w.begun {
		in.device.wrote(w.call, w.data[:w.written], false)
	}
	failure := code.Errorf("cannot write: %s; %d bytes were written", why, w.written)
	failure.Written = &w.written
	w.call.Fail(failure)
}

func (in *input) remove(w *write) {
	in.leaf.node.cancel(w.timeout)
	if i := slices.Index(in.queue, w); i >= 0 {
		in.queue = slices.Delete(in.queue, i, i+1)
	}
}

// end takes the child's exit. What has not begun is refused by the device as its turn comes.
func (in *input) end() {
	in.own = nil
	if len(in.queue) > 0 && (in.queue[0].begun || in.queue[0].held) {
		in.fail(in.queue[0], messages.Exited, "the program has exited")
	}
	in.leaf.handle.CloseInput()
}

// pipe is a process's stdin.
type pipe struct {
	leaf *leaf
	line *typedLine // loaded on first use
}

func (*pipe) ready() bool { return true }

func (p *pipe) encode(call *messages.Call) ([]byte, *suspicion, error) {
	h := p.leaf.handle
	switch {
	case h.Exit() != nil:
		return nil, nil, messages.Exited.Errorf("cannot write to %d: it has exited", h.Pid)
	case !h.Writable():
		return nil, nil, messages.InvalidParams.Errorf("cannot write to %d: its stdin is closed, "+
			"or it was not started with \"stdin\":true", h.Pid)
	case p.line == nil:
		p.line = new(typedLine)
		h.Ledger.Recall(host.SlotInput, p.line)
	}
	r := call.Request.(*messages.ProcessWrite)
	data, err := r.Bytes()
	judged := data
	if r.Close {
		judged = append(slices.Clip(data), '\n') // the end of input ends its last line
	}
	return data, p.leaf.suspect(call, *p.line, judged, false), err
}

func (*pipe) begin(*messages.Call, []byte) bool { return true }

func (p *pipe) wrote(call *messages.Call, data []byte, whole bool) {
	if len(p.leaf.env.patterns) > 0 {
		p.line.add(data, maxJudgedLine, false)
		p.leaf.handle.Ledger.Save(host.SlotInput, p.line)
	}
	if whole && call.Request.(*messages.ProcessWrite).Close {
		p.leaf.handle.CloseInput()
	}
}

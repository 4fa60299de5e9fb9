package service

import (
	"strings"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/listing"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// tailBytes is how much of each stream goes into output_tail.
const tailBytes = 2 << 10

func (a *actor) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.ServiceStart:
		a.awaitReady(call, r.Timeout, false)
	case *messages.ServiceRestart:
		a.restart(call, r)
	case *messages.ServiceStop:
		a.stop(call, r)
	case *messages.ServiceRead:
		a.read(call, &r.Read, r.Streamed)
	case *messages.ProcessRead: // A run's output is its service's.
		a.read(call, &r.Read, r.Streamed)
	case *messages.ProcessWait:
		a.awaitOutput(call, r)
	default:
		call.Unhandled()
	}
}

func (a *actor) ended() bool { return a.record.State.Ended() }

func (a *actor) row() *messages.ServiceRow {
	return new(listing.ServiceRow(a.self.Spec, a.record.summary(a.run), new(proc.Survey)))
}

func (a *actor) read(call *messages.Call, r *messages.Read, named messages.Streamed) {
	stream := child.Stream(a.self.Handle, named)
	a.waiters.Read(call, r, child.Source{Stream: stream, Sizes: a.sizes(), RunID: a.record.RunID, Ended: a.ended})
}

// sizes returns that of the service's terminal, if it has one.
func (a *actor) sizes() []text.Size {
	if size := a.self.Spec.Size; size.Cols > 0 {
		return []text.Size{{Rows: size.Rows, Cols: size.Cols}}
	}
	return nil
}

func (a *actor) stop(call *messages.Call, r *messages.ServiceStop) {
	a.interrupt(toStop, a.self.Grace(r.Timeout))
	call.TookEffect(nil)
	a.waiters.Add(&child.Waiter{Call: call, Try: func(bool) bool {
		if a.ended() {
			call.Reply(a.row())
		}
		return a.ended()
	}}, nil)
	a.waiters.TryAll()
}

func (a *actor) restart(call *messages.Call, r *messages.ServiceRestart) {
	switch {
	case a.ended():
		// Its streams have ended, so the supervisor makes a new service, which gets this call first.
		a.self.Node.Forward(a.self.Env.Supervisor, call)
	case a.isNew:
		a.awaitReady(call, r.Timeout, true)
	case a.record.AfterRun == toStop:
		call.Fail(messages.Busy.Errorf("cannot restart %q: it is being stopped", r.Name))
	default:
		a.record.Recent, a.record.Delay = nil, 0
		a.interrupt(toRestart, a.self.Grace(nil))
		a.awaitReady(call, r.Timeout, true)
	}
}

// awaitReady answers a start or a restart.
func (a *actor) awaitReady(call *messages.Call, timeout *messages.Millis, restart bool) {
	a.waiters.Add(&child.Waiter{Call: call, Try: func(expired bool) bool {
		r := &a.record
		if a.spawnFailure != nil {
			call.Fail(a.spawnFailure)
			return true
		}
		// However short the timeout, the old tree is dead first, and a failure to spawn is reported.
		if restart && r.AfterRun != "" || r.running() && a.run == nil {
			return false
		}
		call.TookEffect(&messages.ServiceRow{Command: a.self.CommandLine()})
		ready := r.State == messages.ServiceReady && r.AfterRun == ""
		if !ready && !expired && !a.ended() {
			return false
		}
		row := a.row()
		if !ready {
			row.OutputTail, row.NotReady = new(a.tail()), a.notReady
		}
		call.Reply(row)
		return true
	}}, timeout)
}

// awaitOutput takes a process.wait for a pattern in a run's output. The run's actor gives any other outcome.
func (a *actor) awaitOutput(call *messages.Call, r *messages.ProcessWait) {
	w, search, run := &child.Waiter{Call: call}, &child.Search{}, a.self.Env.Host.Find(a.runKey())
	newest := run != nil && run.Pid == r.Pid
	if newest {
		search = a.output.Search(w, r.Pattern, a.record.From, nil)
	}
	w.Try = func(expired bool) bool {
		if search.Found {
			call.Reply(&messages.Waited{
				Reason: messages.ReasonPattern, Match: search.Match,
				Exited: run.Exit() != nil, Status: child.Status(run),
				Recorded: messages.Recorded{RunID: a.record.RunID},
			})
			return true
		}
		current := newest && a.record.running() && a.runKey() == run.Key
		if current && !expired && !a.waiters.AwaitPort(w, run.WholeTree(), r.Port) {
			return false
		}
		r.Pattern = ""
		a.self.Node.Forward(a.self.Env.Processes, call)
		return true
	}
	a.waiters.Add(w, r.Timeout)
}

// tail returns the end of the last run's stdout, and then of its stderr.
func (a *actor) tail() (tail string) {
	for i, stream := range a.self.Handle.Streams {
		end := stream.End()
		from := text.CharStart(stream, max(a.record.From[i], stream.Start(), end-tailBytes), end)
		// This cannot fail, because the range is within the ring.
		query := text.Query{Format: text.Text, MaxBytes: tailBytes, Sizes: a.sizes()}
		part, _, _ := text.Read(stream, from, end, true, query)
		if tail != "" && part != "" && !strings.HasSuffix(tail, "\n") {
			tail += "\n"
		}
		tail += part
	}
	return tail
}

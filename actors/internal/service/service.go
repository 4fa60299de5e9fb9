// Package service is the actor of one service. It owns the output and the restart policy. Each run of the service
// is a process actor under the supervisor of processes.
//
//	          ┌──────── delay over ────────┐
//	          ▼                            │
//	──▶ starting ──▶ ready ── run ends ──▶ backoff
//	          └────────┴─ run ends for good, or stop ──▶ stopped, failed ◀┘
package service

import (
	"fmt"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

type actor struct {
	self    *child.Self
	output  *child.Output
	waiters *child.Waiters

	record  record
	run     *host.Handle // of the current run, once it has started
	backoff *node.Task
	// isNew is true while a new service handles the request that it was made for.
	isNew bool
	// spawnFailure is why the first run could not be started.
	spawnFailure error
	// notReady is how the last GET of ready.path went.
	notReady string
}

// New returns the actor's behavior.
func New(self *child.Self) node.Behavior {
	a := &actor{
		self: self, output: child.NewOutput(self), waiters: child.NewWaiters(self),
		record: load(self.Handle, self.Spec), isNew: self.Fresh,
	}
	switch a.record.State {
	case messages.ServiceStarting, messages.ServiceReady:
		if self.Fresh {
			a.enter(messages.ServiceStarting)
		}
		run := self.Env.Host.Find(a.runKey())
		a.launch()
		if run != nil {
			a.runStarted(run)
		}
	case messages.ServiceBackoff:
		a.backoff = self.Node.At(a.record.Since, "backoff", a.nextRun)
	case messages.ServiceStopped, messages.ServiceFailed:
		a.close()
	}
	return a
}

func (a *actor) Buffers() []messages.Buffer { return a.output.Buffers() }
func (a *actor) OnStop()                    { a.self.Discard() }

func (a *actor) Vitals() messages.Vitals {
	if a.run == nil {
		return a.self.Vitals(string(a.record.State), 0)
	}
	return a.self.Vitals(string(a.record.State), a.run.Pid)
}

func (a *actor) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		a.request(msg)
		return
	case child.Woken:
		a.output.TakeTurn()
	case child.RunStarted:
		if msg.Handle.Key == a.runKey() && a.record.running() && a.run == nil {
			a.runStarted(msg.Handle)
		}
	case child.RunEnded:
		if msg.Key == a.runKey() && a.record.running() {
			a.runEnded(msg)
		}
	case child.Shutdown:
		a.interrupt(toStop, a.self.Grace(nil))
	case child.Dismiss:
		if a.record.State == messages.ServiceFailed {
			a.enter(messages.ServiceStopped)
		}
	case child.Retire:
		a.self.Retired = true
	}
	a.waiters.TryAll()
}

func (a *actor) AfterMessage() {
	a.isNew = false
	a.output.Arm(false)
	if a.self.Retired && !a.waiters.Unfinished() && !a.self.Node.HasLanes() {
		a.self.Retired = false
		a.self.Node.Stop()
	}
}

func (a *actor) runKey() string { return a.record.runKey(a.self.Handle) }

func (a *actor) save() {
	h := a.self.Handle
	h.Ledger.Save(host.SlotState, &a.record)
	a.self.TellSupervisor(child.Changed{Key: h.Key, Summary: child.Summary{Service: a.record.summary(a.run)}})
}

func (a *actor) enter(state messages.ServiceState) {
	a.record.State = state
	a.save()
	event := messages.Event{Event: messages.ServiceChanged, Name: a.self.Spec.Name, State: state}
	if a.run != nil {
		event.Pid = a.run.Pid
	} else if !a.record.running() {
		event.ExitCode, event.Signal, event.Usage = a.record.Status.ExitCode, a.record.Status.Signal, a.record.Breach
	}
	a.self.Publish(event)
}

// launch makes sure that the current run exists, and is being stopped if it should be.
func (a *actor) launch() {
	own := a.self.Spec
	run := own.Run(messages.ServiceKind)
	run.ID, run.From = a.record.RunID, a.record.From
	a.self.Tape.Begin(run)
	spec := child.Spec{Program: own.Program, Origin: own.Origin, Service: own.Name, RunID: run.ID}
	spec.StopStyle = own.StopStyle
	plan := spec.Plan(child.KindProcess, a.runKey())
	plan.Sink, plan.Stdin = a.self.Handle, own.Stdin
	a.self.Node.Send(a.self.Env.Processes, child.Launch{Plan: plan, Owner: a.self.Node})
	if a.record.AfterRun != "" {
		a.halt()
	}
}

func (a *actor) halt() {
	a.self.Node.Send(a.self.Env.Processes, child.Halt{Key: a.runKey(), Grace: a.record.Grace})
}

func (a *actor) nextRun() {
	a.backoff.Cancel()
	r := &a.record
	r.Run, r.Since, r.AfterRun = r.Run+1, a.self.Node.Now(), ""
	for i, stream := range a.self.Handle.Streams {
		r.From[i] = stream.End()
	}
	if r.RunID != "" {
		r.RunID = host.NewRunID()
	}
	a.enter(messages.ServiceStarting)
	a.launch()
}

func (a *actor) runStarted(run *host.Handle) {
	a.run, a.record.Failure = run, ""
	a.save()
	if a.record.State != messages.ServiceReady && !a.self.Node.GaveUp() {
		a.watchReadiness(run)
	}
}

func (a *actor) runEnded(run child.RunEnded) {
	a.output.TakeAll()
	a.self.Tape.End(a.record.RunID, run.Status.ExitCode, a.self.Node.Now(), run.Usage)
	a.run, a.notReady = nil, ""
	r, policy := &a.record, a.self.Spec.Policy
	if run.Failure == nil {
		r.Status = run.Status
	} else {
		r.Failure = run.Failure.Error()
	}
	r.Breach = messages.Usage{}
	if run.Usage.Limit != "" {
		r.Breach = run.Usage
	}
	failed := run.Failure != nil || *run.Status.ExitCode != 0
	switch {
	case run.Failure != nil && r.Run == 1:
		// The program never started, which is the caller's mistake. No policy mends that, so the service is forgotten.
		a.spawnFailure = run.Failure
		a.finish(messages.ServiceFailed)
		a.self.TellSupervisor(child.Forget{Key: a.self.Handle.Key})
	case r.AfterRun == toRestart:
		a.nextRun()
	case r.AfterRun == toStop:
		a.finish(messages.ServiceStopped)
	case !failed && policy.When != messages.Always:
		r.EndReason = explain(run)
		a.finish(messages.ServiceStopped)
	case policy.When == messages.Never:
		r.EndReason = explain(run)
		a.finish(messages.ServiceFailed)
	case !r.backOff(a.self.Node.Now(), policy.Max):
		r.EndReason = fmt.Sprintf("%s, and its budget of %d restarts a minute (max_restarts) is spent",
			explain(run), policy.Max)
		a.finish(messages.ServiceFailed)
	default:
		a.enter(messages.ServiceBackoff)
		a.backoff = a.self.Node.At(r.Since, "backoff", a.nextRun)
	}
}

// explain says why a run has ended that nobody stopped.
func explain(run child.RunEnded) string {
	if run.Failure != nil {
		return "its program could not be started again"
	}
	text := fmt.Sprintf("its program exited with code %d", *run.Status.ExitCode)
	switch {
	case run.Usage.Limit != "":
		text = "it " + run.Usage.Explain()
	case run.Status.Signal != "":
		text = "its program was ended by the signal " + string(run.Status.Signal)
	}
	if run.LeftBehind != "" {
		text += fmt.Sprintf(" and left %q behind, which was stopped (a service must stay in the foreground)",
			run.LeftBehind)
	}
	return text
}

func (a *actor) finish(state messages.ServiceState) {
	a.backoff.Cancel()
	a.record.AfterRun = ""
	a.enter(state)
	a.close()
}

// close ends the streams, and frees the service's name.
func (a *actor) close() {
	for _, stream := range a.self.Handle.Streams {
		stream.Close()
	}
	a.self.TellSupervisor(child.Ended{Key: a.self.Handle.Key})
}

// interrupt ends the run or the backoff, because a client wants something else.
func (a *actor) interrupt(then intent, grace time.Duration) {
	switch {
	case a.record.running():
		a.record.AfterRun, a.record.Grace = then, grace
		a.save()
		a.halt()
	case a.record.State.Ended():
	case then == toRestart:
		a.nextRun()
	default:
		a.finish(messages.ServiceStopped)
	}
}

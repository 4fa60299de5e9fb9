package actors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// Policy says when a service counts as ready, and when it starts again.
type Policy struct {
	When  messages.Restart `json:"when"`
	Max   int              `json:"max"` // restarts within restartWindow
	Ready *messages.Ready  `json:"ready,omitempty"`
}

const (
	restartWindow            = time.Minute
	firstDelay, longestDelay = 200 * time.Millisecond, 30 * time.Second
	outputTail               = 2 << 10 // bytes of each stream
)

// What a service and the supervisor of processes tell each other. Each may be repeated, so that either
// side can say it again after a restart.
type (
	// Launch asks for a run with the plan's key, unless there is one, and for news of it.
	Launch struct {
		Plan  host.Plan
		Owner *Node
	}
	// Halt asks for a run's tree to be stopped.
	Halt struct {
		Key   string
		Grace time.Duration
	}
	// RunStarted says that a run has its process.
	RunStarted struct{ Handle *host.Handle }
	// RunEnded says that a run's whole tree is dead, or why there never was one.
	RunEnded struct {
		Key     string
		Status  messages.Status
		Failure error
	}
)

// service is the actor of one service. It owns the output and the policy; each run is a process actor.
//
//	          ┌──────── delay over ────────┐
//	          ▼                            │
//	──▶ starting ──▶ ready ── run ends ──▶ backoff
//	          └────────┴─ run ends for good, or stop ──▶ stopped, failed ◀┘
type service struct {
	leaf
	serviceRecord
	run   *host.Handle // of the current run, once it has started
	delay *task
}

// serviceRecord is the record in host.SlotState.
type serviceRecord struct {
	State messages.ServiceState `json:"state"`
	Run   int                   `json:"run"`   // counted from 1
	From  [2]int64              `json:"from"`  // where the run's output begins
	Since time.Time             `json:"since"` // when the run began, or when the backoff ends

	Then  intent        `json:"then,omitempty"`
	Grace time.Duration `json:"grace,omitempty"`

	Recent  []time.Time     `json:"recent,omitempty"` // the restarts that count against the budget
	Delay   time.Duration   `json:"delay,omitempty"`  // the last backoff
	Status  messages.Status `json:"status"`
	Failure string          `json:"failure,omitempty"`
}

// An intent is what a client wants once the run that is being stopped has ended.
type intent string

const (
	toStop    intent = "stop"
	toRestart intent = "restart"
)

// serviceView is what others may know of a service.
type serviceView struct {
	serviceRecord
	run *host.Handle
}

func runKey(service *host.Handle, run int) string { return fmt.Sprintf("%s-%d", service.Key, run) }

// loadView is a service as its last actor left it.
func (e *Env) loadView(h *host.Handle) *serviceView {
	view := &serviceView{serviceRecord: serviceRecord{State: messages.ServiceStarting, Run: 1, Since: h.Created}}
	if h.Ledger.Recall(host.SlotState, &view.serviceRecord); view.running() {
		view.run = e.Host.Find(runKey(h, view.Run))
	}
	return view
}

func newService(n *Node, env *Env, c *Child) *service {
	view := env.loadView(c.Handle)
	s := &service{leaf: newLeaf(n, env, c), serviceRecord: view.serviceRecord}
	switch s.State {
	case messages.ServiceStarting, messages.ServiceReady:
		if c.fresh {
			s.enter(messages.ServiceStarting)
		}
		if s.launch(); view.run != nil {
			s.started(view.run)
		}
	case messages.ServiceBackoff:
		s.delay = n.at(s.Since, "backoff", s.nextRun)
	case messages.ServiceStopped, messages.ServiceFailed:
		s.closeStreams()
		n.Send(n.parent, Ended{s.handle.Key})
	}
	return s
}

func (s *service) Vitals() messages.Vitals {
	if s.run == nil {
		return s.vitals(string(s.State), 0)
	}
	return s.vitals(string(s.State), s.run.Pid)
}

func (s *service) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		s.request(msg)
		return
	case woken:
		s.takeTurn()
	case left:
		s.abandon(msg.waiter)
	case resumed:
		msg.retry()
	case RunStarted:
		if msg.Handle.Key == s.runKey() && s.running() && s.run == nil {
			s.started(msg.Handle)
		}
	case RunEnded:
		if msg.Key == s.runKey() && s.running() {
			s.ended(msg)
		}
	case Shutdown:
		s.interrupt(toStop, s.env.grace(nil))
	case Retire:
		s.node.Stop()
	}
	s.tryAll()
}

func (s *service) Settle() {
	s.child.fresh = false
	s.handle.Arm(false)
}

func (r *serviceRecord) running() bool {
	return r.State == messages.ServiceStarting || r.State == messages.ServiceReady
}

func (s *service) runKey() string { return runKey(s.handle, s.Run) }

func (s *service) save() {
	s.handle.Ledger.Save(host.SlotState, &s.serviceRecord)
	s.child.service.Store(&serviceView{s.serviceRecord, s.run})
}

func (s *service) enter(state messages.ServiceState) {
	s.State = state
	s.save()
	event := messages.Event{Event: messages.ServiceChanged, Name: s.child.Spec.Name, State: state}
	if s.run != nil {
		event.Pid = s.run.Pid
	} else if !s.running() {
		event.ExitCode, event.Signal = s.Status.ExitCode, s.Status.Signal
	}
	s.env.publish(s.node, event)
}

// launch makes sure that the current run exists, and is being stopped if it should be.
func (s *service) launch() {
	spec := Spec{Program: s.child.Spec.Program, Service: s.child.Spec.Name}
	plan := host.Plan{Key: s.runKey(), Kind: KindProcess, Spec: spec, Program: &spec.Program, Sink: s.handle}
	s.node.Send(s.env.Processes, Launch{Plan: plan, Owner: s.node})
	if s.Then != "" {
		s.node.Send(s.env.Processes, Halt{Key: s.runKey(), Grace: s.Grace})
	}
}

func (s *service) nextRun() {
	s.node.cancel(s.delay)
	s.Run, s.Since, s.Then = s.Run+1, time.Now(), ""
	s.From = [2]int64{s.handle.Streams[0].End(), s.handle.Streams[1].End()}
	s.enter(messages.ServiceStarting)
	s.launch()
}

func (s *service) started(run *host.Handle) {
	s.run, s.Failure = run, ""
	if s.save(); s.State == messages.ServiceReady {
		return
	}
	sign := cmp.Or(s.child.Spec.Policy.Ready, &messages.Ready{})
	w, search := &waiter{}, s.newSearch(sign.Pattern)
	s.follow(w, search, s.From)
	w.try = func(bool) bool {
		if s.run != run {
			return true
		}
		if *sign != (messages.Ready{}) && !search.found && !s.listens(w, run.Tree(), sign.Port, s.Since) {
			return false
		}
		s.enter(messages.ServiceReady)
		s.node.Tell(woken{}) // for the other waiters
		return true
	}
	s.park(w, nil)
}

func (s *service) ended(run RunEnded) {
	s.takeAll()
	s.run = nil
	if run.Failure == nil {
		s.Status = run.Status
	} else if s.Failure = run.Failure.Error(); s.Run == 1 {
		s.abort(run.Failure)
		return
	}
	policy := s.child.Spec.Policy
	failed := run.Failure != nil || *run.Status.ExitCode != 0
	switch {
	case s.Then == toRestart:
		s.nextRun()
	case s.Then == toStop, !failed && policy.When != messages.Always:
		s.finish(messages.ServiceStopped)
	case policy.When == messages.Never, !s.backOff(time.Now(), policy.Max):
		s.finish(messages.ServiceFailed)
	default:
		s.enter(messages.ServiceBackoff)
		s.delay = s.node.at(s.Since, "backoff", s.nextRun)
	}
}

// backOff sets the time of the next run, unless the budget of restarts is spent.
func (r *serviceRecord) backOff(now time.Time, budget int) bool {
	r.Recent = slices.DeleteFunc(slices.Clone(r.Recent), func(at time.Time) bool { return now.Sub(at) > restartWindow })
	if len(r.Recent) >= budget {
		return false
	}
	if now.Sub(r.Since) > longestDelay {
		r.Delay = 0 // it ran well for a good while
	}
	r.Delay = min(max(firstDelay, 2*r.Delay), longestDelay)
	r.Since, r.Recent = now.Add(r.Delay), append(r.Recent, now)
	return true
}

// abort forgets a service whose program never started: its caller made a mistake, and no policy mends that.
func (s *service) abort(failure error) {
	s.finish(messages.ServiceFailed)
	s.node.Send(s.node.parent, Forget{s.handle.Key})
	for _, w := range s.waiters {
		switch w.call.Request.(type) {
		case *messages.ServiceStart, *messages.ServiceRestart: // the others find that it has ended
			w.call.Fail(failure)
		}
	}
}

func (s *service) finish(state messages.ServiceState) {
	s.node.cancel(s.delay)
	s.Then = ""
	s.enter(state)
	s.closeStreams()
	s.node.Send(s.node.parent, Ended{s.handle.Key})
}

func (s *service) closeStreams() {
	for _, stream := range s.handle.Streams {
		stream.Close()
	}
}

// interrupt ends the run or the backoff, for a client that wants something else.
func (s *service) interrupt(then intent, grace time.Duration) {
	switch {
	case s.running():
		s.Then, s.Grace = then, grace
		s.save()
		s.node.Send(s.env.Processes, Halt{Key: s.runKey(), Grace: grace})
	case s.State.Ended():
	case then == toRestart:
		s.nextRun()
	default:
		s.finish(messages.ServiceStopped)
	}
}

func (s *service) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.ServiceStart:
		s.awaitReady(call, r.Timeout)
	case *messages.ServiceRestart:
		s.restart(call, r)
	case *messages.ServiceStop:
		s.interrupt(toStop, s.env.grace(r.Timeout))
		call.TookEffect(nil)
		s.park(&waiter{call: call, try: func(bool) bool {
			if s.State.Ended() {
				call.Reply(new(s.child.serviceRow()))
			}
			return s.State.Ended()
		}}, nil)
		s.tryAll()
	case *messages.ServiceRead:
		s.read(call, &r.Read, s.stream(r.Streamed), 0, func() bool { return s.State.Ended() })
	case *messages.ProcessRead:
		s.read(call, &r.Read, s.stream(r.Streamed), 0, func() bool { return s.State.Ended() })
	case *messages.ProcessWait:
		s.awaitOutput(call, r)
	}
}

// awaitOutput takes a wait for a pattern in a run's output. Any other outcome is for the run's actor to tell.
func (s *service) awaitOutput(call *messages.Call, r *messages.ProcessWait) {
	w, search, run := &waiter{call: call}, &search{}, s.env.Host.Find(s.runKey())
	newest := run != nil && run.Pid == r.Pid
	if newest {
		search = s.newSearch(r.Pattern)
		s.follow(w, search, s.From)
	}
	w.try = func(expired bool) bool {
		if search.found {
			call.Reply(&messages.Waited{Exited: run.Exit() != nil, Status: statusOf(run), Reason: messages.ReasonPattern, Match: search.match})
			return true
		}
		if newest && s.running() && s.runKey() == run.Key && !expired && !s.listens(w, run.Tree(), r.Port, call.Began) {
			return false
		}
		r.Pattern = ""
		s.node.forward(s.env.Processes, call)
		return true
	}
	s.park(w, r.Timeout)
}

func (s *service) restart(call *messages.Call, r *messages.ServiceRestart) {
	switch {
	case s.State.Ended():
		s.node.forward(s.node.parent, call) // its streams have ended, so it takes a new service
	case s.child.fresh: // this is that new service
		s.awaitReady(call, r.Timeout)
	case s.Then == toStop:
		call.Fail(messages.Busy.Errorf("cannot restart %q: it is being stopped", r.Name))
	default:
		s.Recent, s.Delay = nil, 0
		s.interrupt(toRestart, s.env.grace(nil))
		s.awaitReady(call, r.Timeout)
	}
}

func (s *service) awaitReady(call *messages.Call, timeout *messages.Millis) {
	_, restart := call.Request.(*messages.ServiceRestart)
	s.park(&waiter{call: call, try: func(expired bool) bool {
		ready := s.State == messages.ServiceReady && s.Then == ""
		// However short the timeout, the old tree is dead first, and a failure to spawn is reported.
		unsettled := restart && s.Then != "" || s.running() && s.run == nil
		if !unsettled {
			call.TookEffect(&messages.ServiceRow{Command: s.command})
		}
		if unsettled || !ready && !expired && !s.State.Ended() {
			return false
		}
		row := s.child.serviceRow()
		if !ready {
			row.OutputTail = new(s.tail())
		}
		call.Reply(&row)
		return true
	}}, timeout)
}

// tail returns the end of the last run's stdout, and then of its stderr.
func (s *service) tail() (tail string) {
	for i, stream := range s.handle.Streams {
		end := stream.End()
		from := text.CharStart(stream, max(s.From[i], stream.Start(), end-outputTail), end)
		part, _, _ := text.Read(stream, from, end, true, text.Query{Format: text.Text, MaxBytes: outputTail}) // the range is kept
		if tail != "" && part != "" && !strings.HasSuffix(tail, "\n") {
			tail += "\n"
		}
		tail += part
	}
	return tail
}

func (c *Child) serviceRow() messages.ServiceRow {
	view := c.service.Load()
	row := messages.ServiceRow{
		Name: c.Spec.Name, State: view.State, Command: messages.CommandLine(c.Spec.Command, c.Spec.Args),
		Ports: []int{}, Restarts: view.Run - 1, Status: view.Status, Error: view.Failure,
	}
	if view.run != nil {
		row.Pid, row.Ports = &view.run.Pid, ports(view.run.Tree().Members())
	}
	return row
}

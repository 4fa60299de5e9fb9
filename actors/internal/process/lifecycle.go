package process

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/cgroup"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/messages"
)

// state is where a process stands.
//
//	running ─── stop ───▶ stopping
//	   │    ◀── failed ───    │
//	  exit                   exit
//	   ▼                      ▼
//	exited ──── stop ───▶ sweeping
//	   │    ◀── over ─────
//	 retired
//	   ▼
//	closed
type state string

const (
	running  state = "running"
	stopping state = "stopping" // a stop is under way, and the process itself is alive
	sweeping state = "sweeping" // a stop is under way, and only descendants can be left
	exited   state = "exited"   // the exit is known, and what was printed before it has been taken in
	closed   state = "closed"   // the actor has asked to be stopped
)

// record is saved in host.SlotState, so that a restarted actor continues a stop that has begun.
type record struct {
	Order     *stopOrder `json:"order,omitempty"` // the stop that is under way
	Escalated bool       `json:"escalated,omitempty"`
	Killed    bool       `json:"killed,omitempty"`    // by kill_after or a limit
	Announced bool       `json:"announced,omitempty"` // its exit has been published as an event
	Forgotten bool       `json:"forgotten,omitempty"` // the supervisor has dropped it; the process may still run

	Breach messages.Usage `json:"breach,omitzero"` // the limit that it has hit
	Hits   cgroup.Hits    `json:"hits,omitzero"`   // those that have been dealt with
	// LeftBehind is the command line of something that outlived a service's run, unless the run was being stopped.
	LeftBehind string `json:"left_behind,omitempty"`
}

// stopOrder is a stop that has begun.
type stopOrder struct {
	Signal      unix.Signal    `json:"signal"`
	Scope       messages.Scope `json:"scope"`
	Deadline    time.Time      `json:"deadline"`
	Forget      bool           `json:"forget,omitempty"` // the supervisor drops the record afterwards
	SignalledAt *proc.Mark     `json:"asked,omitempty"`  // the moment just before the signal; nil until it is sent
}

// Lifecycle follows one process from its start until its record is dropped, and answers the requests that any
// process takes. The process actor and the terminal actor each have one.
type Lifecycle struct {
	// Contain is given each limit that the tree hits. Unless it returns true, the whole tree is killed.
	Contain func(*host.Breach) bool

	self    *child.Self
	output  *child.Output
	waiters *child.Waiters
	onExit  func()

	state  state
	record record
	// shuttingDown says that the daemon is sending TERM to everything itself.
	shuttingDown bool

	stop      *child.Stop // while stopping or sweeping
	stopCalls []*messages.Call
	trees     trees
	guard     *host.Guard // nil if it has no limits
}

// trees is the two sets of processes that a stop can reach. A host.Handle implements it.
type trees interface {
	WholeTree() host.Tree
	OnlyProcess() host.Tree
}

// NewLifecycle carries on from the ledger. It calls onExit once the process has exited and its output is in.
func NewLifecycle(self *child.Self, output *child.Output, waiters *child.Waiters, onExit func()) *Lifecycle {
	l := &Lifecycle{self: self, output: output, waiters: waiters, onExit: onExit, trees: self.Handle}
	l.Contain = func(*host.Breach) bool { return false }
	l.restore()
	return l
}

func (l *Lifecycle) restore() {
	self, h := l.self, l.self.Handle
	l.state = running
	if !self.Fresh {
		h.Ledger.Recall(host.SlotState, &l.record)
	}
	self.Retired = self.Retired || h.Stranger || l.record.Forgotten // A stranger's actor serves one request.
	if l.record.Order != nil {
		l.resumeStop()
	}
	if limit := self.Spec.KillAfter; limit > 0 && !l.record.Killed {
		self.Node.At(h.Created.Add(limit.Duration()), "kill_after", l.killAfter)
	}
	l.guard = h.Guard(self.Spec.Limits, l.record.Hits)
	if l.guard != nil {
		l.watchLimits()
	}
}

// Forgotten reports whether an earlier actor had dropped the handle's id.
func Forgotten(h *host.Handle) bool {
	var r record
	h.Ledger.Recall(host.SlotState, &r)
	return r.Forgotten
}

func (l *Lifecycle) save() { l.self.Handle.Ledger.Save(host.SlotState, &l.record) }

// Exited reports whether the exit is known, and what was printed before it has been taken in.
func (l *Lifecycle) Exited() bool { return l.state != running && l.state != stopping }

// Stopping reports whether a stop is under way.
func (l *Lifecycle) Stopping() bool { return l.state == stopping || l.state == sweeping }

// Vitals returns the actor's vitals.
func (l *Lifecycle) Vitals() messages.Vitals {
	h, shown := l.self.Handle, string(running)
	switch {
	case l.Stopping():
		shown = string(stopping)
	case l.Exited():
		shown = string(exited)
	case h.Stranger:
		shown = "watching"
	}
	return l.self.Vitals(shown, h.Pid)
}

// Receive takes the messages that are not requests.
func (l *Lifecycle) Receive(msg any) {
	switch msg := msg.(type) {
	case child.Woken:
		l.output.TakeTurn()
		if l.exitPending() {
			l.exit()
		}
		l.waiters.TryAll()
	case child.Launch:
		l.reportRun()
	case child.Halt:
		l.beginStop(l.politeOrder(), msg.Grace)
	case child.Shutdown:
		l.shuttingDown = true
		switch {
		case l.self.Spec.StopStyle != messages.StopStyle{} && !l.Exited():
			l.shuttingDown = false
			l.stopPolitely()
		case l.self.Handle.PTY != nil: // An interactive shell ignores the TERM that everything gets.
			l.beginStop(stopOrder{Signal: unix.SIGHUP, Scope: messages.ScopeTree}, l.self.Grace(nil))
		}
	case child.Retire:
		l.self.Retired = true
	}
}

// CanWakeInline reports whether a child.Woken is sure to be handled quickly.
func (l *Lifecycle) CanWakeInline() bool {
	// An exit goes on to search /proc if it is part of a stop, as the exit of a service's run always is.
	return l.output.Quick() && l.waiters.Quick() && !l.Stopping() && l.self.Spec.Service == ""
}

// CatchUp takes an exit whose news is still in the mailbox, as it is when an actor has just been restarted.
func (l *Lifecycle) CatchUp() {
	if l.exitPending() {
		l.Receive(child.Woken{})
	}
}

// CloseIfDone stops the actor once it is retired and has nothing left to do.
func (l *Lifecycle) CloseIfDone() {
	served := l.state == running && l.self.Handle.Stranger && l.waiters.Empty()
	if l.self.Retired && !l.self.Node.HasLanes() && (l.state == exited && !l.waiters.Unfinished() || served) {
		l.state = closed
		l.self.Node.Stop()
	}
}

func (l *Lifecycle) exitPending() bool { return !l.Exited() && l.self.Handle.Exit() != nil }

func (l *Lifecycle) exit() {
	h := l.self.Handle
	// Drain first: the exit can arrive ahead of the last bytes.
	l.output.TakeAll()
	if l.state == stopping {
		l.state = sweeping
	} else {
		l.state = exited
	}
	// This comes before any reply, so that whoever hears of the exit finds the slot free.
	l.self.TellSupervisor(child.Ended{Key: h.Key})
	l.noteLastBreach()
	l.onExit()
	l.self.Tape.End(l.self.Spec.RunID, child.Status(h).ExitCode, h.Exit().At, l.usage())
	if !l.record.Announced && !h.Stranger {
		l.record.Announced, l.record.LeftBehind = true, l.leftBehind()
		l.save()
		event, status := child.Event(h, l.self.Spec, messages.ProcessExited, messages.TerminalExited), child.Status(h)
		event.ExitCode, event.Signal, event.Usage = status.ExitCode, status.Signal, l.record.Breach
		l.self.Publish(event)
	}
	switch {
	case l.state == sweeping:
		l.step()
	case l.self.Spec.Service != "":
		// What a run leaves behind would hold the port that the next run needs.
		l.stopPolitely()
	}
}

// leftBehind returns the command line of a process that has outlived a run which ended by itself, or "".
func (l *Lifecycle) leftBehind() string {
	const maxShown = 200
	if l.self.Spec.Service == "" || l.state != exited || l.record.Killed {
		return ""
	}
	for _, pid := range l.trees.WholeTree().Members() {
		if command := proc.Command(pid); command != "" {
			return messages.Clip(command, maxShown)
		}
	}
	return ""
}

// reportRun tells a run's service, through the supervisor, once the whole tree is dead.
func (l *Lifecycle) reportRun() {
	if h := l.self.Handle; l.self.Spec.Service != "" && l.state == exited {
		l.self.TellSupervisor(child.RunEnded{
			Key: h.Key, Status: child.Status(h), Usage: l.usage(), LeftBehind: l.record.LeftBehind,
		})
	}
}

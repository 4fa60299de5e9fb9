package process

import (
	"errors"
	"os"
	"os/user"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/listing"
	"github.com/deskbrid/deskbrid/messages"
)

// Request answers the requests that work on any process, a terminal's included.
func (l *Lifecycle) Request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.ProcessWait:
		l.wait(call, r)
	case *messages.ProcessInfo:
		l.waiters.Add(&child.Waiter{Call: call, Try: func(bool) bool { return l.describe(call) }}, nil)
	case *messages.ProcessSignal:
		call.Finish(messages.Done{}, l.signal(r.Signal))
	case *messages.ProcessStop:
		l.requestStop(call, r.Stop, l.politeOrder())
	case *messages.TerminalKill:
		l.requestStop(call, r.Stop, stopOrder{Signal: unix.SIGHUP, Forget: true})
	case *messages.ProcessPull, *messages.ProcessControl:
		call.Fail(messages.InvalidParams.Errorf("process %d was not started by process.exec", l.self.Handle.Pid))
	default:
		call.Unhandled()
	}
}

// Refusal gives an error from package proc, which may be nil, its code.
func Refusal(verb string, pid int, err error) error {
	code := messages.Internal
	switch {
	case err == nil:
		return nil
	case errors.Is(err, proc.ErrNotFound):
		code = messages.NotFound
	case errors.Is(err, proc.ErrForbidden):
		code = messages.Forbidden
	}
	return code.Errorf("cannot %s %d: %v", verb, pid, err)
}

func uncaptured(pid int) error {
	return messages.InvalidParams.Errorf(
		`the output of process %d is not captured; start it with "capture":true, or set process.capture_stdio`, pid)
}

func (l *Lifecycle) signal(signal messages.Signal) error {
	h := l.self.Handle
	err := l.self.Env.Host.Family.Signal(h.Process, signal.Number())
	if errors.Is(err, proc.ErrNotFound) {
		return messages.Exited.Errorf("cannot signal %d: it has exited", h.Pid)
	}
	return Refusal("signal", h.Pid, err)
}

// outcome is how a wait ends if it has no match or port to report, and whether it is over.
func (l *Lifecycle) outcome(w *child.Waiter, expired bool) (waited messages.Waited, over bool) {
	switch {
	case w.Searching() || w.MissedOutput():
	case l.Exited() && l.record.Killed:
		// Until the rest of the tree is dead, kill_after has not finished.
		return l.waited(messages.ReasonKilled), !l.Stopping() || expired
	case l.Exited():
		return l.waited(messages.ReasonExit), true
	}
	return l.waited(messages.ReasonTimeout), expired
}

func (l *Lifecycle) waited(reason messages.Reason) messages.Waited {
	waited := messages.Waited{Reason: reason, Exited: l.Exited(), TimedOut: reason == messages.ReasonTimeout}
	waited.RunID, waited.Usage = l.self.Spec.RunID, l.usage()
	if waited.Exited {
		waited.Status = child.Status(l.self.Handle)
	}
	return waited
}

func (l *Lifecycle) wait(call *messages.Call, r *messages.ProcessWait) {
	h := l.self.Handle
	if r.Pattern != "" && len(h.Streams) == 0 {
		call.Fail(uncaptured(h.Pid))
		return
	}
	w := &child.Waiter{Call: call}
	search := l.output.Search(w, r.Pattern, [2]int64{}, nil)
	w.Try = func(expired bool) bool {
		waited, over := l.outcome(w, expired)
		if search.Found {
			waited, over = l.waited(messages.ReasonPattern), true
			waited.Match = search.Match
		} else if !l.Exited() && l.waiters.AwaitPort(w, h.WholeTree(), r.Port) {
			waited, over = l.waited(messages.ReasonPort), true
		}
		if waited.TimedOut && expired && r.Port != 0 {
			_, hidden := h.WholeTree().Ports(new(proc.Survey))
			waited.Unseen = listing.HiddenPorts(hidden)
		}
		if over {
			call.Reply(&waited)
		}
		return over
	}
	l.waiters.Add(w, r.Timeout)
}

// describe answers process.info. It returns false if the process has ended and its status is still on its way.
func (l *Lifecycle) describe(call *messages.Call) bool {
	h := l.self.Handle
	info, err := l.self.Env.Host.Lister.Info(h.Pid)
	detail := &messages.ProcessDetail{ProcessRow: listing.ProcessRow(info)}
	switch {
	case l.Exited():
		if !h.Stranger {
			detail.ProcessRow = l.rowFromSpec()
		}
		detail.Pid, detail.State, detail.Status = h.Pid, "exited", child.Status(h)
	case !h.Process.Alive():
		return false
	case err != nil:
		call.Fail(Refusal("describe", h.Pid, err))
		return true
	}
	members := h.WholeTree().Members()
	ports, hidden := new(proc.Survey).PortsOf(members)
	detail.Tracked = h.Kind == child.KindProcess && !h.Stranger
	detail.Ports, detail.Unseen = ports, listing.HiddenPorts(hidden)
	detail.Origin, detail.Usage, detail.MemoryBytes = l.self.Spec.Origin, l.usage(), proc.Memory(members)
	detail.Descendants = slices.DeleteFunc(append([]int{}, members...), func(pid int) bool { return pid == h.Pid })
	call.Reply(detail)
	return true
}

// rowFromSpec describes a child that is no longer in /proc.
func (l *Lifecycle) rowFromSpec() messages.ProcessRow {
	spec := l.self.Spec
	name := path.Base(spec.Command)
	if spec.Shell {
		name = "sh"
	}
	return messages.ProcessRow{
		Name: name, Command: strings.Join(append([]string{spec.Command}, spec.Args...), " "),
		PPid: l.self.Env.Host.Family.Keeper, User: ownUser(), StartedAt: messages.Timestamp(l.self.Handle.Created),
	}
}

var ownUser = sync.OnceValue(func() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return strconv.Itoa(os.Geteuid())
})

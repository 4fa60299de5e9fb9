// Package terminal is the actor of one terminal. It is composed of a process's lifecycle, a display, a keyboard,
// and the state machine of terminal.run.
package terminal

import (
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/approval"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/actors/internal/process"
	"github.com/deskbrid/deskbrid/actors/internal/shell"
	"github.com/deskbrid/deskbrid/messages"
)

// minQueueTime is how long a run may wait behind other input, however short its timeout.
const minQueueTime messages.Millis = 2000

type actor struct {
	self    *child.Self
	stream  *host.Stream
	output  *child.Output
	waiters *child.Waiters
	life    *process.Lifecycle

	display  *display
	keyboard *keyboard
	console  *console
	shell    *shell.Machine

	cursor       *child.Cursor // of the display and the shell
	snapshotTask *node.Task
	takerLeft    *node.Task
	resizes      []resize // the first is under way
	// ended says that the process has exited, and that the display and the shell have had all of its output.
	ended bool
}

// New returns the actor's behavior.
func New(self *child.Self) node.Behavior {
	if self.Node.GaveUp() {
		// Output will now be dropped unseen, so a later worker must not trust the last snapshot.
		discardSnapshot(self.Handle, self.Spec)
		return process.New(self)
	}
	h := self.Handle
	a := &actor{self: self, stream: h.Streams[0], output: child.NewOutput(self), waiters: child.NewWaiters(self)}
	a.life = process.NewLifecycle(self, a.output, a.waiters, a.hangUp)
	a.display = restoreDisplay(h, self.Spec, self.Env.Config.Terminal.Scrollback)
	a.keyboard = newKeyboard(self, a.display, a.life)
	a.console = &console{self: self, display: a.display, keyboard: a.keyboard}
	a.console.activity.State = messages.StateRunning
	kernel := &kernelObserver{self: self, life: a.life}
	a.life.Contain = a.contain
	a.shell = shell.New(a.console, kernel)
	a.keyboard.shell, a.console.shell, kernel.shell = a.shell, a.shell, a.shell

	a.answerQueries()
	if !self.Fresh {
		saved := h.Ledger.Load(host.SlotRun)
		a.console.activity, a.console.question = shell.SavedActivity(saved)
		if err := a.shell.Restore(saved, a.display.shown); err != nil {
			self.Node.LogError(err).Send()
		}
		a.endUntypedRun()
		a.setTaker(self.Owner)
	}
	a.shell.Tick() // This sets its first alarm.
	a.cursor = a.output.Follow(child.Consumer{
		Stream: a.stream, From: a.display.shown, Feed: a.show, PatternSize: a.workPerByte,
	})
	a.cursor.Keep(a.display.savedAt)
	return a
}

func (a *actor) Buffers() []messages.Buffer { return a.output.Buffers() }
func (a *actor) OnStop()                    { a.self.Discard() }

func (a *actor) Vitals() messages.Vitals {
	vitals := a.life.Vitals()
	if state := a.shell.State(); vitals.State == "running" && state != "idle" {
		vitals.State = "run:" + state
	}
	return vitals
}

func (a *actor) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		a.life.CatchUp()
		a.request(msg)
	case child.Refresh:
		a.shell.Refresh()
	case approval.Result:
		a.keyboard.input.HoldEnded(msg)
	default:
		a.life.Receive(msg)
	}
}

func (a *actor) AfterMessage() {
	a.keyboard.flush()
	a.output.Arm(a.keyboard.input.Blocked())
	if a.ended {
		a.life.CloseIfDone()
	}
}

func (a *actor) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.TerminalWrite:
		a.keyboard.enqueue(call, r.Timeout)
		a.catchEcho(r)
	case *messages.TerminalRun:
		a.keyboard.enqueue(call, new(max(*r.Timeout, minQueueTime)))
	case *messages.QuestionAnswer:
		a.keyboard.enqueue(call, new(minQueueTime))
	case *messages.QuestionDecline:
		call.Finish(messages.Done{}, a.shell.Decline(r))
	case *messages.TerminalTake:
		a.take(call)
	case *messages.TerminalRelease:
		a.release(call)
	case *messages.TerminalRead:
		a.waiters.Read(call, &r.Read, child.Source{
			Stream: a.stream, Sizes: a.display.sizes, Ended: a.life.Exited, Settled: a.shell.Settled,
			RunID: a.self.Spec.RunID,
		})
	case *messages.TerminalScreen:
		a.awaitScreen(call, r)
	case *messages.TerminalWait:
		a.wait(call, r)
	case *messages.TerminalResize:
		a.resize(call, host.Size{Rows: r.Rows, Cols: r.Cols})
	case *messages.ProcessRead, *messages.ProcessWrite:
		h := a.self.Handle
		call.Fail(messages.InvalidParams.Errorf(
			"process %d is on the terminal %s; use terminal.read and terminal.write", h.Pid, h.Key))
	default:
		a.life.Request(call)
	}
}

// hangUp ends the terminal, once its process has exited and its output is in.
func (a *actor) hangUp() {
	a.keyboard.input.Close()
	a.stream.Close()
	a.endIfShown()
}

// endIfShown tells the shell machine of the exit, unless a slow pattern has left it behind the output.
func (a *actor) endIfShown() {
	if !a.ended && a.life.Exited() && a.display.shown == a.stream.End() {
		a.ended = true
		a.shell.Exited(*child.Status(a.self.Handle).ExitCode, a.life.Breach())
	}
}

func errEnded(verb string, h *host.Handle) error {
	return messages.Exited.Errorf("cannot %s %s: the terminal has ended", verb, h.Key)
}

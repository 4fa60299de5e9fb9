package actors

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/shell"
	"github.com/deskbrid/deskbrid/messages"
)

// terminal is the actor of one terminal: a process with a screen, a keyboard and perhaps a shell to drive.
type terminal struct {
	*process
	output *host.Stream
	pty    *host.PTY
	display
	typing typing
	shell  *shell.Machine
	driver driver
	// ahead is a run whose typing no later input may overtake.
	ahead *messages.Call
}

func newTerminal(n *Node, env *Env, c *Child) *terminal {
	t := &terminal{process: newProcess(n, env, c), output: c.Handle.Streams[0], pty: c.Handle.PTY}
	t.input.device, t.printed, t.atExit = keyboard{t}, t.show, t.hangUp
	t.driver.t = t
	t.shell = shell.New(&t.driver)
	if !c.fresh {
		t.handle.Ledger.Recall(host.SlotInput, &t.typing)
		t.input.own = slices.Clone(t.typing.Owed)
	}
	if t.restoreScreen(); !c.fresh {
		if err := t.shell.Restore(t.handle.Ledger.Load(host.SlotRun), t.output.End()); err != nil {
			n.system.log.Error().Err(err).Str("actor", n.path).Send()
		}
	}
	return t
}

func (t *terminal) Vitals() messages.Vitals {
	vitals := t.process.Vitals()
	if state := t.shell.State(); vitals.State == "running" && state != "idle" {
		vitals.State = "run:" + state
	}
	return vitals
}

func (t *terminal) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		t.catchUp(msg)
		t.request(msg)
	case runLeft:
		t.shell.Left(msg.call)
	case Shutdown:
		// The TERM that everything gets is one that an interactive shell ignores.
		t.beginStop(stopOrder{Signal: unix.SIGHUP, Scope: messages.ScopeTree}, t.env.grace(nil))
	default:
		t.process.Receive(msg)
	}
}

func (t *terminal) Settle() {
	t.process.Settle()
	t.recordOwed()
	t.driver.forgetAnswered()
}

func (t *terminal) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.TerminalWrite:
		t.enqueue(call, r.Timeout)
		t.catchEcho(r)
	case *messages.TerminalRun:
		t.enqueue(call, new(max(*r.Timeout, leastQueueTime)))
	case *messages.TerminalRead:
		t.read(call, &r.Read, t.output, t.size.Cols, func() bool { return t.exited })
	case *messages.TerminalScreen:
		t.awaitScreen(call, r)
	case *messages.TerminalWait:
		t.await(call, r)
	case *messages.TerminalResize:
		call.Finish(messages.Done{}, t.resize(host.Size{Rows: r.Rows, Cols: r.Cols}))
	case *messages.TerminalKill:
		t.requestStop(call, r.Stop, stopOrder{Signal: unix.SIGHUP, Forget: true})
	case *messages.ProcessRead, *messages.ProcessWrite:
		call.Fail(messages.InvalidParams.Errorf("process %d is on the terminal %s; use terminal.read and terminal.write", t.handle.Pid, t.handle.Key))
	default:
		t.process.request(call)
	}
}

// hangUp ends the terminal, once its process has exited and its output is in.
func (t *terminal) hangUp() {
	t.output.Close()
	t.shell.Exited(*t.child.status().ExitCode)
}

func (t *terminal) ended(verb string) error {
	return messages.Exited.Errorf("cannot %s %s: the terminal has ended", verb, t.handle.Key)
}

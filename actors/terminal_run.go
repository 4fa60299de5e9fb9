package actors

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/screen"
	"github.com/deskbrid/deskbrid/actors/internal/shell"
	"github.com/deskbrid/deskbrid/messages"
)

// driver is a terminal as the shell.Host of terminal.run.
type driver struct {
	t       *terminal
	alarm   *task
	callers []caller
}

type caller struct {
	call    *messages.Call
	unwatch func() bool
}

// runLeft says that the client of a terminal.run is gone.
type runLeft struct{ call *messages.Call }

func (d *driver) request(call *messages.Call) {
	if d.t.shell.Request(call); !call.Answered() {
		unwatch := context.AfterFunc(call.Peer.Context(), func() { d.t.node.Tell(runLeft{call}) })
		d.callers = append(d.callers, caller{call, unwatch})
	}
}

func (d *driver) forgetAnswered() {
	d.callers = slices.DeleteFunc(d.callers, func(c caller) bool {
		if c.call.Answered() {
			c.unwatch()
		}
		return c.call.Answered()
	})
}

func (d *driver) Terminal() shell.Terminal {
	settings := d.t.pty.Termios()
	return shell.Terminal{Group: d.t.pty.Foreground(), Iflag: settings.Iflag, Lflag: settings.Lflag}
}

func (d *driver) Screen() *screen.Screen { return d.t.screen }

func (d *driver) Drained() (input, output bool) {
	t := d.t
	return len(t.input.own) == 0 && !t.input.blocked && t.pty.Unread() == 0, t.shown == t.output.End() && !t.pty.HasOutput()
}

func (d *driver) Kept(from int64) (kept []byte) {
	t := d.t
	// What follows the last snapshot is kept even if it has left the ring.
	replay(t.output, max(from, min(t.offset, t.output.Start())), t.shown, func(p []byte, _ int64) { kept = append(kept, p...) })
	return kept
}

func (d *driver) Type(p []byte) {
	d.t.typing.Line, d.t.typing.Pending = typedLine{}, 0
	d.t.input.own = append(d.t.input.own, p...)
}

func (d *driver) Send(r *messages.TerminalRun) ([]byte, error) {
	t := d.t
	data, err := t.press([]byte(r.Data), false, r.Keys)
	if err != nil {
		return nil, err
	}
	if len(t.input.own) > maxAnswers {
		return nil, messages.Busy.Errorf("cannot send input: the program has not read what was sent before")
	}
	t.typing.settings = t.pty.Termios()
	if delivered, err := t.prepare(data); delivered || err != nil {
		return data, err
	}
	t.input.own = append(t.input.own, data...)
	t.typed(data)
	return data, nil
}

func (d *driver) SetLocalModes(lflag uint32) {
	_ = d.t.pty.SetLocalModes(lflag) // fails only once the terminal has ended
}

func (d *driver) Probe(group int) {
	var seen proc.Foreground // stays Absent if the keeper is gone
	d.t.node.Go("probe", func() { seen, _ = d.t.pty.Probe(group) }, func() { d.t.shell.Probed(seen) })
}

func (d *driver) Stop(shellPid int, since proc.Mark) {
	t, family := d.t, d.t.env.Host.Family
	// Without the interrupt, the shell would go on to the next round of its loop.
	if process, err := proc.Open(shellPid); err == nil {
		if slices.Contains(t.handle.Tree().Members(), shellPid) {
			_ = family.Signal(process, unix.SIGINT) // it may have exited meanwhile
		}
		process.Close()
	}
	job := family.Job(t.handle.Process, t.handle.Marker(), shellPid, since)
	ending := host.NewEnding(job, unix.SIGTERM, time.Now().Add(t.env.grace(nil)))
	var step func()
	step = func() {
		if again, _, _ := ending.Step(time.Now()); again > 0 {
			t.node.after(again, "kill_after", step)
		} else {
			ending.Close()
			t.shell.Stopped(ending.Escalated)
		}
	}
	t.node.after(0, "kill_after", step)
}

func (d *driver) Alarm(at time.Time) {
	d.t.node.cancel(d.alarm)
	d.alarm = d.t.node.at(at, "run", func() { d.t.shell.Tick() })
}

func (d *driver) Save(record []byte) { d.t.handle.Ledger.Store(host.SlotRun, record) }

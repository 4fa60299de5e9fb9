package terminal

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/process"
	"github.com/deskbrid/deskbrid/actors/internal/shell"
	"github.com/deskbrid/deskbrid/messages"
)

// kernelObserver is the shell.Observer that asks the kernel what a terminal's processes are doing.
type kernelObserver struct {
	self  *child.Self
	life  *process.Lifecycle
	shell *shell.Machine
}

func (*kernelObserver) Name(pid int) string { return proc.Name(pid) }
func (*kernelObserver) Cwd(pid int) string  { return proc.Cwd(pid) }

func (k *kernelObserver) Terminal() shell.Terminal {
	pty := k.self.Handle.PTY
	t := modesOf(pty.Termios())
	t.Group = pty.Foreground()
	if t.Group == 0 {
		t.Group = proc.NewestGroup(k.self.Handle.Pid)
	}
	return t
}

func modesOf(settings unix.Termios) shell.Terminal {
	return shell.Terminal{
		Iflag: settings.Iflag, Oflag: settings.Oflag, Lflag: settings.Lflag, Keys: string(settings.Cc[:]),
	}
}

func (k *kernelObserver) Probe(group int) {
	var seen proc.Foreground // It stays Absent if the keeper is gone.
	k.self.Node.Go("probe", func() { seen, _ = k.self.Handle.PTY.Probe(group) }, func() { k.shell.Probed(seen) })
}

func (k *kernelObserver) Stop(shellPid int, since proc.Mark, spareHooks, kill bool) {
	var until *proc.Mark
	if spareHooks {
		until = new(proc.NewMark())
	}
	k.interrupt(shellPid)
	n := k.self.Node
	job := k.self.Handle.Job(shellPid, since, until)
	ending := host.NewTreeEnding(job, unix.SIGTERM, n.Now().Add(k.self.Grace(nil)))
	if kill {
		ending = host.NewTreeEnding(job, unix.SIGKILL, n.Now())
	}
	stop := &child.Stop{Node: n, Name: "kill_after", Ending: ending, Report: func(progress child.Progress) {
		if progress.Over {
			k.shell.Stopped(ending.Escalated)
		}
	}}
	stop.StepIn(0)
}

// interrupt keeps a shell from going on to the next round of its loop.
func (k *kernelObserver) interrupt(shellPid int) {
	if slices.Contains(k.self.Handle.WholeTree().Members(), shellPid) {
		signalPid(k.self.Env.Host.Family, shellPid, unix.SIGINT)
	}
}

func (k *kernelObserver) Enforced() (usage messages.Usage, refused bool) {
	if breach := k.life.Enforced(); breach != nil {
		return breach.Usage, breach.Refused
	}
	return usage, false
}

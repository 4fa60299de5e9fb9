package terminal

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/shell"
)

// contain deals with a limit that the terminal's tree has hit, in such a way that its shell lives. It reports false
// if there is no shell, or if the shell itself is to blame.
func (a *actor) contain(breach *host.Breach) bool {
	h, spec := a.self.Handle, a.self.Spec
	hasShell := a.shell.HasMetShell() || !spec.Shell && shell.IsInteractive(spec.Command, spec.Args)
	if !breach.Refused && (!hasShell || slices.Contains(breach.Culprits, h.Pid)) {
		return false
	}
	// Where the kernel enforces the limit, it does not say whom it has hit. The command is then taken to be the cause.
	a.shell.HitLimit(breach.Usage, breach.Refused, func(shellPid int, since proc.Mark) bool {
		// Any culprit will do, since one of them may have exited meanwhile.
		isCulprit := func(pid int) bool { return slices.Contains(breach.Culprits, pid) }
		return breach.Culprits == nil || isCulprit(shellPid) ||
			slices.ContainsFunc(h.Job(shellPid, since, nil).Members(), isCulprit)
	})
	for _, pid := range breach.Culprits {
		signalPid(a.self.Env.Host.Family, pid, unix.SIGKILL)
	}
	return true
}

func signalPid(family proc.Family, pid int, signal unix.Signal) {
	if process, err := proc.Open(pid); err == nil {
		_ = family.Signal(process, signal) // It may have exited meanwhile.
		process.Close()
	}
}

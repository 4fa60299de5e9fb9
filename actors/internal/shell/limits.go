package shell

import (
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// IsInteractive reports whether a command line starts a shell that takes commands from its terminal.
func IsInteractive(command string, args []string) bool {
	return kindOf(proc.Program{Exe: command, Args: append([]string{command}, args...)}) != ""
}

// HasMetShell reports whether a shell on this terminal has answered the Machine.
func (m *Machine) HasMetShell() bool { return m.Shell.PID != 0 }

// HitLimit takes a limit that the terminal's tree has hit. If the command in flight is to blame, it is killed, unless
// the kernel has only refused it a fork.
func (m *Machine) HitLimit(usage messages.Usage, refused bool, toBlame func(shell int, since proc.Mark) bool) {
	m.Activity.Breach = usage
	// A command can hit a limit before its start mark has been read.
	mayRun := m.Phase == running || m.Phase == starting
	if mayRun && m.inFlight() && m.Job.Nonce != "" && toBlame(m.Shell.PID, m.Job.Since) {
		m.blameJob(usage, refused)
		switch {
		case refused, m.Shell.Far: // A far shell's command is out of reach, and ends with the culprits.
		case m.Phase == starting:
			m.Job.KillAt = time.Now() // It is stopped once the mark has come.
		default:
			m.stop()
		}
	}
	m.save()
	m.advance()
}

func (m *Machine) blameJob(usage messages.Usage, refused bool) {
	j := m.Job
	j.Breach, m.Activity.Breach = usage, usage
	j.Killed, j.Escalated = j.Killed || !refused, j.Escalated || !refused
}

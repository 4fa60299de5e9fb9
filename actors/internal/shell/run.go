package shell

import (
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// Runs is the history, in which each command is a run.
type Runs interface {
	// TerminalRun returns the run of the terminal itself, to which a program belongs that somebody else started.
	TerminalRun() messages.RunID
	// Unrecorded reports whether that run, or the last command's, keeps its output out of the history.
	Unrecorded(id messages.RunID) bool
	// BeginRun is called just before a caller's command is typed. It returns "" if the terminal is not recorded.
	BeginRun(call *messages.Call, cwd string) messages.RunID
	// StartRun gives the offset at which a command's output begins.
	StartRun(id messages.RunID, from int64)
	// EndRun gives the offset at which it ends, and the exit code if that is known. It may be repeated.
	EndRun(id messages.RunID, to int64, exitCode *int, duration time.Duration, breach messages.Usage)
}

// Follows reports whether a run is the Machine's job.
func (m *Machine) Follows(id messages.RunID) bool { return m.Job != nil && m.Job.RunID == id }

func (m *Machine) beginRun(w *waiter) {
	var cwd string
	if !m.Shell.Far {
		cwd = m.observer.Cwd(m.Shell.PID)
	}
	if cwd == "" && m.Last != nil {
		cwd = m.Last.Cwd
	}
	m.Job.RunID = m.host.BeginRun(w.call, cwd)
}

// dropJob stops following the job.
func (m *Machine) dropJob() {
	m.endRun()
	m.Job = nil
}

// endRun is called when the job is over, or will no longer be followed.
func (m *Machine) endRun() {
	switch j := m.Job; {
	case j == nil || j.RunID == "":
	case j.End != nil:
		m.host.EndRun(j.RunID, j.Out.To, new(j.End.Status), j.End.At.Sub(j.Began), j.Breach)
	case m.Phase == ended:
		m.host.EndRun(j.RunID, j.Out.To, new(m.exitCode), time.Since(j.Began), j.Breach)
	default:
		m.host.EndRun(j.RunID, j.Out.To, nil, time.Since(j.Began), j.Breach)
	}
}

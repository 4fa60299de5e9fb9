package shell

import (
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// stop carries out kill_after, or ends a command that has hit a limit.
func (m *Machine) stop() {
	if m.Shell.Far {
		m.interruptFar()
		return
	}
	m.Job.Killed, m.External.Typed = true, true
	m.enter(stopping)
	m.save()
	m.observer.Stop(m.Shell.PID, m.Job.Since, m.Shell.marked(), m.Job.Escalated && m.Job.Breach.Limit != "")
}

// Stopped is told that Observer.Stop has finished, and whether that took KILL.
func (m *Machine) Stopped(escalated bool) {
	if m.Phase == stopping {
		m.Job.Escalated = m.Job.Escalated || escalated
		if m.Job.End != nil {
			m.finish()
		} else {
			m.planNextStop()
			m.enter(running)
		}
	}
	m.advance()
}

// planNextStop has the stop repeated shortly, since a shell that traps the interrupt goes on to its next command. A
// repeated stop can kill the hook of a marked shell before it has printed its mark, so there the delay doubles.
func (m *Machine) planNextStop() {
	delay := transitionTimeout
	if m.Shell.marked() {
		if m.Job.OutputEnded {
			return
		}
		m.Job.stopDelay = max(delay, 2*m.Job.stopDelay)
		delay = m.Job.stopDelay
	}
	m.Job.KillAt = time.Now().Add(delay)
}

// interruptFar is kill_after for a shell whose processes are out of reach. The first call types C-c. A second one
// finds that the command has outlived that, and tells the callers.
func (m *Machine) interruptFar() {
	defer m.save()
	switch j := m.Job; {
	case m.Launching():
		j.KillAt = m.enteredAt.Add(transitionTimeout)
	case !j.Killed:
		j.Killed, j.Interrupted, j.KillAt, m.External.Typed = true, true, time.Now().Add(answerTimeout), true
		m.host.Type([]byte(interrupt))
	default:
		j.Killed, j.KillFailed, j.KillAt = false, true, time.Time{}
		for len(m.waiters) > 0 && !m.waiters[0].unsent {
			m.reportProgress(m.waiters[0], messages.TerminalRan{Reason: messages.ReasonTimeout})
		}
	}
}

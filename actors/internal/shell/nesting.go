package shell

import (
	"slices"

	"github.com/deskbrid/deskbrid/messages"
)

// maxOuter bounds the shells that are remembered around the present one.
const maxOuter = 16

// enterShell makes next the shell that takes commands. The present one is remembered as long as it may be waiting
// for next to exit.
func (m *Machine) enterShell(next shellProcess) {
	if !next.Far {
		m.noteDropped()
	}
	outer := append(m.Outer, m.Shell)
	sameProcess := func(s shellProcess) bool { return s.PID == next.PID && !s.Far && !next.Far }
	if i := slices.IndexFunc(outer, sameProcess); i >= 0 {
		outer = outer[:i]
	}
	outer = slices.DeleteFunc(outer, func(s shellProcess) bool { return s.Nonce == "" })
	m.Outer, m.Shell, m.Prompted = outer[max(0, len(outer)-maxOuter):], next, false
}

// noteDropped is called when the present shell has gone.
func (m *Machine) noteDropped() {
	if m.Shell.Far {
		m.Dropped = true
		if m.inFlight() {
			m.Job.LostShell = true
		}
	}
}

// refuseMisdirected refuses a command that may be meant for a shell which has gone without the caller's knowing, and
// reports whether it has. The caller then knows, so the next try is served.
func (m *Machine) refuseMisdirected(w *waiter) bool {
	switch j := m.Job; {
	case w.Command == "":
		return false
	case m.Dropped:
		m.Dropped = !w.present()
		m.fail(w, messages.Exited.Errorf("the command was not typed: the shell that it was meant for has ended or "+
			"lost its connection, with exit code %d. From now on, commands go to the shell that started it", m.Status))
	case w.AssumeShell && j != nil && j.End != nil && !j.EndKnown:
		m.fail(w, messages.Busy.Errorf("the command was not typed: the last one has ended meanwhile, with exit code "+
			"%d, so the prompt that shows may be another shell's. Call with no command for its result", j.End.Status))
	default:
		return false
	}
	if m.Job != nil {
		m.Job.EndKnown = w.present()
	}
	m.save()
	return true
}

// outerThatEnds returns the index of the outer shell whose command a mark ends, or -1.
func (m *Machine) outerThatEnds(mark mark) int {
	return slices.IndexFunc(m.Outer, func(s shellProcess) bool { return s.Nonce == mark.nonce && mark.endsLine() })
}

// returnToOuter takes the mark with which an outer shell has ended its command. The present shell has then exited, or
// its connection has dropped.
func (m *Machine) returnToOuter(i int, mark mark) {
	inFlight := m.inFlight()
	m.noteDropped()
	m.restoreModes()
	m.Shell, m.Outer, m.Status, m.promptModes = m.Outer[i], m.Outer[:i], statusOf(mark), Terminal{}
	m.expectPrompt(mark)
	if !m.Shell.marked() {
		m.Shell.Nonce = ""
	}
	if m.Phase == opening || m.Phase == starting {
		m.External.PartialLine = true // What was meant for the inner shell may reach this one.
	}
	switch {
	case inFlight:
		if w := m.jobCaller(); w != nil {
			m.sent(w) // It must not be typed again, into another shell.
		}
		if m.Phase != stopping {
			m.enter(running)
		}
		m.endJob(mark)
	case m.Phase == settingUp || m.Phase == measuringPrompt || m.Phase == askingStatus:
		m.enter(idle)
	}
	m.save()
}

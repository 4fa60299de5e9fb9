package shell

import "slices"

// maxOuter bounds the shells that are remembered around the present one.
const maxOuter = 16

// enterShell makes next the shell that takes commands. The present one is remembered as long as it may be waiting
// for next to exit.
func (m *Machine) enterShell(next shellProcess) {
	m.Dropped = m.expectsFarCommand() && !next.Far
	outer := append(m.Outer, m.Shell)
	sameProcess := func(s shellProcess) bool { return s.PID == next.PID && !s.Far && !next.Far }
	if i := slices.IndexFunc(outer, sameProcess); i >= 0 {
		outer = outer[:i]
	}
	outer = slices.DeleteFunc(outer, func(s shellProcess) bool { return s.Nonce == "" })
	m.Outer, m.Shell, m.Prompted = outer[max(0, len(outer)-maxOuter):], next, false
}

// expectsFarCommand reports whether a caller has reason to think that its next command will go to a far shell.
func (m *Machine) expectsFarCommand() bool {
	return m.Shell.Far && (m.Prompted || m.Shell.Helpers == 0)
}

// missesItsShell reports whether a caller's command is meant for a shell that has gone without its knowing. That is
// also so if it vouches for a prompt whose program has since ended.
func (m *Machine) missesItsShell(w *waiter) bool {
	return w.Command != "" && (m.Dropped || w.AssumeShell && m.Job != nil && m.Job.End != nil && m.Job.AtQuestion)
}

// outerThatEnds returns the index of the outer shell whose command a mark ends, or -1.
func (m *Machine) outerThatEnds(mark mark) int {
	return slices.IndexFunc(m.Outer, func(s shellProcess) bool { return s.Nonce == mark.nonce && mark.endsLine() })
}

// returnToOuter takes the mark with which an outer shell has ended its command. The present shell has then exited, or
// its connection has dropped.
func (m *Machine) returnToOuter(i int, mark mark) {
	inFlight := m.Job != nil && m.Job.End == nil
	m.Dropped = m.expectsFarCommand() && !inFlight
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
		if len(m.waiters) > 0 && m.waiters[0].job == m.Job {
			m.sent(m.waiters[0]) // It must not be typed again, into another shell.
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

package shell

import (
	"fmt"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// surelyAtPrompt reports whether the shell that ran the last command is ready for the next. This is the
// fast path: nobody else has typed, so the terminal's settings are proof enough.
func (m *Machine) surelyAtPrompt() bool {
	if m.External.Typed || m.Shell.Helpers != helpersVersion || m.Shell.marked() {
		return false
	}
	if !m.Shell.Editor {
		// Without a line editor there is no need to wait for the prompt, unless the command can have turned one
		// on, which only sh cannot.
		return m.Shell.Kind == posix && m.observer.Terminal().Group == m.Shell.Group
	}
	if _, col, _ := m.host.Screen().Cursor(); !m.promptDrawn || col == 0 {
		return false
	}
	// The settings are those of now, so they say nothing of a screen that is behind: it may end in a hook's output.
	t := m.observer.Terminal()
	return t.Group == m.Shell.Group && m.Shell.Kind.editing(t) && m.host.OutputDrained()
}

// dispatch decides, from what is in the foreground, whether to type the first caller's command or input, refuse
// it, or wait.
func (m *Machine) dispatch(result probeResult) {
	w := m.waiters[0]
	switch {
	case !result.atPrompt && w.challenge == nil && m.mayYetPrompt(result):
	case !result.atPrompt && w.Command != "", w.challenge != nil:
		m.refuseOrAssume(w, result)
	case w.Command == "" && m.atShellPrompt(result) && m.isLate(w):
		m.refuseLate(w)
	case w.Command == "":
		m.attachToProgram(w)
	case !result.caughtUp, m.mayHaveMissedResize(result):
	case m.External.EnteredLine && m.Shell.waitsElsewhere(result.shell) && !m.atContinuationPrompt(result.shell):
		m.refuseBusy(w) // The shell is in a `read -e` that somebody else typed.
	case m.lineNeedsCancelling(result.shell):
		m.cancelLine()
	case result.shell.marked() && m.cancelWasMissed():
		m.tries++
		m.cancelLine()
	case m.Shell.hasHelpers(result.shell) && m.Shell.comparableTo(result.shell) && !result.shell.unproven &&
		(!m.External.Cleared || m.Shell.marked()):
		m.typeCommand(w)
	default:
		setStatus := ""
		if m.External.Cleared && !m.External.EnteredLine && m.Shell.is(result.shell) {
			setStatus = fmt.Sprintf("__dk_s=%d;", m.Status) // The Machine's own C-c must not change $?.
		}
		m.startHandshake(settingUp, result.shell, setStatus)
	}
	if m.Phase == finding && (len(m.waiters) == 0 || m.waiters[0] != w) {
		m.enter(idle)
	}
}

// mayHaveMissedResize reports whether ksh is not blocked in its line editor, and so may have yet to see a new size. If
// it got a command now, the read builtin of ksh93 1.0.4 would divide by zero, again and again.
func (m *Machine) mayHaveMissedResize(result probeResult) bool {
	blocked := result.Activity == proc.Reading || result.Activity == proc.Hidden
	return result.shell.Kind == ksh && !result.shell.Far && !blocked && time.Since(m.enteredAt) < hookTimeout
}

// lineNeedsCancelling reports whether the shell has part of a command that somebody else typed.
func (m *Machine) lineNeedsCancelling(shell shellProcess) bool {
	in := m.External
	return !in.Cleared && (in.PartialLine || in.EnteredLine && m.atContinuationPrompt(shell))
}

// mayYetPrompt reports whether what is in the foreground could be a shell on its way to its prompt.
func (m *Machine) mayYetPrompt(result probeResult) bool {
	since, inFlight := time.Since(m.lastInput), m.inFlight()
	switch {
	case m.Prompted && m.Shell.marked() && !inFlight && time.Since(m.promptDue) < 2*hookTimeout:
		return true // It is drawing its prompt.
	case m.Shell.marked() && (!inFlight || m.External.Typed) && since < hookTimeout:
		return true // Its marks may be on their way.
	case result.Activity == proc.Reading && result.shell.unproven && result.shell.Kind != "":
		return !result.quiet && since < startupTimeout
	case result.Activity == proc.Reading:
		return !result.quiet && since < hookTimeout // It may be waiting for the terminal's answer, not the user's.
	case inFlight && !m.External.Typed, result.asking:
		return false
	case !inFlight && !m.External.EnteredLine && (m.Shell.PID != 0 || kindOf(result.Leader) != ""):
		return true // Nobody has given the shell a command, so this is its startup file or a hook.
	case kindOf(result.Program) != "" && result.Program.PID != m.Shell.PID:
		return since < startupTimeout
	case m.lastEnd.After(m.lastInput):
		return time.Since(m.lastEnd) < hookTimeout
	case kindOf(result.Program) != "" || result.Activity == proc.Working:
		return since < hookTimeout
	}
	return since < transitionTimeout
}

// atContinuationPrompt reports whether the shell seems to want the rest of somebody's command. The kernel cannot
// always tell; then the trigger goes unanswered, and checkAnswered clears the line.
func (m *Machine) atContinuationPrompt(shell shellProcess) bool {
	if shell.marked() {
		return !m.Prompted
	}
	line := strings.TrimSpace(m.host.Screen().CursorLine())
	return line == ">" || strings.HasSuffix(line, ">") && m.Shell.waitsElsewhere(shell)
}

// attachToProgram follows a program that someone else started, so that input can be sent to it.
func (m *Machine) attachToProgram(w *waiter) {
	previous := m.Job
	m.Job, m.observed = m.newJob(w), observed{}
	m.enter(running)
	if w.AskUser == "" && !m.send(w) { // A question is opened by a later probe.
		m.Job = previous
		m.enter(idle)
		return
	}
	m.Last, m.Gap = nil, nil
	m.save()
}

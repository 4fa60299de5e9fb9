package shell

import (
	"cmp"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// A job is a command in flight, or one that has ended and has not been reported.
type job struct {
	Nonce       string      `json:"Nonce"` // empty for a program that someone else started
	Since       proc.Mark   `json:"Since"`
	Began       time.Time   `json:"Began"`
	KillAt      time.Time   `json:"KillAt"`
	Killed      bool        `json:"Killed"`
	Escalated   bool        `json:"Escalated"`   // stopping it took KILL
	OutputEnded bool        `json:"Sealed"`      // a prompt has ended its output
	Interrupted bool        `json:"Interrupted"` // C-c was typed
	End         *jobEnd     `json:"End"`
	Out         *transcript `json:"Out"`
	// Asked is the last input reply, until something is typed or printed.
	Asked *question `json:"Asked,omitempty"`
}

// A question holds the flags of an input reply, so that the reply can be repeated.
type question struct {
	Secret  bool `json:"Secret"`
	Guessed bool `json:"Guessed"`
}

type jobEnd struct {
	Status int       `json:"Status"`
	Cwd    string    `json:"Cwd"`
	At     time.Time `json:"At"`
}

func (m *Machine) commandStarted() {
	m.From, m.Job.Out.From, m.Job.Out.To = m.Offset, m.Offset, m.Offset
	m.pieces, m.tries, m.observed = nil, 0, observed{}
	m.enter(running)
	m.launching = true
	if len(m.waiters) > 0 && m.waiters[0].job == m.Job {
		m.sent(m.waiters[0])
	}
}

// checkJob acts on a probe of the command in flight.
func (m *Machine) checkJob(result probeResult) {
	if result.atPrompt && !m.Shell.waitsElsewhere(result.shell) {
		m.promptWithoutMark(result)
		return
	}
	m.launching = m.launching && !result.launchFinished()
	m.wantsInput = result.Activity == proc.Reading || result.verdict.asks
	m.observe(result)
	if m.Job.Killed && time.Now().After(m.Job.KillAt) {
		m.stop()
		return
	}
	for _, w := range slices.Clone(m.waiters) {
		switch {
		case w.unsent && w.Command != "":
			if !m.Job.Killed && !m.mayYetPrompt(result) {
				m.refuseBusy(w)
			}
		case w.unsent:
			if !m.canTakeInput(result, w) {
				return
			}
			m.send(w)
			result.asking = false
		}
	}
	if result.asking && !m.Job.Killed {
		m.reportInput(question{Secret: m.AtSecret(m.observer.Terminal()), Guessed: result.verdict.guessed})
	}
}

// canTakeInput reports whether input would reach the program that it is meant for.
func (m *Machine) canTakeInput(result probeResult, w *waiter) bool {
	justInterrupted := m.Job.Interrupted && time.Since(m.lastInput) < transitionTimeout
	if w.Data != "" && result.Activity != proc.Reading && justInterrupted {
		return false // After a C-c, the shell may be on its way back to its prompt.
	}
	return !m.Launching()
}

// promptWithoutMark handles a shell that is back at its prompt though no end mark has come.
func (m *Machine) promptWithoutMark(result probeResult) {
	switch {
	case len(m.waiters) == 0 && !m.Job.Killed && (m.External.PartialLine || m.External.EnteredLine):
		// A person is typing commands, so kill_after must not end what runs from now on.
		m.Job.KillAt = time.Time{}
		m.save()
	case m.External.PartialLine && !m.External.Cleared && (m.lastKey == '\n' || m.lastKey == '\r'):
		m.cancelLine() // Otherwise the handshake would become part of somebody's continued line.
	case result.caughtUp:
		m.Job.OutputEnded = true
		m.startHandshake(askingStatus, result.shell, m.statusWithoutMark(result.shell))
	}
}

// statusWithoutMark returns the shell code that sets the status to report when a prompt has come with no end mark.
func (m *Machine) statusWithoutMark(shell shellProcess) string {
	switch same := m.Shell.is(shell); {
	case m.Job.Nonce == "":
	case same && m.Job.Escalated:
		return "[ $__dk_s = 143 ] || __dk_s=137;"
	case same && m.Job.Killed:
		return "__dk_s=143;"
	case same && m.Job.Interrupted:
		return "__dk_s=130;"
	case !same && cmp.Or(cmp.Compare(shell.Started, m.Shell.Started), cmp.Compare(shell.PID, m.Shell.PID)) >= 0:
		return "__dk_s=0;" // the command started this shell
	}
	return ""
}

func (m *Machine) stop() {
	m.Job.Killed, m.External.Typed = true, true
	m.enter(stopping)
	m.save()
	m.observer.Stop(m.Shell.PID, m.Job.Since)
}

// Stopped is told that Observer.Stop has finished, and whether that took KILL.
func (m *Machine) Stopped(escalated bool) {
	switch {
	case m.Phase != stopping:
	case m.Job.End != nil:
		m.finish()
	default:
		// A shell that traps the interrupt goes on to its next command, so the stop is repeated shortly.
		m.Job.Escalated = m.Job.Escalated || escalated
		m.Job.KillAt = time.Now().Add(transitionTimeout)
		m.enter(running)
	}
	m.advance()
}

// finishMeasuring ends a job that had no end mark. Its output ends with a prompt, which is known now that the shell
// has printed another, and is cut off.
func (m *Machine) finishMeasuring() {
	m.Job.Out.dropPrompt(m.prompt)
	m.lastPrompt, m.Gap = m.prompt, &gap{From: m.Offset, PromptEnd: m.Offset}
	m.prompt, m.tries = nil, 0
	m.finish()
	m.save() // A replay of the output could not find this end again.
}

func (m *Machine) jobEndFrom(mark mark) *jobEnd {
	if mark.cwd == "" {
		mark.cwd = m.observer.Cwd(m.Shell.PID)
	}
	return &jobEnd{Status: mark.status, Cwd: mark.cwd, At: time.Now()}
}

func (m *Machine) finish() {
	m.Status, m.lastEnd = m.Job.End.Status, time.Now()
	for _, w := range m.waiters {
		w.late = w.unsent && w.Command == ""
	}
	m.enter(idle)
}

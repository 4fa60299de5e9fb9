package shell

import (
	"cmp"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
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
	// Command is as much of the command as a list shows.
	Command string `json:"Command,omitempty"`
	// Breach is the limit that it has hit.
	Breach messages.Usage `json:"Breach,omitzero"`
	// KillFailed says that kill_after could only interrupt it, and that it ran on.
	KillFailed bool `json:"KillFailed,omitempty"`
	// LostShell says that the far shell ended during this job. A caller who takes the result has thus been told.
	LostShell bool `json:"LostShell,omitempty"`
	// EndKnown says that a refusal has told a caller that this job is over, though nobody has taken the result.
	EndKnown bool `json:"EndKnown,omitempty"`
	// Asked is the last input reply, until something is typed or printed.
	Asked *inputFlags `json:"Asked,omitempty"`
	// Declined is the refusal of its question, until a caller has had it or something is typed.
	Declined *messages.Error `json:"Declined,omitempty"`
	// RunID is its run in the history, if it is a command and the terminal is recorded.
	RunID messages.RunID `json:"RunID,omitempty"`

	stopDelay time.Duration // before kill_after's last stop was repeated, in a marked shell
}

// inputFlags are those of an input reply, kept so that the reply can be repeated.
type inputFlags struct {
	Secret  bool `json:"Secret"`
	Guessed bool `json:"Guessed"`
}

type jobEnd struct {
	Status int       `json:"Status"`
	Cwd    string    `json:"Cwd"`
	At     time.Time `json:"At"`
	// Aborted says that a prompt mark ended it, so that Status is only what the shell had in $?.
	Aborted bool `json:"Aborted,omitempty"`
}

// inFlight reports whether there is a job that has not ended.
func (m *Machine) inFlight() bool { return m.Job != nil && m.Job.End == nil }

// jobCaller returns the caller whose command the job is, or nil if it no longer waits.
func (m *Machine) jobCaller() *waiter {
	if len(m.waiters) > 0 && m.waiters[0].job == m.Job {
		return m.waiters[0]
	}
	return nil
}

func (m *Machine) commandStarted() {
	m.From, m.Job.Out.From, m.Job.Out.To = m.Offset, m.Offset, m.Offset
	m.host.StartRun(m.Job.RunID, m.From)
	m.pieces, m.tries, m.observed = nil, 0, observed{}
	m.Shell.Nonce, m.Prompted = m.Job.Nonce, false
	m.enter(running)
	m.launching = true
	m.noteStarted()
	if w := m.jobCaller(); w != nil {
		m.sent(w)
	}
}

// checkJob acts on a probe of the command in flight.
func (m *Machine) checkJob(result probeResult) {
	if m.atShellPrompt(result) {
		m.promptWithoutMark(result)
		return
	}
	if m.Shell.marked() && m.Prompted && result.quiet { // A caller's keys have not made the shell leave its prompt.
		m.endJob(mark{status: m.Status})
		return
	}
	if m.inInterruptedHook() {
		if result.silence > answerTimeout {
			m.expectPrompt(mark{})
			m.endJob(mark{kind: markPrompt})
		}
		return
	}
	m.launching = m.launching && (m.Shell.Far || !result.launchFinished())
	m.wantsInput = result.Activity == proc.Reading || result.verdict.asks
	m.observe(result)
	if m.Job.Killed && !m.Job.KillAt.IsZero() && time.Now().After(m.Job.KillAt) {
		m.stop()
		return
	}
	if m.serveBesideJob(result) && result.asking && !m.Job.Killed {
		guessed := result.verdict.guessed || m.Shell.Far
		m.reportInput(inputFlags{Secret: m.AtSecret(m.observer.Terminal()), Guessed: guessed})
	}
}

// serveBesideJob handles the callers that have something to type while a command is in flight. It reports whether the
// probe's result still holds.
func (m *Machine) serveBesideJob(result probeResult) (holds bool) {
	holds = true
	for _, w := range slices.Clone(m.waiters) {
		switch {
		case w.unsent && w.Command != "":
			if w.challenge != nil || !m.Job.Killed && !m.mayYetPrompt(result) {
				m.refuseOrAssume(w, result)
			}
		case w.unsent && w.AskUser != "":
			m.tryToAsk(w, result)
		case w.unsent:
			if !m.canTakeInput(result, w) {
				return false
			}
			m.send(w)
			holds = false
		}
	}
	return holds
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
	case m.inContinuedLine():
		m.cancelLine() // Otherwise the handshake would become part of somebody's continued line.
	case result.caughtUp:
		m.Job.OutputEnded = true
		m.startHandshake(askingStatus, result.shell, m.statusWithoutMark(result.shell))
	}
}

// inContinuedLine reports whether somebody has entered a line that the next one will continue.
func (m *Machine) inContinuedLine() bool {
	return m.External.PartialLine && !m.External.Cleared && (m.lastKey == '\n' || m.lastKey == '\r')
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
	case m.startedByJob(shell):
		return "__dk_s=0;"
	}
	return ""
}

// startedByJob reports whether a shell is one that the command in flight has started.
func (m *Machine) startedByJob(shell shellProcess) bool {
	order := cmp.Or(cmp.Compare(shell.Started, m.Shell.Started), cmp.Compare(shell.PID, m.Shell.PID))
	return m.Job.Nonce != "" && !m.Shell.is(shell) && order >= 0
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

// endJob takes the mark that ends the command in flight.
func (m *Machine) endJob(mark mark) {
	m.Job.End, m.promptDrawn, m.Gap = m.jobEndFrom(mark), false, &gap{From: m.Offset}
	if !m.Shell.marked() {
		m.Shell.Nonce = ""
	}
	if m.Phase == running {
		m.finish()
	}
}

func (m *Machine) jobEndFrom(mark mark) *jobEnd {
	if mark.text == "" && !m.Shell.Far {
		mark.text = m.observer.Cwd(m.Shell.PID)
	}
	return &jobEnd{Status: statusOf(mark), Cwd: mark.text, At: time.Now(), Aborted: mark.kind == markPrompt}
}

// statusOf returns a mark's status as most shells give it. ksh93 adds 256 to a signal, where they add 128.
func statusOf(mark mark) int {
	if mark.status > 256 {
		return mark.status - 128
	}
	return mark.status
}

// markedStatus returns the exit code of a marked shell's command. After an aborted line, shells differ in $?.
func (m *Machine) markedStatus() int {
	switch j, stopped := m.Job, m.Job.Killed && !m.Shell.Far; {
	case j.Nonce == "" || !j.End.Aborted && !stopped:
	case stopped && j.Escalated && j.End.Status != 143:
		return 137
	case stopped:
		return 143
	case j.Interrupted:
		return 130
	}
	return m.Job.End.Status
}

func (m *Machine) finish() {
	if usage, refused := m.observer.Enforced(); usage.Limit != "" { // The shell has noticed before the daemon has.
		m.blameJob(usage, refused)
	}
	if m.Shell.marked() {
		m.Job.End.Status = m.markedStatus()
	}
	m.Status, m.lastEnd = m.Job.End.Status, time.Now()
	m.noteEnded(messages.StatePrompt, m.Status)
	for _, w := range m.waiters {
		w.late = w.unsent && w.Command == ""
	}
	m.enter(idle)
}

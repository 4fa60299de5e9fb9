package shell

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// The Machine follows what its terminal is doing even while no caller waits. It then only watches: it probes after
// input or output, and types nothing. A prompt or a question needs no further probe. A program that runs in silence
// is probed at intervals that double, so an idle daemon goes to sleep.
const (
	// watchDelay is the silence after which a terminal is probed, and maxWatchDelay is how long it may be put off.
	watchDelay, maxWatchDelay = 50 * time.Millisecond, 500 * time.Millisecond
	// maxShownCommand bounds the command in a list's row and in an event.
	maxShownCommand = 1 << 10
)

// An activity is what lists show of a terminal. It is part of the record.
type activity struct {
	State  messages.TerminalState `json:"State,omitempty"` // empty means running
	Prompt string                 `json:"Prompt,omitempty"`
	Secret bool                   `json:"Secret,omitempty"`
	Echo   bool                   `json:"Echo,omitempty"`
	Run    lastRun                `json:"Run,omitzero"`
	Breach messages.Usage         `json:"Breach,omitzero"` // the last limit that was hit since that run began
}

type lastRun struct {
	Command  string         `json:"Command"`
	Ended    bool           `json:"Ended,omitempty"`
	ExitCode int            `json:"ExitCode,omitempty"`
	RunID    messages.RunID `json:"RunID,omitempty"`
}

func (a activity) public() messages.Activity {
	shown := messages.Activity{State: cmp.Or(a.State, messages.StateRunning), Usage: a.Breach}
	if a.State == messages.StateInput {
		shown.Prompt, shown.Secret, shown.Echo = &a.Prompt, &a.Secret, a.Echo
	}
	if a.Run.Command != "" {
		shown.LastRun = &messages.LastRun{Command: a.Run.Command, RunID: a.Run.RunID}
		if a.Run.Ended {
			shown.LastRun.ExitCode = &a.Run.ExitCode
		}
	}
	return shown
}

// SavedActivity returns what the terminal was doing when a record was saved, and its open question if it had one.
// The record may be empty.
func SavedActivity(saved []byte) (messages.Activity, *messages.QuestionRow) {
	var r struct {
		Activity activity
		Question struct{ Row *messages.QuestionRow }
	}
	_ = json.Unmarshal(saved, &r) // Restore reports a damaged record.
	return r.Activity.public(), r.Question.Row
}

// watch is the Machine's plan for the probes that no caller needs.
type watch struct {
	watchAt   time.Time // zero once nothing can change unseen
	stirredAt time.Time // of the first input or output since the last probe
	doubted   bool      // the last probe did not show the prompt or the question that is published
	published activity
}

// Refresh has a terminal that may have changed in silence probed now.
func (m *Machine) Refresh() {
	if m.stirredAt.IsZero() && m.Activity.State != messages.StatePrompt {
		m.watchAt = time.Now()
		m.advance()
	}
}

// stir plans a probe for when the input or output that has just come has paused.
func (m *Machine) stir(now time.Time) {
	if m.Activity.State == messages.StatePrompt && !m.External.Typed {
		m.watchAt = time.Time{} // A shell that has been given nothing stays at its prompt, whatever is printed.
		return
	}
	if m.stirredAt.IsZero() {
		m.stirredAt = now
	}
	m.watchAt = m.stirredAt.Add(min(now.Sub(m.stirredAt)+watchDelay, maxWatchDelay))
}

func (m *Machine) watching() bool {
	return !m.watchAt.IsZero() && (m.Phase == idle || m.Phase == running)
}

func (m *Machine) setState(state messages.TerminalState) {
	if state == messages.StateRunning {
		state = ""
	}
	m.Activity.State, m.Activity.Prompt, m.Activity.Secret, m.Activity.Echo = state, "", false, false
	m.doubted = false
}

func (m *Machine) setInput(secret bool) {
	m.setState(messages.StateInput)
	m.Activity.Prompt, m.Activity.Secret = messages.Clip(m.host.Screen().CursorLine(), maxShownCommand), secret
	m.Activity.Echo = secret && m.observer.Terminal().Lflag&unix.ECHO != 0
}

// noteTyped takes the end of a line for the end of a prompt or a question.
func (m *Machine) noteTyped(p []byte) {
	if bytes.ContainsAny(p, "\r\n") {
		m.setState(messages.StateRunning)
	}
	m.stir(m.lastInput)
}

// noteStarted takes the start of a caller's command.
func (m *Machine) noteStarted() {
	m.Activity = activity{Run: lastRun{Command: m.Job.Command, RunID: m.Job.RunID}}
	m.stir(time.Now())
}

// noteEnded takes the end of the job or of the terminal.
func (m *Machine) noteEnded(state messages.TerminalState, exitCode int) {
	if run := &m.Activity.Run; run.Command != "" && !run.Ended {
		run.Ended, run.ExitCode = true, exitCode
	}
	m.setState(state)
	m.stir(time.Now())
}

// noteProbe takes a probe's result, and plans the next.
func (m *Machine) noteProbe(result probeResult) {
	now, wait := time.Now(), max(result.silence, watchDelay, result.Timeout-result.silence+watchDelay)
	settled := false
	switch {
	case m.atShellPrompt(result):
		if result.caughtUp || !m.inFlight() { // Otherwise the mark that ends the command may be on its way.
			m.setState(messages.StatePrompt)
			settled = result.quiet
		}
	case result.asking:
		m.setInput(m.AtSecret(m.observer.Terminal()))
		settled = result.Activity == proc.Reading && result.Besides == proc.Besides{} && result.Timeout == 0
	case result.verdict.asks: // It has yet to be silent for long enough.
		wait = max(result.verdict.after-result.silence, result.silence, watchDelay)
	case m.Activity.State != "" && !m.doubted:
		m.doubted, wait = true, watchDelay // A program is at work for a moment with each key that it gets.
	default:
		m.setState(messages.StateRunning)
	}
	m.watchAt, m.stirredAt = now.Add(wait), time.Time{}
	if settled {
		m.watchAt = time.Time{}
	}
}

// publish reports a change of activity. It comes before any reply, so that a client finds the lists up to date.
func (m *Machine) publish() {
	if m.Activity == m.published {
		return
	}
	m.published = m.Activity
	if len(m.waiters) == 0 { // Otherwise the reply saves it.
		m.save()
	}
	m.host.Publish(m.Activity.public())
}

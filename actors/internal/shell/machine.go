package shell

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// A Machine runs commands on one terminal. Until its first Request it only watches.
type Machine struct {
	host     Host
	observer Observer
	record
	waiters []*waiter // in order of arrival; only the first may have anything but keys

	enteredAt   time.Time // when the present state was entered
	tries       int       // how often the shell has failed to answer
	unanswered  bool      // the last probe found the shell waiting, though a mark is still due
	pieces      []string  // the lines that carry the command, while opening
	prompt      []byte    // what the shell has printed of its prompt, while measuringPrompt
	exitCode    int       // of the terminal, once ended
	partial     []byte    // output after Offset that may be the start of a mark
	savedOffset int64     // the Offset in the last record
	typedAt     int64     // the Offset when the Machine last began to type
	lastKey     byte      // the last byte of external input
	wantsInput  bool      // the command was seen waiting for input, and has had no Enter since
	midAnswer   bool      // a person has begun to answer a question at the terminal, and has yet to press Enter
	launching   bool      // no probe since the start mark has shown the launch to be finished
	promptDrawn bool      // the last output since the end mark may have completed a prompt
	lastPrompt  []byte    // the prompt in the last gap
	promptModes Terminal  // the terminal's settings when the last command was typed
	sawStty     bool      // the last command may have changed them on purpose

	lastSeen proc.Foreground // by the last probe
	observed
	promptWatch

	lastInput, lastOutput, lastEnd time.Time

	schedule
	watch
}

// New returns the Machine of a terminal that has just been created.
func New(host Host, observer Observer) *Machine {
	m := &Machine{host: host, observer: observer, record: record{Phase: idle}, lastInput: time.Now()}
	m.stir(m.lastInput)
	return m
}

// State names the state, for debugging.
func (m *Machine) State() string { return string(m.Phase) }

// Typing reports whether the Machine is in the middle of an exchange with the shell. Other input must wait until
// it is not. The time is limited, so that a shell that hangs cannot block input for long.
func (m *Machine) Typing() bool {
	switch m.Phase {
	case settingUp, opening, starting, askingStatus, measuringPrompt:
		return time.Since(m.enteredAt) < 2*hookTimeout
	case loading:
		return time.Since(m.enteredAt) < startupTimeout
	}
	c := m.pendingChallenge()
	return c != nil && time.Since(c.at) < 2*hookTimeout
}

// Settled returns the offset from which the output is the echo of a helper that the shell has yet to erase.
func (m *Machine) Settled() int64 {
	if m.Typing() && m.Phase != measuringPrompt {
		return m.typedAt
	}
	return math.MaxInt64
}

// Launching reports whether the shell may still be handing the terminal to a command. A C-c would be
// lost then, or leave bash in the background, where it exits.
func (m *Machine) Launching() bool { return m.launching && time.Since(m.enteredAt) < transitionTimeout }

// PatternSize returns the size of the callers' patterns that output goes through now, or 0 if there are none.
func (m *Machine) PatternSize() (size int) {
	for _, w := range m.waiters {
		size += w.patternSize
	}
	if m.collecting() {
		size += m.Job.Out.grepSize()
	}
	return size
}

// Quick reports whether a little output is sure to be handled quickly: it meets no pattern and fills no large reply.
func (m *Machine) Quick() bool {
	const largeReply = 32 << 10
	return m.PatternSize() == 0 && !slices.ContainsFunc(m.waiters, func(w *waiter) bool {
		return w.MaxBytes > largeReply || len(w.Command)+len(w.Data) > maxPrompt
	})
}

func (m *Machine) hasBacklog() bool {
	return m.collecting() && slices.ContainsFunc(m.waiters, func(w *waiter) bool { return len(w.backlog) > 0 })
}

// Request takes a terminal.run.
func (m *Machine) Request(call *messages.Call) {
	w := newWaiter(call)
	for _, other := range m.waiters {
		other.gone = other.gone || other.call.Peer.Gone() // The client's Left may still be queued behind this call.
	}
	m.expire()
	if len(m.waiters) > 0 && !w.onlyKeys() {
		call.Fail(messages.Busy.Errorf(
			"cannot run: another terminal.run is waiting for %s; only keys can be sent meanwhile", m.foregroundName()))
		return
	}
	if err := m.admit(w); err != nil {
		call.Fail(err)
		return
	}
	m.waiters = append(m.waiters, w)
	if m.Phase == running {
		m.probeIn(0)
		m.match(nil)
	}
	m.advance()
}

// Left is told that a call's client is gone. What the call asked to have typed is still typed.
func (m *Machine) Left(call *messages.Call) {
	if i := slices.IndexFunc(m.waiters, func(w *waiter) bool { return w.call == call }); i >= 0 {
		m.waiters[i].gone = true
		m.advance()
	}
}

// Refuse fails the callers who have yet to type anything, and for whom check has an error.
func (m *Machine) Refuse(check func(*messages.Call) error) {
	for _, w := range slices.Clone(m.waiters) {
		if err := check(w.call); err != nil && w.unsent && w.job == nil {
			m.fail(w, err)
		}
	}
	m.advance()
}

// Input takes what anyone but the Machine has typed.
func (m *Machine) Input(p []byte) {
	if len(p) == 0 {
		return
	}
	before := m.External
	interrupts := m.Phase == running && !m.Job.Interrupted && bytes.Contains(p, []byte(interrupt))
	m.External = before.after(p, m.lastKey, m.wantsInput)
	leavesPrompt := m.Prompted && (externalInput{}.after(p, m.lastKey, false).EnteredLine || string(p) == endOfFile)
	m.Prompted = m.Prompted && !leavesPrompt
	m.lastKey, m.lastInput = p[len(p)-1], time.Now()
	m.echoLines = max(1, bytes.Count(p, []byte("\n")), bytes.Count(p, []byte("\r")))
	answers := m.Job != nil && (m.Job.Asked != nil || m.Job.Declined != nil)
	if answers {
		m.Job.Asked, m.Job.Declined = nil, nil
	}
	endsLine := bytes.ContainsAny(p, "\r\n"+interrupt)
	m.wantsInput, m.midAnswer = m.wantsInput && !endsLine, (m.midAnswer || m.Question != nil) && !endsLine
	m.closeQuestion(closedTyped)
	if interrupts {
		m.Job.Interrupted = true
	}
	if interrupts || answers || leavesPrompt || m.External != before {
		m.save()
	}
	m.noteTyped(p)
	m.publish()
	m.probeIn(firstProbeDelay)
	m.setAlarm()
}

// Answered is told that the emulator has typed its answer to a program's query, which may stay unread.
func (m *Machine) Answered() { m.External.Typed = true }

// Started returns the offset at which the output of the last command began.
func (m *Machine) Started() int64 { return m.From }

// Probed takes the answer to Observer.Probe.
func (m *Machine) Probed(fg proc.Foreground) {
	result, fresh := m.interpretProbe(fg)
	if fresh && (m.Phase == idle || m.Phase == running) {
		m.noteProbe(result)
	}
	if fresh && m.Question != nil {
		m.checkQuestion(result)
	}
	if fresh && !m.stale && m.needsProbes() { // An answer that has just been typed makes the result stale.
		switch m.Phase {
		case finding:
			m.dispatch(result)
		case settingUp, opening, loading, starting, askingStatus:
			m.checkAnswered(result)
		case running:
			m.checkJob(result)
		case measuringPrompt:
			if result.atPrompt && result.caughtUp || time.Since(m.enteredAt) > startupTimeout || m.External.Typed {
				m.finishMeasuring()
			}
		case idle, stopping, ended:
		}
	}
	m.advance()
}

// Tick takes the alarm. One that comes early, late or twice does no harm.
func (m *Machine) Tick() {
	m.alarm = time.Time{}
	if m.hasBacklog() {
		m.match(nil)
	}
	m.advance()
}

// Exited takes the exit code of the terminal's own process, after the last of its output. The breach is the limit
// that has ended the terminal, if one has.
func (m *Machine) Exited(code int, breach messages.Usage) {
	if breach.Limit != "" {
		m.Activity.Breach = breach
		if m.inFlight() {
			m.Job.Breach = breach
		}
	}
	if m.collecting() {
		m.handleText(m.partial)
	}
	m.exitCode = code
	m.noteEnded(messages.StateExited, code)
	m.enter(ended)
	m.advance()
}

// advance does whatever the last event, or the time, has made possible.
func (m *Machine) advance() {
	if m.Phase == running && m.Job.Declined != nil {
		m.reportDeclined()
	}
	m.expire()
	for len(m.waiters) > 0 && (m.Phase == idle || m.Phase == ended) {
		m.serve(m.waiters[0])
	}
	switch m.Phase {
	case finding:
		if len(m.waiters) == 0 || m.refuseMisdirected(m.waiters[0]) {
			m.enter(idle)
		} else if m.waiters[0].Command != "" && m.surelyAtPrompt() {
			m.typeCommand(m.waiters[0])
		}
	case running:
		if at := m.Job.KillAt; !at.IsZero() && !m.Job.Killed && !time.Now().Before(at) {
			m.stop()
		}
	}
	m.publish()
	m.probeIfDue()
	m.setAlarm()
}

func (m *Machine) enter(s state) {
	m.Phase, m.enteredAt, m.unanswered, m.wantsInput, m.launching = s, time.Now(), false, false, false
	if s != running {
		m.midAnswer = false
		m.closeQuestion(closedGone)
	}
	switch s {
	case finding:
		if m.External.Typed || m.Shell.PID == 0 {
			m.probeIn(0)
		} else {
			m.probeIn(lateProbeDelay) // The prompt is on its way, and its output usually makes the probe needless.
		}
	case measuringPrompt:
		m.probeIn(firstProbeDelay)
	case running:
		m.probeIn(lateProbeDelay)
	case idle, ended:
		m.endRun()
		fallthrough
	default:
		m.probeIn(maxProbeInterval)
	}
}

// serve handles a caller when no command is in flight.
func (m *Machine) serve(w *waiter) {
	switch {
	case m.Phase == ended:
		m.reportExit(w)
	case !w.unsent:
		m.reportEnd(w)
	case w.late:
		m.refuseLate(w)
	case m.refuseMisdirected(w):
	default:
		m.enter(finding)
	}
}

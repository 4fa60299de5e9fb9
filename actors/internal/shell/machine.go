package shell

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// A Machine runs commands on one terminal. Until its first Request it only listens.
type Machine struct {
	host     Host
	observer Observer
	record
	waiters []*waiter // in order of arrival; only the first may have anything but keys

	enteredAt      time.Time // when the present state was entered
	tries          int       // how often the shell has failed to answer
	unanswered     bool      // the last probe found the shell waiting, though a mark is still due
	pieces         []string  // the lines that carry the command, while opening
	prompt         []byte    // what the shell has printed of its prompt, while measuringPrompt
	exitCode       int       // of the terminal, once ended
	partial        []byte    // output after Offset that may be the start of a mark
	lastForeground string    // the name of what was last seen in the foreground
	savedOffset    int64     // the Offset in the last record
	typedAt        int64     // the Offset when the Machine last began to type
	lastKey        byte      // the last byte of external input
	wantsInput     bool      // the command was seen waiting for input, and has had no Enter since
	launching      bool      // no probe since the start mark has shown the launch to be finished
	promptDrawn    bool      // the last output since the end mark may have completed a prompt
	lastPrompt     []byte    // the prompt in the last gap
	promptModes    Terminal  // the terminal's settings when the last command was typed
	sawStty        bool      // the last command may have changed them on purpose

	observed

	lastInput, lastOutput, lastEnd time.Time

	schedule
}

// New returns the Machine of a terminal that has just been created.
func New(host Host, observer Observer) *Machine {
	return &Machine{host: host, observer: observer, record: record{Phase: idle}, lastInput: time.Now()}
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
	return false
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

// Input takes what anyone but the Machine has typed.
func (m *Machine) Input(p []byte) {
	if len(p) == 0 {
		return
	}
	before := m.External
	interrupts := m.Phase == running && !m.Job.Interrupted && bytes.Contains(p, []byte(interrupt))
	m.External = before.after(p, m.lastKey, m.wantsInput)
	m.lastKey, m.lastInput = p[len(p)-1], time.Now()
	m.echoLines = max(1, bytes.Count(p, []byte("\n")), bytes.Count(p, []byte("\r")))
	answers := m.Job != nil && m.Job.Asked != nil
	if answers {
		m.Job.Asked = nil
	}
	m.wantsInput = m.wantsInput && !bytes.ContainsAny(p, "\r\n"+interrupt)
	if interrupts {
		m.Job.Interrupted = true
	}
	if interrupts || answers || m.External != before {
		m.save()
	}
	m.probeIn(firstProbeDelay)
	m.setAlarm()
}

// Answered is told that the emulator has typed its answer to a program's query, which may stay unread.
func (m *Machine) Answered() { m.External.Typed = true }

// Started returns the offset at which the output of the last command began.
func (m *Machine) Started() int64 { return m.From }

// Output takes the terminal's output, which begins at an offset.
func (m *Machine) Output(p []byte, offset int64) {
	if m.Phase == idle && m.Shell.PID == 0 {
		m.Offset, m.partial = offset+int64(len(p)), nil
		return
	}
	if lost := offset - m.Offset - int64(len(m.partial)); lost > 0 {
		if m.collecting() {
			m.Job.Out.Lost += offset - m.Offset
		}
		m.Offset, m.partial = offset, nil
	}
	m.lastOutput = time.Now()
	if len(m.partial) > 0 {
		p = append(m.partial, p...)
	}
	for {
		before, mark, size := cutMark(p)
		p = p[len(before)+size:]
		m.handleText(before)
		if size == 0 {
			break
		}
		m.Offset += int64(size)
		m.handleMark(mark)
	}
	m.partial = append([]byte(nil), p...)
	m.notePromptEnd()
	m.advance()
}

// handleText takes output that is not a mark.
func (m *Machine) handleText(p []byte) {
	if len(p) == 0 {
		return
	}
	m.Offset += int64(len(p))
	// Readline turns on bracketed paste, and only then prints the prompt.
	m.promptDrawn = m.Shell.Kind != bash || !bytes.HasSuffix(p, []byte("\x1b[?2004h"))
	switch {
	case m.collecting():
		m.Job.Out.resize(m.host.Screen().Size())
		m.Job.Out.add(p, m.Offset)
		m.Job.Asked = nil
		if m.echoLines >= 0 {
			m.echoLines -= bytes.Count(p, []byte("\n"))
		}
		m.match(p)
		m.probeBy(m.lastOutput.Add(quietPeriod))
	case m.Phase == opening || m.Phase == loading || m.Phase == starting:
		m.Job.Out.precede(p)
	case m.Phase == measuringPrompt && len(m.prompt) < maxPrompt:
		m.prompt = append(m.prompt, p...)
	}
}

func (m *Machine) collecting() bool {
	return (m.Phase == running || m.Phase == stopping) && m.Job.End == nil && !m.Job.OutputEnded
}

// handleMark acts on the mark that is awaited. Any other is a replay, or comes from an outer shell, and is
// ignored.
func (m *Machine) handleMark(mark mark) {
	ours := m.Job != nil && m.Job.Nonce != "" && mark.nonce == m.Job.Nonce && m.Job.End == nil
	answer := (m.Phase == settingUp || m.Phase == askingStatus) && mark.nonce == m.Nonce

	switch state := m.Phase; {
	case answer && mark.kind == markReady:
		m.typeHelpers()
	case answer && mark.kind == markLoaded:
		m.restoreModes()
		m.host.Type([]byte("\n"))
	case answer && mark.kind == markEnd && state == settingUp:
		m.finishHandshake()
		m.Status, m.Gap = mark.status, &gap{From: m.Offset, OnlyPrompt: true}
		m.enter(idle)
		m.save()
	case state == opening && ours && mark.kind == markReady:
		m.typePieces(nil)
	case state == loading && ours && mark.kind == markReady:
		m.closeGap() // Without a line editor the command is typed ahead of the prompt.
	case state == loading && ours && mark.kind == markLoaded:
		m.restoreModes()
		m.enter(starting)
		m.host.Type([]byte("\n"))
	case (state == opening || state == loading || state == starting) && ours && mark.kind == markStart:
		m.commandStarted()
	case (state == running || state == stopping || state == askingStatus) && ours && mark.kind == markEnd:
		m.Job.End, m.promptDrawn, m.Gap = m.jobEndFrom(mark), false, &gap{From: m.Offset}
		if state == running {
			m.finish()
		}
	case answer && mark.kind == markEnd:
		m.finishHandshake()
		m.Job.End, m.prompt = cmp.Or(m.Job.End, m.jobEndFrom(mark)), nil
		m.enter(measuringPrompt)
	}
}

// Probed takes the answer to Observer.Probe.
func (m *Machine) Probed(fg proc.Foreground) {
	if result, fresh := m.interpretProbe(fg); fresh {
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

// Exited takes the exit code of the terminal's own process, after the last of its output.
func (m *Machine) Exited(code int) {
	if m.collecting() {
		m.handleText(m.partial)
	}
	m.exitCode = code
	m.enter(ended)
	m.advance()
}

// advance does whatever the last event, or the time, has made possible.
func (m *Machine) advance() {
	m.expire()
	for len(m.waiters) > 0 && (m.Phase == idle || m.Phase == ended) {
		m.serve(m.waiters[0])
	}
	switch m.Phase {
	case finding:
		if len(m.waiters) == 0 {
			m.enter(idle)
		} else if m.waiters[0].Command != "" && m.surelyAtPrompt() {
			m.typeCommand(m.waiters[0])
		}
	case running:
		if at := m.Job.KillAt; !at.IsZero() && !m.Job.Killed && !time.Now().Before(at) {
			m.stop()
		}
	}
	m.probeIfDue()
	m.setAlarm()
}

func (m *Machine) enter(s state) {
	m.Phase, m.enteredAt, m.unanswered, m.wantsInput, m.launching = s, time.Now(), false, false, false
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
	default:
		m.enter(finding)
	}
}

// surelyAtPrompt reports whether the shell that ran the last command is ready for the next. This is the
// fast path: nobody else has typed, so the terminal's settings are proof enough.
func (m *Machine) surelyAtPrompt() bool {
	if m.External.Typed || m.Shell.Helpers != helpersVersion {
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
	t := m.observer.Terminal()
	return t.Group == m.Shell.Group && m.Shell.Kind.editing(t)
}

// dispatch decides, from what is in the foreground, whether to type the first caller's command or input, refuse
// it, or wait.
func (m *Machine) dispatch(result probeResult) {
	w := m.waiters[0]
	switch {
	case !result.atPrompt && m.mayYetPrompt(result):
	case !result.atPrompt && w.Command != "":
		m.refuseBusy(w)
	case w.Command == "" && result.atPrompt && !m.Shell.waitsElsewhere(result.shell) && m.isLate(w):
		m.refuseLate(w)
	case w.Command == "":
		m.attachToProgram(w)
	case !result.caughtUp:
	case m.External.EnteredLine && m.Shell.waitsElsewhere(result.shell) && !m.atContinuationPrompt(result.shell):
		m.refuseBusy(w) // The shell is in a `read -e` that somebody else typed.
	case m.lineNeedsCancelling(result.shell):
		m.cancelLine()
	case m.Shell.hasHelpers(result.shell) && m.Shell.comparableTo(result.shell) && !m.External.Cleared:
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

// lineNeedsCancelling reports whether the shell has part of a command that somebody else typed.
func (m *Machine) lineNeedsCancelling(shell shellProcess) bool {
	in := m.External
	return !in.Cleared && (in.PartialLine || in.EnteredLine && m.atContinuationPrompt(shell))
}

// mayYetPrompt reports whether what is in the foreground could be a shell on its way to its prompt.
func (m *Machine) mayYetPrompt(result probeResult) bool {
	since, inFlight := time.Since(m.lastInput), m.Job != nil && m.Job.End == nil
	switch {
	case result.Activity == proc.Reading:
		return !result.quiet && since < hookTimeout // It may be waiting for the terminal's answer, not the user's.
	case inFlight && !m.External.Typed:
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
	line := strings.TrimSpace(m.host.Screen().CursorLine())
	return line == ">" || strings.HasSuffix(line, ">") && m.Shell.waitsElsewhere(shell)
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

// checkAnswered notices that the shell has read all that we typed and will never print the mark: the alias is
// gone, say, or the worker died while it was typing. It acts when two probes in a row show that.
func (m *Machine) checkAnswered(result probeResult) {
	wasUnanswered := m.unanswered
	m.unanswered = result.Activity == proc.Reading && result.caughtUp
	if !m.unanswered || !wasUnanswered {
		return
	}
	m.restoreModes()
	m.cancelLine()
	m.tries++
	if m.tries < maxTries && m.Phase == askingStatus {
		m.enter(running)
		return
	}
	if m.Phase != settingUp {
		m.Job = nil
	}
	m.enter(idle)
	m.save()
	if m.tries >= maxTries {
		m.tries = 0
		m.failAll(messages.Busy.Errorf("cannot run: %s does not answer at its prompt; look at terminal.screen",
			m.foregroundName()))
	}
}

// attachToProgram follows a program that someone else started, so that input can be sent to it.
func (m *Machine) attachToProgram(w *waiter) {
	previous := m.Job
	m.Job, m.observed = m.newJob(w), observed{}
	m.enter(running)
	if !m.send(w) {
		m.Job = previous
		m.enter(idle)
		return
	}
	m.Last, m.Gap = nil, nil
	m.save()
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

// canTakeInput reports whether input would reach the program that it is meant for.
func (m *Machine) canTakeInput(result probeResult, w *waiter) bool {
	justInterrupted := m.Job.Interrupted && time.Since(m.lastInput) < transitionTimeout
	if w.Data != "" && result.Activity != proc.Reading && justInterrupted {
		return false // After a C-c, the shell may be on its way back to its prompt.
	}
	return !m.Launching()
}

func (m *Machine) stop() {
	m.Job.Killed, m.External.Typed = true, true
	m.enter(stopping)
	m.save()
	m.observer.Stop(m.Shell.PID, m.Job.Since)
}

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

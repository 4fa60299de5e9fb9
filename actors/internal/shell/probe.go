package shell

import (
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// maxPTYBuffer is more output than the kernel keeps for a terminal's reader.
const maxPTYBuffer = 128 << 10

// schedule says when the Machine next probes the kernel, and when its next Tick is due.
type schedule struct {
	probeAt       time.Time
	probeInterval time.Duration // doubles while nothing happens
	probing       bool
	probedAt      time.Time // when the last probe was sent
	asleepAt      time.Time // when a probe first found the foreground asleep, since the last input or output
	stale         bool      // something has been typed, or the state has changed, since the probe was sent
	inputWasRead  bool      // all input had been read when the probe was sent
	alarm         time.Time
	flushedOffset int64 // while something reads, the offset by which all earlier output has surely arrived
}

// A probeResult is a probe's answer, corrected for the input and output that were still in the terminal.
type probeResult struct {
	proc.Foreground
	shell    shellProcess
	atPrompt bool
	caughtUp bool // all output has arrived, or all from before the prompt if a background job keeps printing
	quiet    bool // nothing has been typed or printed for a moment
	silence  time.Duration
	verdict  verdict
	asking   bool // the verdict is that it asks, and the silence has lasted long enough
}

// waitsAlone reports whether the program reads the terminal, or may do so and has no child to wait for.
func (r probeResult) waitsAlone() bool {
	return r.Activity == proc.Reading || r.Activity == proc.Hidden && r.Solo
}

// launchFinished reports whether the shell has finished starting what is in the foreground.
func (r probeResult) launchFinished() bool {
	asleep := r.Activity == proc.Elsewhere || r.Activity == proc.Hidden
	return !r.Launching && (r.Activity == proc.Reading || asleep && kindOf(r.Program) == "")
}

// probeIn plans a probe after d, and has the answer of any that is under way ignored.
func (m *Machine) probeIn(d time.Duration) {
	m.probeAt, m.probeInterval = time.Now().Add(d), max(d, firstProbeDelay)
	m.stale, m.flushedOffset = true, 0
}

func (m *Machine) probeBy(at time.Time) {
	if at.Before(m.probeAt) {
		m.probeAt = at
	}
}

// needsProbes reports whether anything depends on what a probe would say.
func (m *Machine) needsProbes() bool {
	switch m.Phase {
	case idle, stopping, ended:
		return false
	case running:
		// After an interrupt, the end must be noticed before a person's next command joins the output.
		return len(m.waiters) > 0 || m.Launching() || !m.Job.KillAt.IsZero() ||
			m.Job.Interrupted && time.Since(m.lastInput) < hookTimeout || m.Question != nil && m.Question.answer != nil
	}
	return true
}

// nextProbe returns when a probe is due, or the zero time.
func (m *Machine) nextProbe() time.Time {
	switch {
	case m.probing:
	case m.needsProbes():
		return m.probeAt
	case m.watching():
		return m.watchAt
	}
	return time.Time{}
}

func (m *Machine) probeIfDue() {
	if at := m.nextProbe(); at.IsZero() || time.Now().Before(at) {
		return
	}
	// Until a program has read what was typed, the kernel may still show it blocked.
	m.inputWasRead = m.host.InputDrained()
	m.probing, m.stale, m.probedAt = true, false, time.Now()
	if m.watching() { // If input makes this probe stale, the next one must not follow at once.
		m.watchAt, m.stirredAt = time.Now().Add(watchDelay), time.Time{}
	}
	m.observer.Probe(m.observer.Terminal().Group)
}

// interpretProbe makes a probeResult of a probe's answer, and plans the next probe. The answer is not fresh, and
// must be ignored, if something has happened since the probe was sent.
func (m *Machine) interpretProbe(fg proc.Foreground) (result probeResult, fresh bool) {
	m.probing = false
	if m.stale || !m.needsProbes() && !m.watching() {
		return probeResult{}, false
	}
	now, t := time.Now(), m.observer.Terminal()
	m.probeAt, m.probeInterval = now.Add(m.probeInterval), min(2*m.probeInterval, maxProbeInterval)
	m.lastSeen = fg

	input, output := m.host.InputDrained(), m.host.OutputDrained()
	if fg.Activity == proc.Reading && (!input || !m.inputWasRead) {
		fg.Activity = proc.Working
	}
	// On a busy machine the answer may be old, so it vouches only for the silence before the probe was sent.
	silence := max(0, m.silenceAt(m.probedAt))
	if fg.Activity != proc.Working && m.silenceAt(m.asleepAt) <= 0 {
		m.asleepAt = now
	}
	result = probeResult{Foreground: fg, silence: silence, quiet: input && output && silence >= quietPeriod}
	result.shell, result.atPrompt = m.findShell(result, t)
	flushed := m.trackFlush(result.atPrompt || fg.Activity == proc.Reading)
	result.caughtUp = output ||
		flushed && m.probeInterval == maxProbeInterval && now.Sub(m.enteredAt) > transitionTimeout

	if m.Phase == running || m.Phase == idle || !result.atPrompt && fg.Activity == proc.Hidden {
		result.verdict = m.judge(fg, t)
		midUpdate := m.host.Screen().Withheld() > 0
		result.asking = result.verdict.asks && result.quiet && silence >= result.verdict.after && !midUpdate
		if left := max(quietPeriod, result.verdict.after) - silence; left > 0 {
			m.probeBy(m.probedAt.Add(left))
		}
	}
	return result, true
}

// trackFlush reports whether so much has arrived since the foreground began to read that the kernel can hold nothing
// from before.
func (m *Machine) trackFlush(reading bool) (flushed bool) {
	if !reading {
		m.flushedOffset = 0
	} else if m.flushedOffset == 0 {
		m.flushedOffset = m.Offset + maxPTYBuffer
	}
	return reading && m.Offset >= m.flushedOffset
}

// silenceAt returns how long after the last input or output a moment is. It is negative for one before that.
func (m *Machine) silenceAt(t time.Time) time.Duration {
	return min(t.Sub(m.lastOutput), t.Sub(m.lastInput))
}

// setAlarm asks for a Tick by the time that the next thing is due.
func (m *Machine) setAlarm() {
	next := m.alarm
	due := func(at time.Time) {
		if !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	due(m.nextProbe())
	if m.Phase == running && !m.Job.Killed {
		due(m.Job.KillAt)
	}
	for _, w := range m.waiters {
		due(w.deadline())
	}
	if m.hasBacklog() {
		due(time.Now())
	}
	if !next.Equal(m.alarm) {
		m.alarm = next
		m.host.Alarm(next)
	}
}

package shell

import (
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"golang.org/x/sys/unix"
)

// ptyHolds is more output than the kernel keeps for a terminal's reader.
const ptyHolds = 128 << 10

// watch is when the Machine next looks at the kernel, and at the clock.
type watch struct {
	probeAt time.Time
	pause   time.Duration // between probes; it doubles while nothing happens
	probing bool
	stale   bool // something has been typed, or the state has changed, since the probe left
	taken   bool // all input had been read when it left
	alarm   time.Time
	flushed int64 // at a prompt, the offset by which all that came before it has surely arrived
}

// A sighting is a probe's answer, weighed against what was on its way through the terminal.
type sighting struct {
	proc.Foreground
	shell    known
	atPrompt bool
	calm     bool // we have seen all output, or a background job never lets us
	quiet    bool // nothing has been typed or printed for a while
	secret   bool
}

// settled reports whether the shell has done with starting what is in the foreground.
func (s sighting) settled() bool {
	asleep := s.Activity == proc.Elsewhere || s.Activity == proc.Hidden
	return !s.Launching && (s.Activity == proc.Reading || asleep && kindOf(s.Program) == "")
}

// probeIn forgets any probe that is under way, and starts afresh.
func (m *Machine) probeIn(d time.Duration) {
	m.probeAt, m.pause, m.stale, m.flushed = time.Now().Add(d), max(d, firstProbe), true, 0
}

func (m *Machine) probeBy(at time.Time) {
	if at.Before(m.probeAt) {
		m.probeAt = at
	}
}

// watching reports whether anything hangs on what the kernel would say.
func (m *Machine) watching() bool {
	switch m.Phase {
	case idle, stopping, ended:
		return false
	case running:
		// After an interrupt, the end must be noticed before a person's next command joins the output.
		return len(m.waiters) > 0 || m.Launching() || !m.Job.KillAt.IsZero() || m.Job.Interrupted && time.Since(m.lastInput) < hooks
	}
	return true
}

func (m *Machine) probeIfDue() {
	if m.probing || !m.watching() || time.Now().Before(m.probeAt) {
		return
	}
	// Until a program has read what was typed, the kernel may still show it blocked.
	m.taken, _ = m.host.Drained()
	m.probing, m.stale = true, false
	m.host.Probe(m.host.Terminal().Group)
}

// sighting weighs a probe's answer, unless events have overtaken it, and plans the next.
func (m *Machine) sighting(fg proc.Foreground) (seen sighting, fresh bool) {
	m.probing = false
	if m.stale || !m.watching() {
		return sighting{}, false
	}
	now, t := time.Now(), m.host.Terminal()
	m.probeAt, m.pause = now.Add(m.pause), min(2*m.pause, slowestProbe)
	m.suspect = fg.Program.Name

	input, output := m.host.Drained()
	if fg.Activity == proc.Reading && (!input || !m.taken) {
		fg.Activity = proc.Working
	}
	seen = sighting{Foreground: fg, secret: t.Lflag&(unix.ICANON|unix.ECHO) == unix.ICANON}
	seen.shell, seen.atPrompt = prompting(fg, t)
	if !seen.atPrompt {
		m.flushed = 0
	} else if m.flushed == 0 {
		m.flushed = m.Offset + ptyHolds
	}
	seen.calm = output || m.pause == slowestProbe && now.Sub(m.entered) > passing && m.Offset >= m.flushed

	quietAt := m.lastOutput.Add(quiet)
	if m.lastInput.After(m.lastOutput) {
		quietAt = m.lastInput.Add(quiet)
	}
	seen.quiet = input && output && !now.Before(quietAt)
	if quietAt.After(now) && m.Phase == running {
		m.probeBy(quietAt)
	}
	return seen, true
}

// setAlarm asks for a Tick by the time that the next thing is due.
func (m *Machine) setAlarm() {
	next := m.alarm
	due := func(at time.Time) {
		if !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	if m.watching() && !m.probing {
		due(m.probeAt)
	}
	if m.Phase == running && !m.Job.Killed {
		due(m.Job.KillAt)
	}
	for _, w := range m.waiters {
		due(w.deadline())
	}
	if !next.Equal(m.alarm) {
		m.alarm = next
		m.host.Alarm(next)
	}
}

package shell

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// A program counts as waiting for input once nothing has been printed or typed for a while. The weaker the
// evidence, the longer that is.
const (
	// quietPeriod lets a program that surely asks finish drawing its question.
	quietPeriod = 30 * time.Millisecond
	// framePeriod is longer than the time between two frames of a spinner.
	framePeriod = 300 * time.Millisecond
	// doubtPeriod is longer than a round trip to another machine, and than most pauses in a line of progress.
	doubtPeriod = 600 * time.Millisecond
	// maxWatchedTimer is the longest timer that is given the chance to show that it draws something.
	maxWatchedTimer = time.Second

	// repeatAfter is how long a caller waits for a change before it gets the same prompt again.
	repeatAfter = 5 * time.Second
)

// A verdict says whether a person who watched the terminal would type now.
type verdict struct {
	asks    bool
	after   time.Duration // the silence that must come first
	guessed bool          // the kernel does not show who reads
}

// judge decides whether the foreground asks for input. The kernel's word comes first. The screen is looked at only
// if the kernel shows a reader that has other things to wait for, or if it cannot show the reader.
func (m *Machine) judge(fg proc.Foreground, t Terminal) verdict {
	raw := t.Lflag&unix.ICANON == 0
	// Whoever takes a terminal over from a program that waits for it turns echo off.
	hidden := fg.Activity == proc.Hidden || fg.Activity == proc.Elsewhere && fg.Delegating && t.Lflag&unix.ECHO == 0
	switch {
	case fg.Activity == proc.Reading && fg.Besides == proc.Besides{} && m.Shell.Far &&
		m.host.Screen().CursorLine() == "":
		// The reader may be the shell, back at a prompt that the relay has yet to pass on.
		return verdict{asks: true, after: framePeriod}
	case fg.Activity == proc.Reading && (fg.Besides == proc.Besides{} || t.atPassword()):
		return verdict{asks: true, after: quietPeriod}
	case fg.Activity == proc.Reading:
		return m.judgeListener(fg.Besides, raw)
	case fg.Activity == proc.Hidden && t.atPassword():
		return verdict{asks: true, after: quietPeriod, guessed: true}
	case !hidden:
		return verdict{}
	}
	v := m.judgeListener(proc.Besides{}, raw)
	v.after, v.guessed = max(v.after, framePeriod), true
	return v
}

// judgeListener decides for a program that may be working while it reads.
func (m *Machine) judgeListener(besides proc.Besides, raw bool) verdict {
	seen := lookAt(m.host.Screen(), raw, m.echoLines < 0)
	v, watched := verdict{asks: true, after: quietPeriod}, framePeriod
	switch {
	case seen == looksIdle:
		return verdict{}
	case seen != looksPrompt && besides.Files:
		return verdict{} // A watcher lists its shortcuts much as a menu does.
	case seen == looksUnclear && besides.Running:
		return verdict{}
	case seen == looksUnclear:
		v.after, watched = doubtPeriod, maxWatchedTimer
	case !m.lastOutput.After(m.lastInput):
		v.after = doubtPeriod // The prompt is the one that was just answered, unless the input was ignored.
	case seen == looksQuestion || besides.Running:
		v.after = framePeriod
	}
	if 0 < besides.Timer && besides.Timer <= watched {
		// The program may have set its timer a good while after it printed, but no later than it was seen asleep.
		v.after = max(v.after, m.silenceAt(m.asleepAt)+besides.Timer+quietPeriod)
	}
	return v
}

// observed is what the probes of a command have shown.
type observed struct {
	listening bool // it read the terminal without asking, when it was last seen asleep
	movedOn   bool // it did not ask, when it was last seen
	mayRelay  bool // it may pass input on to a program that the kernel does not show
	// echoLines is how many of the line ends to come are only the echo of the last input. It is negative once
	// another has been printed.
	echoLines int
}

func (o *observed) observe(r probeResult) {
	o.movedOn = !r.verdict.asks
	if r.Activity != proc.Working {
		o.listening = r.Activity == proc.Reading && !r.asking && r.Besides != proc.Besides{}
		o.mayRelay = r.verdict.guessed || r.Besides.Peer
	}
}

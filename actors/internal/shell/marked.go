package shell

import (
	"bytes"
	"strings"
	"time"
)

// A marked shell is one whose prompt the kernel cannot vouch for: it is behind a relay such as ssh, the host hides
// what processes wait for, or its prompt and its read builtin look alike. Such a shell gets a hook that prints a mark
// before each prompt, and the Machine knows its state from marks alone.

const (
	// drawPeriod is the silence after which a prompt counts as drawn.
	drawPeriod = 5 * time.Millisecond
	// answerTimeout is how long a shell may be silent when it owes a mark. It allows for a slow link.
	answerTimeout = 3 * time.Second
)

// promptWatch follows a marked shell from the end of a command until it has drawn its prompt.
type promptWatch struct {
	promptDue  time.Time // when the wait began
	promptFrom int64     // the offset after the prompt mark, or 0 if that has yet to come
	typedLine  int       // where the cursor was when the Machine last began to type: the screen's Line
	typedCol   int
}

func (s shellProcess) marked() bool { return s.ID != "" }

// printed reports whether a mark is one that this shell has printed, now or earlier.
func (s shellProcess) printed(mark mark) bool {
	return s.marked() && strings.HasPrefix(mark.nonce, s.ID)
}

// handleMarkedMark acts on a mark of the marked shell. While a command runs, only its own nonce counts.
func (m *Machine) handleMarkedMark(mark mark) {
	m.Accepted = mark.kind == markAccepted || m.Accepted && !mark.endsLine()
	switch state := m.Phase; {
	case state == opening && mark.kind == markReady:
		m.typeMarkedCommand()
	case state == starting && mark.nonce == m.Job.Nonce && mark.kind == markStart:
		m.commandStarted()
	case (state == running || state == stopping) && m.Job.End == nil:
		if mark.nonce == m.Shell.Nonce {
			m.followMarkedJob(mark)
		}
	case mark.kind == markPrompt && m.promptFrom == 0 && !m.promptDue.IsZero():
		// This prompt was expected, so it is not the end of a line that somebody has entered meanwhile.
		m.promptDue, m.promptFrom = time.Now(), m.Offset
	case mark.endsLine():
		if state == starting && mark.nonce == m.Job.Nonce {
			m.pieces = nil // The shell is done with the lines, so no start mark will come.
		}
		if m.External.EnteredLine && !m.External.Cleared {
			m.Status = statusOf(mark)
		}
		m.Shell.Nonce = mark.nonce
		m.expectPrompt(mark)
	}
}

// zshLineEnd matches what zsh prints before its prompt hooks, to show where output has ended without a newline.
var zshLineEnd = lazyRegexp(`(\x1b\[\d*m)+[%#](\x1b\[\d*m)+ *\r \r$`)

func (m *Machine) followMarkedJob(mark mark) {
	switch {
	case mark.kind == markOutputEnd:
		m.Job.OutputEnded, m.Job.KillAt = true, time.Time{}
	case mark.endsLine():
		if m.Shell.Kind == zsh && mark.kind == markPrompt {
			if sign := zshLineEnd().Find(m.Job.Out.Held); sign != nil {
				m.Job.Out.dropPrompt(sign)
			}
		}
		m.expectPrompt(mark)
		m.endJob(mark)
	}
}

// inInterruptedHook reports whether a marked shell is between the two marks that follow an interrupted command. If
// another interrupt hits it there, the second mark never comes.
func (m *Machine) inInterruptedHook() bool {
	return m.Shell.marked() && m.Job.OutputEnded && (m.Job.Killed || m.Job.Interrupted)
}

// expectPrompt notes that the shell runs no command any more.
func (m *Machine) expectPrompt(after mark) {
	m.Prompted, m.promptDue, m.promptFrom = true, time.Now(), 0
	if after.kind == markPrompt {
		m.promptFrom = m.Offset
	}
}

// sincePromptMark returns the end of what the shell has printed since its prompt mark.
func (m *Machine) sincePromptMark() []byte {
	if m.promptFrom == 0 {
		return nil
	}
	return m.host.Kept(max(m.promptFrom, m.Offset-maxPrompt), m.Offset)
}

// markedPromptShows reports whether the cursor follows text that was printed after the prompt mark.
func (m *Machine) markedPromptShows() bool {
	text := m.textOf(m.sincePromptMark())
	return m.Prompted && text != "" && !strings.HasSuffix(text, "\n")
}

// atMarkedPrompt reports whether the marked shell is ready for a line. If its prompt is empty or slow, the line is
// typed ahead.
func (m *Machine) atMarkedPrompt(result probeResult) bool {
	switch {
	case !m.Prompted:
		return m.wantsRestOfLine(result)
	case m.Shell.Far && m.observer.Name(m.Shell.PID) == "":
		return false
	case m.External.EnteredLine && !m.External.Cleared && m.mayRunLineTypedAhead(result):
		return false
	}
	return time.Since(m.promptDue) > hookTimeout || result.silence >= drawPeriod && m.markedPromptShows()
}

// mayRunLineTypedAhead reports whether the shell may have left its prompt again, for a line that was waiting there.
func (m *Machine) mayRunLineTypedAhead(result probeResult) bool {
	line := m.host.Screen().BeforeCursor()
	switch {
	case !m.markedPromptShows():
		return bytes.Contains(m.sincePromptMark(), []byte("\n"))
	case m.External.PartialLine, mayBeShellPrompt(line):
		return false
	}
	return m.Shell.Far || !m.Shell.is(result.shell) || isQuestion(line)
}

// cancelWasMissed reports whether the line may still hold a person's text, as it does when readline gets a C-c just
// after an Escape. fish prints no mark if the line was empty.
func (m *Machine) cancelWasMissed() bool {
	return m.External.Cleared && m.promptFrom == 0 && m.tries < maxTries &&
		(m.Shell.Kind != fish || !shellSign().MatchString(m.host.Screen().CursorLine()))
}

// zshContinuation matches the prompt with which zsh asks for the rest of a command, such as "for quote> ".
var zshContinuation = lazyRegexp(`^[a-z ]*> $`)

// wantsRestOfLine reports whether the marked shell waits for the rest of somebody's command. No mark says so, and a
// REPL may look the same, so the kernel must show that the shell has started nothing.
func (m *Machine) wantsRestOfLine(result probeResult) bool {
	if m.Shell.Far || !result.quiet || !result.waitsAlone() || !m.Shell.is(result.shell) {
		return false
	}
	switch line := m.host.Screen().CursorLine(); m.Shell.Kind {
	case fish:
		return !m.Accepted
	case zsh:
		return zshContinuation().MatchString(line)
	default:
		return line == "> "
	}
}

package shell

import (
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// A caller's assume_shell may be wrong. So the Machine first types a challenge, which is a line that only a shell
// answers, and types nothing else until the answer has come. The manual calls the challenge a probe. In this package,
// a probe is a look at the kernel.

// A challenge records that such a line has been typed for a caller.
type challenge struct {
	nonce string
	at    time.Time
	relay shellProcess // what was in the foreground
}

// whyNoChallenge says what on the screen forbids typing a line that is meant for a shell, or returns "".
func (m *Machine) whyNoChallenge() string {
	switch s := m.host.Screen(); {
	case s.AltScreen():
		return "a full-screen program is showing"
	case m.AtSecret(m.observer.Terminal()):
		return "the terminal is at a prompt for a secret"
	case isQuestion(s.BeforeCursor()):
		return "the terminal shows a question"
	case m.inContinuedLine(), m.Shell.marked() && m.External.EnteredLine && s.BeforeCursor() == "> ":
		return "somebody has entered the first part of a command"
	case m.External.Typed && !m.External.Cleared && m.lastKey == '\x1b':
		return "an Escape may have left the line editor in vi's command mode"
	}
	return ""
}

// refuseOrAssume handles a command that has found no shell that is known to be at its prompt.
func (m *Machine) refuseOrAssume(w *waiter, result probeResult) {
	if !w.AssumeShell {
		m.refuseBusy(w)
		return
	}
	// What shows may have been answered a moment ago.
	settled := result.quiet && (m.lastOutput.After(m.lastInput) || result.silence > hookTimeout)
	switch why := m.whyNoChallenge(); {
	case w.challenge != nil:
		if m.overdue(w.challenge.at) {
			m.refuseAssumed(w, "no shell answered a probe")
		}
	case settled && why != "":
		m.refuseAssumed(w, why)
	case settled && m.showsSomePrompt(result):
		m.beginTyping()
		w.challenge = &challenge{nonce: newNonce(), at: time.Now(), relay: result.shell}
		m.host.Type([]byte(m.clearMarkedLine(posix) + challengeLine(w.challenge.nonce) + "\n"))
		m.External = externalInput{Typed: true}
	case time.Since(m.lastInput) > startupTimeout && time.Since(w.call.Began) > hookTimeout:
		m.refuseAssumed(w, "nothing like a shell's prompt is showing")
	}
}

// showsSomePrompt reports whether a program may be reading, with the cursor after what could be a shell's prompt.
func (m *Machine) showsSomePrompt(result probeResult) bool {
	line := m.host.Screen().BeforeCursor()
	return (result.Activity == proc.Reading || result.Activity == proc.Hidden) && mayBeShellPrompt(line) &&
		(shellSign().MatchString(line) || result.silence > doubtPeriod)
}

func (m *Machine) refuseAssumed(w *waiter, why string) {
	m.fail(w, messages.Busy.Errorf("cannot run: %s, so the command was not typed; %s is in the foreground. "+
		"Look at terminal.screen, and answer with data or keys", why, m.foregroundName()))
}

// pendingChallenge returns the challenge that awaits its answer, or nil.
func (m *Machine) pendingChallenge() *challenge {
	// If the command in flight has ended, an answer would come from the shell that ran it, and not from a new one.
	if len(m.waiters) == 0 || m.Phase == idle {
		return nil
	}
	return m.waiters[0].challenge
}

// challengeAnswered starts the handshake with the shell that has answered. The command that led there, such as ssh,
// is no longer followed, and what it has printed since its last reply becomes background_output.
func (m *Machine) challengeAnswered(answer mark) {
	w := m.waiters[0]
	relay := w.challenge.relay
	if m.inFlight() {
		printed := m.textOf(m.host.Kept(min(max(m.Job.Out.From, m.typedAt-maxBackground), m.typedAt), m.typedAt))
		m.Background += printed[:strings.LastIndexByte(printed, '\n')+1]
	}
	m.dropJob()
	w.challenge = nil
	relay.Kind, relay.Far = challengedKind(answer), true
	m.startMarkedHandshake(settingUp, relay)
}

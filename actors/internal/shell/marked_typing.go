package shell

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// startMarkedHandshake asks a shell what kind it is, after which it is given the helpers.
func (m *Machine) startMarkedHandshake(next state, shell shellProcess) {
	m.Nonce = newNonce()
	shell.unproven = false
	m.Pending = shell
	m.Pending.ID, m.Pending.Nonce, m.Pending.Helpers = m.Nonce, m.Nonce, helpersVersion
	if shell.Far { // The link may drop at any moment, and the command must not then go to the shell before.
		shell.ID, shell.Nonce = m.Nonce, ""
		m.enterShell(shell)
	}
	m.typeAtPrompt(next, shell.Kind, shell.Kind.markedHandshake(m.Nonce))
}

// typeMarkedHelpers answers the ready mark of a handshake.
func (m *Machine) typeMarkedHelpers(ready mark) {
	m.Pending.Kind = kind(ready.text)
	if _, known := dialects()[m.Pending.Kind]; !known {
		m.Pending.Kind = posix // It has inherited the version variable of another shell.
	}
	m.typeLines(m.Phase, m.Pending.Kind.markedHelperLines(m.Nonce, m.erase(0), m.host.OwnHistory()))
}

// typeMarkedCommand answers the ready mark of a trigger.
func (m *Machine) typeMarkedCommand() {
	m.typeLines(starting, m.Shell.Kind.markedCommandLines(m.Job.Nonce, m.erase(m.triggerCol()), m.pieces, m.Status))
}

// beginTyping notes where the Machine's own text begins, so that it can be erased and kept out of reads.
func (m *Machine) beginTyping() {
	m.closeGap()
	_, m.typedCol, _ = m.host.Screen().Cursor()
	m.typedAt, m.typedLine = m.Offset, m.host.Screen().Line()
}

// erase returns the printf format that removes what was shown since beginTyping, from a column on. Line editors
// wrap or scroll a long line as they like, so the rows are counted rather than foretold.
func (m *Machine) erase(col int) string {
	format := fmt.Sprintf(`\033[%dG\033[J`, col+1)
	if rows := m.host.Screen().Line() - m.typedLine; rows > 0 {
		format = fmt.Sprintf(`\033[%dA`, rows) + format
	}
	return format
}

// triggerCol returns the column in which the trigger begins. An editor may have moved it left, to redraw its prompt.
func (m *Machine) triggerCol() int {
	s := m.host.Screen()
	row, _, _ := s.Cursor()
	row -= s.Line() - m.typedLine
	if lines := s.Lines(); row >= 0 && row < len(lines) {
		if at := strings.Index(lines[row], trigger); at >= 0 {
			return min(at, m.typedCol)
		}
	}
	return m.typedCol
}

// typeAtPrompt types a line that the shell answers with a ready mark.
func (m *Machine) typeAtPrompt(next state, k kind, line string) {
	if k == fish && m.host.Screen().Modes().BracketedPaste {
		// fish stays in vi's command mode after a C-c, and takes a paste in any mode.
		line = " \x1b[200~" + line[1:] + "\x1b[201~"
	}
	typed := m.clearMarkedLine(k) + line + "\n"
	m.External = externalInput{}
	m.enter(next)
	m.save()
	m.host.Type([]byte(typed))
}

// clearMarkedLine is clearKeys for a terminal that may be gVisor's, in whose line mode C-u is text and C-c drops no
// input. A shell with no editor may be on such a terminal behind a relay, so backspaces follow the keys.
func (m *Machine) clearMarkedLine(k kind) string {
	const backspace = "\x7f"
	switch {
	case !m.External.Typed:
		return ""
	case m.observer.Terminal().Lflag&unix.ICANON != 0:
		m.host.DiscardInput()
		return ""
	case k != posix:
		return clearLine
	case m.External.Cleared:
		return clearLine + strings.Repeat(backspace, maxPiece)
	}
	return clearLine + strings.Repeat(backspace, len(clearLine))
}

// typeLines types lines for a shell that has printed a ready mark. The save keeps a replay from typing them twice.
func (m *Machine) typeLines(next state, lines []string) {
	m.enter(next)
	m.save()
	m.host.Type([]byte("\n" + strings.Join(lines, "\n") + "\n\n"))
}

// overdue reports whether a shell that was given a line at a time has had long enough to answer it.
func (m *Machine) overdue(typed time.Time) bool {
	return min(time.Since(typed), time.Since(m.lastOutput)) > answerTimeout || time.Since(typed) > startupTimeout
}

// markedUnanswered reports whether the mark that is due will never come. A command that has been typed whole may be
// on a slow link, and is never given up on.
func (m *Machine) markedUnanswered() bool {
	return (m.Phase != starting || m.pieces == nil) && m.overdue(m.enteredAt)
}

// withdrawLine takes back a line that has had no answer, and has the helpers installed again.
func (m *Machine) withdrawLine() {
	m.Shell.Helpers = 0
	if m.promptFrom <= m.typedAt || !m.markedPromptShows() {
		m.cancelLine()
		m.Prompted, m.promptDue = false, time.Time{} // Only a new prompt mark shows that the shell is there at all.
	}
}

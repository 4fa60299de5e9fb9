package shell

import (
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// startHandshake asks a shell for $?, and installs the helpers if it may lack them. The shell code setStatus, if
// any, runs first.
func (m *Machine) startHandshake(next state, shell shellProcess, setStatus string) {
	m.beginTyping()
	if shell.unproven || shell.marked() {
		m.startMarkedHandshake(next, shell)
		return
	}
	m.Pending, m.Nonce = shell, newNonce()
	m.Pending.Helpers = helpersVersion
	d, hasHelpers := dialects()[shell.Kind], m.Shell.hasHelpers(shell) && m.tries == 0
	typed, erase, enter := m.clearKeys()+d.handshake, `\r\033[K`, "\n"
	if shell.Editor {
		typed, erase = m.erasableLine(d.handshake, false)
		enter = d.enter
	}
	line := d.reportLine(m.Nonce, erase)
	switch {
	case hasHelpers:
		m.Pending.PromptRows = m.Shell.PromptRows
	case shell.Editor:
		// The line editor would turn echo on again before a line as long as the helpers had arrived.
		line = d.bootstrapLine(m.Nonce, erase)
	default:
		line = shell.Kind.install(m.host.OwnHistory()) + line
	}
	endsOurs := next == askingStatus && m.Job.Nonce != "" && m.Shell.is(shell)
	if !endsOurs {
		setStatus += "__dk_y=;" // The settings that the shell has saved may be older than a person's stty.
	}
	m.External = externalInput{}
	m.enter(next)
	if shell.Editor {
		m.save()
	} else {
		m.disableEcho()
		if endsOurs && m.promptModes.Group != 0 {
			*m.Modes = m.promptModes.Lflag // The shell is about to undo the modes that the command has left.
		}
	}
	m.host.Type([]byte(typed + enter + setStatus + line + enter))
}

// typeHelpers types the helpers, with echo off, once the bootstrapLine is waiting for them.
func (m *Machine) typeHelpers() {
	// If echo is on, the Enter that follows the helpers moves the cursor down, and erase moves it back.
	erase := ""
	m.disableEcho()
	if *m.Modes&unix.ECHO != 0 {
		erase = `\033[A`
	}
	m.host.Type([]byte(m.Pending.Kind.helpersLine(m.Nonce, erase, m.host.OwnHistory()) + "\n"))
}

func (m *Machine) finishHandshake() {
	m.restoreModes()
	m.enterShell(m.Pending)
	m.promptDrawn, m.promptModes = false, Terminal{}
	if m.Shell.marked() {
		m.expectPrompt(mark{})
	}
}

// typeCommand types a caller's command at the prompt of m.Shell.
func (m *Machine) typeCommand(w *waiter) {
	m.Job, m.typedAt = m.newJob(w), m.Offset
	m.beginRun(w)
	m.Last = nil
	m.Job.Nonce, m.Job.Since = m.Shell.ID+newNonce(), proc.NewMark()
	if w.KillAfter > 0 {
		m.Job.KillAt = m.Job.Began.Add(w.KillAfter.Duration())
	}
	w.job, m.Job.Command = m.Job, messages.Clip(w.Command, maxShownCommand)
	d, command, nonce := dialects()[m.Shell.Kind], normalizeCommand(w.Command), m.Job.Nonce
	if m.Shell.marked() {
		m.beginTyping()
		m.pieces = d.commandPieces(command, false)
		m.typeAtPrompt(opening, m.Shell.Kind, m.Shell.Kind.markedTrigger())
		return
	}
	saveModes := m.modesMayHaveChanged(command)
	if !m.Shell.Editor {
		typed := m.clearKeys() + trigger + "\n" + readyLine(nonce, "") + "\n"
		m.pieces, m.External = d.commandPieces(command, saveModes), externalInput{}
		m.typePieces([]byte(typed))
		return
	}

	// The editor has echo off, and leaves what follows its line to the shell's read.
	m.closeGap()
	typed, erase := m.erasableLine(trigger, true)
	next := starting
	var line string
	if m.Shell.Kind == bash && isPlain(command) && !saveModes {
		line = plainLine(nonce, erase, command)
	} else {
		m.pieces = d.commandPieces(command, saveModes)
		if len(m.pieces) == 1 {
			line = startLine(nonce, erase, m.pieces[0])
		} else {
			next, line = opening, readyLine(nonce, erase)
		}
	}
	m.External = externalInput{}
	m.enter(next)
	m.save()
	m.host.Type([]byte(typed + d.enter + line + d.enter))
}

// modesMayHaveChanged reports whether the shell must save the terminal's settings before a command, to put them
// back if the command fails. That takes a fork, so it is not done every time. The daemon cannot save them itself,
// since it sees only the line editor's, which override echo and line mode but show any other change.
func (m *Machine) modesMayHaveChanged(command string) bool {
	t := m.observer.Terminal()
	changed := t != m.promptModes || m.sawStty || m.External.EnteredLine
	m.promptModes, m.sawStty = t, strings.Contains(command, "stty")
	return changed
}

// typePieces types typed and then the pieces of the command, with echo off.
func (m *Machine) typePieces(typed []byte) {
	m.enter(loading)
	// If echo is off, the Enter that starts the command shows nothing, so the shell prints the newline.
	lineEnd := ""
	m.disableEcho()
	if *m.Modes&unix.ECHO == 0 {
		lineEnd = `\n`
	}
	for _, piece := range append(m.pieces, loadedLine(m.Job.Nonce, lineEnd)) {
		typed = append(append(typed, piece...), '\n')
	}
	m.host.Type(typed)
}

// cancelLine empties the shell's line with C-c, the only key that also gets out of a search, vi's command mode or
// an open quote.
func (m *Machine) cancelLine() {
	m.closeGap()
	m.External.Typed, m.External.Cleared, m.lastInput = true, true, time.Now()
	if m.Shell.marked() {
		m.expectPrompt(mark{})
	}
	m.host.Type([]byte(interrupt))
	m.probeIn(firstProbeDelay)
}

// erasableLine returns what to type for a line, and the format that takes it off the screen again, with or
// without the prompt before it.
func (m *Machine) erasableLine(line string, keepPrompt bool) (typed, format string) {
	_, col, _ := m.host.Screen().Cursor()
	_, cols := m.host.Screen().Size()
	to := 0
	if keepPrompt {
		to = col
	}
	line, format = padForErase(line, col, cols, to)
	return m.clearKeys() + line, format
}

// clearKeys returns the keys that remove what a program left unread, if anything can have been.
func (m *Machine) clearKeys() string {
	if m.External.Typed {
		return clearLine
	}
	return ""
}

// disableEcho turns echo off, and line mode on, without which a shell would read ahead of its read builtin.
func (m *Machine) disableEcho() {
	m.Modes = new(m.observer.Terminal().Lflag)
	m.save()
	m.host.SetLocalModes(*m.Modes&^unix.ECHO | unix.ICANON)
}

func (m *Machine) restoreModes() {
	if m.Modes != nil {
		m.host.SetLocalModes(*m.Modes)
		// The record is saved at once, or Restore would turn echo on under a command that has turned it off for a
		// password.
		m.Modes = nil
		m.save()
	}
}

// checkAnswered notices that the shell has read all that we typed and will never print the mark: the alias is
// gone, say, or the worker died while it was typing. It acts when two probes in a row show that.
func (m *Machine) checkAnswered(result probeResult) {
	if m.Phase == starting && m.Shell.marked() && m.observer.Name(m.Shell.PID) == "" {
		m.commandStarted() // The shell has gone, and may have begun the command. The next prompt ends it.
		return
	}
	shell, wasUnanswered := m.Shell, m.unanswered
	if m.Phase == settingUp || m.Phase == askingStatus {
		shell = m.Pending
	}
	m.unanswered = result.Activity == proc.Reading && result.caughtUp
	if shell.marked() {
		m.unanswered = result.Activity != proc.Working && m.markedUnanswered()
	}
	if !m.unanswered || !wasUnanswered {
		return
	}
	m.restoreModes()
	if shell.marked() {
		m.withdrawLine()
		if m.Phase == starting && m.jobCaller() != nil {
			m.tries = maxTries // The whole command was typed and may have run, so it is not typed again.
		}
	} else {
		m.cancelLine()
	}
	m.tries++
	if m.tries < maxTries && m.Phase == askingStatus {
		m.enter(running)
		return
	}
	if m.Phase != settingUp {
		m.dropJob()
	}
	m.enter(idle)
	m.save()
	if m.tries >= maxTries {
		m.tries = 0
		m.failAll(messages.Busy.Errorf("cannot run: %s does not answer at its prompt; look at terminal.screen",
			m.foregroundName()))
	}
}

package shell

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
	"golang.org/x/sys/unix"
)

// A Machine runs commands on one terminal. Until its first Request it only listens.
type Machine struct {
	host Host
	record
	waiters []*waiter // in order of arrival; only the first may have anything but keys

	entered   time.Time // when the state was
	tries     int       // how often the shell has failed to answer
	deaf      bool      // the last probe found it idle, with our mark still to come
	pieces    []string  // of the command, while opening
	prompt    []byte    // what the shell has printed while measuring
	exitCode  int       // of the terminal, once ended
	partial   []byte    // output after Offset that may be the start of a mark
	suspect   string    // the name of what was last seen in the foreground
	savedAt   int64     // the Offset in the last record
	lastKey   byte      // that others typed
	asked     bool      // the command was seen waiting for input, and has had no Enter since
	launching bool      // it has not been seen settled since the start mark
	drawn     bool      // the last output since the end mark may have completed a prompt

	lastInput, lastOutput, lastEnd time.Time

	watch
}

// New returns the Machine of a terminal that has just been created.
func New(host Host) *Machine {
	return &Machine{host: host, record: record{Phase: idle}, lastInput: time.Now()}
}

// State names the state, for debugging.
func (m *Machine) State() string { return string(m.Phase) }

// Typing reports whether the Machine is in the middle of an exchange with the shell. Other input must
// wait until it is not, which a shell that hangs cannot put off for long.
func (m *Machine) Typing() bool {
	switch m.Phase {
	case greeting, opening, starting, asking, measuring:
		return time.Since(m.entered) < 2*hooks
	case loading:
		return time.Since(m.entered) < startup
	}
	return false
}

// Launching reports whether the shell may still be handing the terminal to a command. A C-c would be
// lost then, or leave bash in the background, where it exits.
func (m *Machine) Launching() bool { return m.launching && time.Since(m.entered) < passing }

// Request takes a terminal.run.
func (m *Machine) Request(call *messages.Call) {
	w := newWaiter(call)
	for _, other := range m.waiters {
		other.gone = other.gone || other.call.Peer.Gone() // Left may be behind this call
	}
	m.expire()
	if len(m.waiters) > 0 && !w.onlyKeys() {
		call.Fail(messages.Busy.Errorf("cannot run: another terminal.run is waiting for %s; only keys can be sent meanwhile",
			m.foregroundName()))
		return
	}
	if err := m.attend(w); err != nil {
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

// Left takes the news that a call's client is gone. What it asked to have typed still is.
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
	before, interrupts := m.Others, m.Phase == running && !m.Job.Interrupted && bytes.Contains(p, []byte(interrupt))
	m.Others = before.after(p, m.lastKey, m.asked)
	m.lastKey, m.lastInput = p[len(p)-1], time.Now()
	m.asked = m.asked && !bytes.ContainsAny(p, "\r\n"+interrupt)
	if interrupts {
		m.Job.Interrupted = true
	}
	if interrupts || m.Others != before {
		m.save()
	}
	m.probeIn(firstProbe)
	m.setAlarm()
}

// Answered takes the news that the terminal has typed its answer to a query, which may stay unread.
func (m *Machine) Answered() { m.Others.Touched = true }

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
		m.printed(before)
		if size == 0 {
			break
		}
		m.Offset += int64(size)
		m.marked(mark)
	}
	m.partial = append([]byte(nil), p...)
	m.advance()
}

// printed takes output that is no mark.
func (m *Machine) printed(p []byte) {
	if len(p) == 0 {
		return
	}
	m.Offset += int64(len(p))
	// Readline turns on bracketed paste, and only then prints the prompt.
	m.drawn = m.Shell.Kind != bash || !bytes.HasSuffix(p, []byte("\x1b[?2004h"))
	switch {
	case m.collecting():
		m.Job.Out.add(p, m.Offset)
		m.match(p)
		m.probeBy(m.lastOutput.Add(quiet))
	case m.Phase == measuring && len(m.prompt) < maxPrompt:
		m.prompt = append(m.prompt, p...)
	}
}

func (m *Machine) collecting() bool {
	return (m.Phase == running || m.Phase == stopping) && m.Job.End == nil && !m.Job.Sealed
}

// marked takes a mark. Any but the one awaited is a replay, or comes from an outer shell, and means nothing.
func (m *Machine) marked(mark mark) {
	ours := m.Job != nil && m.Job.Nonce != "" && mark.nonce == m.Job.Nonce && m.Job.End == nil
	answer := (m.Phase == greeting || m.Phase == asking) && mark.nonce == m.Nonce

	switch state := m.Phase; {
	case answer && mark.kind == markReady:
		m.teach()
	case answer && mark.kind == markLoaded:
		m.restoreModes()
		m.host.Type([]byte("\n"))
	case answer && mark.kind == markEnd && state == greeting:
		m.greeted()
		m.Status = mark.status
		m.enter(idle)
		m.save()
	case state == opening && ours && mark.kind == markReady:
		m.load(nil)
	case state == loading && ours && mark.kind == markLoaded:
		m.restoreModes()
		m.enter(starting)
		m.host.Type([]byte("\n"))
	case (state == opening || state == loading || state == starting) && ours && mark.kind == markStart:
		m.started()
	case (state == running || state == stopping || state == asking) && ours && mark.kind == markEnd:
		m.Job.End, m.drawn = m.endingOf(mark), false
		if state == running {
			m.finish()
		}
	case answer && mark.kind == markEnd:
		m.greeted()
		m.Job.End, m.prompt = cmp.Or(m.Job.End, m.endingOf(mark)), nil
		m.enter(measuring)
	}
}

// Probed takes the answer to Host.Probe.
func (m *Machine) Probed(fg proc.Foreground) {
	if seen, fresh := m.sighting(fg); fresh {
		switch m.Phase {
		case finding:
			m.find(seen)
		case greeting, opening, loading, starting, asking:
			m.checkAnswered(seen)
		case running:
			m.follow(seen)
		case measuring:
			if seen.atPrompt && seen.calm || time.Since(m.entered) > startup || m.Others.Touched {
				m.measured()
			}
		case idle, stopping, ended:
		}
	}
	m.advance()
}

// Tick takes the alarm. One that comes early, late or twice does no harm.
func (m *Machine) Tick() {
	m.alarm = time.Time{}
	m.advance()
}

// Stopped takes the news that Host.Stop has finished, and whether that took KILL.
func (m *Machine) Stopped(escalated bool) {
	switch {
	case m.Phase != stopping:
	case m.Job.End != nil:
		m.finish()
	default:
		// A shell that traps the interrupt goes on to its next command.
		m.Job.Escalated = m.Job.Escalated || escalated
		m.Job.KillAt = time.Now().Add(passing)
		m.enter(running)
	}
	m.advance()
}

// Exited takes the exit code of the terminal's own process, after the last of its output.
func (m *Machine) Exited(code int) {
	if m.collecting() {
		m.printed(m.partial)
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
			m.begin(m.waiters[0])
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
	m.Phase, m.entered, m.deaf, m.asked, m.launching = s, time.Now(), false, false, false
	switch s {
	case finding:
		if m.Others.Touched || m.Shell.PID == 0 {
			m.probeIn(0)
		} else {
			m.probeIn(lateProbe) // the prompt is on its way, and will say so itself
		}
	case measuring:
		m.probeIn(firstProbe)
	case running:
		m.probeIn(lateProbe)
	default:
		m.probeIn(slowestProbe)
	}
}

// serve turns to a caller when no command is in flight.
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
	if m.Others.Touched || m.Shell.PID == 0 {
		return false
	}
	if !m.Shell.Editor {
		// It needs no prompt before it is typed at, unless it can have turned an editor on.
		return m.Shell.Kind == posix && m.host.Terminal().Group == m.Shell.Group
	}
	if _, col, _ := m.host.Screen().Cursor(); !m.drawn || col == 0 {
		return false
	}
	t := m.host.Terminal()
	return t.Group == m.Shell.Group && m.Shell.Kind.editing(t)
}

// find decides what becomes of the first caller's command or input.
func (m *Machine) find(seen sighting) {
	w := m.waiters[0]
	switch {
	case !seen.atPrompt && m.mayYetPrompt(seen):
	case !seen.atPrompt && w.Command != "":
		m.refuseBusy(w)
	case w.Command == "" && seen.atPrompt && !m.Shell.waitsElsewhere(seen.shell) && m.isLate(w):
		m.refuseLate(w)
	case w.Command == "":
		m.adopt(w)
	case !seen.calm:
	case m.Others.RanLine && m.Shell.waitsElsewhere(seen.shell) && !m.continuing(seen.shell):
		m.refuseBusy(w) // somebody's `read -e`
	case !m.Others.Cleared && (m.Others.HalfLine || m.Others.RanLine && m.continuing(seen.shell)):
		m.clear()
	case m.Shell.is(seen.shell) && m.Shell.comparableTo(seen.shell) && !m.Others.Cleared:
		m.begin(w)
	default:
		adjust := ""
		if m.Others.Cleared && !m.Others.RanLine && m.Shell.is(seen.shell) {
			adjust = fmt.Sprintf("__dk_s=%d;", m.Status) // our C-c was no command
		}
		m.greet(greeting, seen.shell, adjust)
	}
	if m.Phase == finding && (len(m.waiters) == 0 || m.waiters[0] != w) {
		m.enter(idle)
	}
}

// mayYetPrompt reports whether what is in the foreground could be a shell on its way to its prompt.
func (m *Machine) mayYetPrompt(seen sighting) bool {
	since, inFlight := time.Since(m.lastInput), m.Job != nil && m.Job.End == nil
	switch {
	case seen.Activity == proc.Reading:
		return !seen.quiet && since < hooks // it may have asked the terminal something, and not the user
	case inFlight && !m.Others.Touched:
		return false
	case !inFlight && !m.Others.RanLine && (m.Shell.PID != 0 || kindOf(seen.Leader) != ""):
		return true // nobody has given it a command, so this is its startup file or a hook
	case kindOf(seen.Program) != "" && seen.Program.PID != m.Shell.PID:
		return since < startup
	case m.lastEnd.After(m.lastInput):
		return time.Since(m.lastEnd) < hooks
	case kindOf(seen.Program) != "" || seen.Activity == proc.Working:
		return since < hooks
	}
	return since < passing
}

// continuing reports whether the shell seems to want the rest of somebody's command. The kernel cannot
// always tell; then the trigger goes unanswered, and checkAnswered clears the line.
func (m *Machine) continuing(shell known) bool {
	line := strings.TrimSpace(m.host.Screen().CursorLine())
	return line == ">" || strings.HasSuffix(line, ">") && m.Shell.waitsElsewhere(shell)
}

// clear empties the shell's line. Only C-c gets out of everything: a search, vi's command mode, an open quote.
func (m *Machine) clear() {
	m.Others.Touched, m.Others.Cleared, m.lastInput = true, true, time.Now()
	m.host.Type([]byte(interrupt))
	m.probeIn(firstProbe)
}

// greet asks a shell for $?, which adjust may change first, and teaches it the helpers if need be.
func (m *Machine) greet(next state, shell known, adjust string) {
	m.Met, m.Nonce = shell, newNonce()
	d, taught := dialects[shell.Kind], m.Shell.is(shell) && m.tries == 0
	typed, wiped, enter := m.clearing()+d.hello, `\r\033[K`, "\n"
	if shell.Editor {
		typed, wiped = m.wipeable(d.hello, false)
		enter = d.enter
	}
	line := d.reportLine(m.Nonce, wiped)
	switch {
	case taught:
	case shell.Editor:
		// The editor would turn echo on again before so long a line had arrived.
		line = d.pupilLine(m.Nonce, wiped)
	default:
		line = d.setup + line
	}
	m.Others = others{}
	m.enter(next)
	if shell.Editor {
		m.save()
	} else {
		m.mute()
	}
	m.host.Type([]byte(typed + enter + adjust + line + enter))
}

func (m *Machine) teach() {
	wiped := "" // the echo of the Enter that ends the lesson
	m.mute()
	if *m.Modes&unix.ECHO != 0 {
		wiped = `\033[A`
	}
	m.host.Type([]byte(dialects[m.Met.Kind].lessonLine(m.Nonce, wiped) + "\n"))
}

func (m *Machine) greeted() {
	m.restoreModes()
	m.Shell, m.drawn = m.Met, false
}

// wipeable returns what to type for a line, and the format that takes it off the screen again, with or
// without the prompt before it.
func (m *Machine) wipeable(line string, keepPrompt bool) (typed, format string) {
	_, col, _ := m.host.Screen().Cursor()
	_, cols := m.host.Screen().Size()
	to := 0
	if keepPrompt {
		to = col
	}
	line, format = wipe(line, col, cols, to)
	return m.clearing() + line, format
}

// clearing returns the keys that remove what a program left unread, if anything can have been.
func (m *Machine) clearing() string {
	if m.Others.Touched {
		return clearLine
	}
	return ""
}

// begin types a caller's command at the known shell's prompt.
func (m *Machine) begin(w *waiter) {
	m.Job, m.Last = m.newJob(w), nil
	m.Job.Nonce, m.Job.Since = newNonce(), proc.NewMark()
	if w.KillAfter > 0 {
		m.Job.KillAt = m.Job.Began.Add(w.KillAfter.Duration())
	}
	w.job = m.Job
	d, command, nonce := dialects[m.Shell.Kind], tidy(w.Command), m.Job.Nonce
	if !m.Shell.Editor {
		typed := m.clearing() + trigger + "\n" + readyLine(nonce, "") + "\n"
		m.pieces, m.Others = d.carry(command), others{}
		m.load([]byte(typed))
		return
	}

	// The editor has echo off, and leaves what follows its line to the shell's read.
	typed, wiped := m.wipeable(trigger, true)
	next := starting
	var line string
	if m.Shell.Kind == bash && plain(command) {
		line = plainLine(nonce, wiped, command)
	} else {
		m.pieces = d.carry(command)
		if len(m.pieces) == 1 {
			line = startLine(nonce, wiped, m.pieces[0])
		} else {
			next, line = opening, readyLine(nonce, wiped)
		}
	}
	m.Others = others{}
	m.enter(next)
	m.save()
	m.host.Type([]byte(typed + d.enter + line + d.enter))
}

// load types the pieces of the command unseen, after typed.
func (m *Machine) load(typed []byte) {
	m.enter(loading)
	lineEnd := "" // the echo of the Enter that starts the command
	m.mute()
	if *m.Modes&unix.ECHO == 0 {
		lineEnd = `\n`
	}
	for _, piece := range append(m.pieces, loadedLine(m.Job.Nonce, lineEnd)) {
		typed = append(append(typed, piece...), '\n')
	}
	m.host.Type(typed)
}

// mute turns echo off, and line mode on, without which a shell would read ahead of its read builtin.
func (m *Machine) mute() {
	m.Modes = new(m.host.Terminal().Lflag)
	m.save()
	m.host.SetLocalModes(*m.Modes&^unix.ECHO | unix.ICANON)
}

func (m *Machine) restoreModes() {
	if m.Modes != nil {
		m.host.SetLocalModes(*m.Modes)
		// Saved at once: the command may turn echo off itself, for a password.
		m.Modes = nil
		m.save()
	}
}

func (m *Machine) started() {
	m.From, m.Job.Out.From, m.Job.Out.To = m.Offset, m.Offset, m.Offset
	m.pieces, m.tries = nil, 0
	m.enter(running)
	m.launching = true
	if len(m.waiters) > 0 && m.waiters[0].job == m.Job {
		m.sent(m.waiters[0])
	}
}

// checkAnswered notices that the shell has read all that we typed and will never print the mark: the
// alias is gone, say, or the worker died in mid-sentence.
func (m *Machine) checkAnswered(seen sighting) {
	wasDeaf := m.deaf
	m.deaf = seen.Activity == proc.Reading && seen.calm
	if !m.deaf || !wasDeaf {
		return
	}
	m.restoreModes()
	m.clear()
	m.tries++
	if m.tries < maxTries && m.Phase == asking {
		m.enter(running)
		return
	}
	if m.Phase != greeting {
		m.Job = nil
	}
	m.enter(idle)
	m.save()
	if m.tries >= maxTries {
		m.tries = 0
		m.failAll(messages.Busy.Errorf("cannot run: %s does not answer at its prompt; look at terminal.screen", m.foregroundName()))
	}
}

// adopt follows a program that someone else started, so that input can be sent to it.
func (m *Machine) adopt(w *waiter) {
	previous := m.Job
	m.Job = m.newJob(w)
	m.enter(running)
	if !m.send(w) {
		m.Job = previous
		m.enter(idle)
		return
	}
	m.Last = nil
	m.save()
}

// follow takes a look at the command in flight.
func (m *Machine) follow(seen sighting) {
	if seen.atPrompt && !m.Shell.waitsElsewhere(seen.shell) {
		if len(m.waiters) == 0 && !m.Job.Killed && (m.Others.HalfLine || m.Others.RanLine) {
			// A person is at work, and what runs from now on is not the command.
			m.Job.KillAt = time.Time{}
			m.save()
		} else if m.Others.HalfLine && !m.Others.Cleared && (m.lastKey == '\n' || m.lastKey == '\r') {
			m.clear() // the greeting would finish somebody's continued line
		} else if seen.calm {
			m.Job.Sealed = true
			m.greet(asking, seen.shell, m.statusWithoutMark(seen.shell))
		}
		return
	}
	m.launching = m.launching && !seen.settled()
	m.asked = seen.Activity == proc.Reading || seen.Activity == proc.Hidden && seen.secret
	if m.Job.Killed && time.Now().After(m.Job.KillAt) {
		m.stop()
		return
	}
	for _, w := range slices.Clone(m.waiters) {
		switch {
		case w.unsent && w.Command != "":
			if !m.Job.Killed && !m.mayYetPrompt(seen) {
				m.refuseBusy(w)
			}
		case w.unsent:
			if !m.canTakeInput(seen, w) {
				return
			}
			m.send(w)
			seen.quiet = false
		}
	}
	if seen.quiet && m.asked && !m.Job.Killed {
		m.reportInput(seen.secret)
	}
}

// statusWithoutMark returns the shell code that settles $? when a prompt has come with no end mark.
func (m *Machine) statusWithoutMark(shell known) string {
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
func (m *Machine) canTakeInput(seen sighting, w *waiter) bool {
	if w.Data != "" && seen.Activity != proc.Reading && m.Job.Interrupted && time.Since(m.lastInput) < passing {
		return false // the shell may be on its way back
	}
	return !m.Launching()
}

func (m *Machine) stop() {
	m.Job.Killed, m.Others.Touched = true, true
	m.enter(stopping)
	m.save()
	m.host.Stop(m.Shell.PID, m.Job.Since)
}

func (m *Machine) measured() {
	m.Job.Out.dropPrompt(m.prompt)
	m.prompt, m.tries = nil, 0
	m.finish()
	m.save() // a replay could not find this ending again
}

func (m *Machine) endingOf(mark mark) *ending {
	if mark.cwd == "" {
		mark.cwd = proc.Cwd(m.Shell.PID)
	}
	return &ending{Status: mark.status, Cwd: mark.cwd, At: time.Now()}
}

func (m *Machine) finish() {
	m.Status, m.lastEnd = m.Job.End.Status, time.Now()
	for _, w := range m.waiters {
		w.late = w.unsent && w.Command == ""
	}
	m.enter(idle)
}

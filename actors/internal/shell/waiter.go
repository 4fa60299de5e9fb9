package shell

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/keys"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// A waiter is a terminal.run that has no reply yet.
type waiter struct {
	*messages.TerminalRun
	call    *messages.Call
	unsent  bool // it has a command that has not started, input that is not typed, or a question to open
	late    bool // the command ended before its input could be typed
	gone    bool
	job     *job // the job that runs its command
	matcher *text.Matcher
	// challenge is set from the time that one is typed for this caller until a shell answers it.
	challenge *challenge
	// backlog is output that the matcher has yet to search, because it was printed before the caller came.
	backlog     []byte
	patternSize int // of its pattern and its grep
}

func newWaiter(call *messages.Call) *waiter {
	r := call.Request.(*messages.TerminalRun)
	return &waiter{
		TerminalRun: r, call: call, patternSize: r.Pattern.Size() + r.Grep.Size(),
		unsent: r.Types() || r.AskUser != "",
	}
}

func (w *waiter) onlyKeys() bool {
	return w.unsent && w.Command == "" && w.Data == "" && w.AskUser == ""
}

func (w *waiter) present() bool { return !w.gone && !w.call.Peer.Gone() }

func (w *waiter) onInput() bool {
	if w.OnInput != nil {
		return *w.OnInput
	}
	return w.Pattern == ""
}

// deadline is when the caller is answered in any case. However short its timeout, there is time to type.
func (w *waiter) deadline() time.Time {
	timeout := w.Timeout.Duration()
	if w.unsent {
		timeout = max(timeout, 2*hookTimeout)
	}
	if len(w.backlog) > 0 {
		timeout += text.SearchGrace
	}
	return w.call.Began.Add(timeout)
}

// admit checks a new caller, and applies its settings to the command in flight.
func (m *Machine) admit(w *waiter) error {
	if w.Command != "" || m.Phase == ended {
		return nil
	}
	inFlight := m.inFlight()
	if w.KillAfter > 0 && (inFlight && m.Job.Nonce == "" || !inFlight && w.unsent && m.Shell.PID == 0) {
		return messages.InvalidParams.Errorf("parameter \"kill_after\" needs a command that terminal.run started; " +
			"use terminal.kill or process.stop for this program")
	}
	if !inFlight {
		return nil
	}
	if w.KillAfter > 0 && !m.Job.Killed {
		m.Job.KillAt = w.call.Began.Add(w.KillAfter.Duration())
		m.save()
	}
	if len(m.waiters) == 0 {
		m.Job.Out.limit(w.Budget)
	}
	if !w.unsent && w.Pattern != "" {
		w.matcher = m.newMatcher(w)
		if m.collecting() {
			w.backlog = m.host.Kept(m.Job.Out.From, m.Offset+int64(len(m.partial)))
		}
	}
	return nil
}

func (m *Machine) newJob(w *waiter) *job {
	out := newTranscript(m.host.Screen(), m.Offset, w.Budget)
	if m.host.Screen().AltScreen() && w.Command == "" {
		out.add([]byte("\x1b[?1049h"), m.Offset) // The program switched screens before this transcript began.
	}
	return &job{Began: time.Now(), Out: out}
}

func (m *Machine) newMatcher(w *waiter) *text.Matcher {
	matcher := text.NewMatcher(w.Pattern.Regexp())
	_, cols := m.host.Screen().Size()
	matcher.SetCols(cols)
	return matcher
}

// send types a caller's data and keys, or fails the call.
func (m *Machine) send(w *waiter) bool {
	t, s := m.observer.Terminal(), m.host.Screen()
	typed, err := m.host.Send(w.TerminalRun)
	if err != nil {
		m.fail(w, err)
		return false
	}
	m.sent(w)
	m.midAnswer = false // It was no person who typed.
	if w.matcher != nil {
		w.matcher.SkipEcho(typed, text.TTY{
			Echo: t.Lflag&unix.ECHO != 0, LineMode: t.Lflag&unix.ICANON != 0,
			Paste: s.Modes().BracketedPaste, AltScreen: s.AltScreen(),
		})
	}
	return true
}

// sent starts a caller's wait for what comes of its command or input.
func (m *Machine) sent(w *waiter) {
	w.call.TookEffect(nil)
	w.unsent = false
	if w.Pattern != "" {
		w.matcher = m.newMatcher(w)
	}
}

// match gives new output to the callers that wait for a pattern.
func (m *Machine) match(p []byte) {
	for i := 0; i < len(m.waiters); i++ {
		if w := m.waiters[i]; w.matcher != nil {
			if match, ok := w.search(p); ok {
				m.reportProgress(w, messages.TerminalRan{Reason: messages.ReasonPattern, Match: match})
				i--
			}
		}
	}
}

// search gives the matcher new output. While there is a backlog, it searches as many bytes as are new and one piece
// more, so that it catches up without holding up the terminal.
func (w *waiter) search(p []byte) (match string, ok bool) {
	if len(w.backlog) == 0 {
		return w.matcher.Feed(p)
	}
	all := append(w.backlog, p...)
	n := len(p) + text.PieceSize(w.patternSize)
	if n >= len(all) {
		w.backlog = nil
		return w.matcher.Feed(all)
	}
	w.backlog = all[n:]
	return w.matcher.FeedPart(all[:n])
}

// expire answers the callers whose time is up, and drops those whose client is gone once their input is typed.
func (m *Machine) expire() {
	now := time.Now()
	for i := len(m.waiters) - 1; i >= 0; i-- {
		switch w := m.waiters[i]; {
		case w.gone && !w.unsent:
			m.removeWaiter(w)
			w.call.Cancel()
		case now.Before(w.deadline()), m.Phase == ended:
		case m.Job != nil && m.Phase != idle && (w.job == m.Job || !w.unsent):
			m.reportTimeout(w)
		case w.unsent:
			m.refuseBusy(w)
		case m.Phase != idle:
			m.reportEnd(w)
		}
	}
}

// reportInput answers the callers who wait for a prompt. One who has been told of this prompt already waits for a
// change first, or a caller that only repeats its call would spin.
func (m *Machine) reportInput(q inputFlags) {
	if m.awaitsPerson() {
		return
	}
	repeated := m.Job.Asked != nil
	for _, w := range slices.Clone(m.waiters) {
		if !w.unsent && w.onInput() && (!repeated || time.Since(w.call.Began) >= repeatAfter) {
			m.reportPrompt(w, q)
		}
	}
}

func (m *Machine) reportPrompt(w *waiter, q inputFlags) {
	if w.present() {
		m.Job.Asked = &q
	}
	m.setInput(q.Secret)
	m.reportProgress(w, messages.TerminalRan{
		Reason: messages.ReasonInput, Prompt: new(m.host.Screen().CursorLine()), Secret: &q.Secret, Guessed: q.Guessed,
	})
}

func (m *Machine) reportTimeout(w *waiter) {
	if q := m.Job.Asked; q != nil && w.onInput() && m.Phase == running && !m.movedOn && !m.Job.Killed {
		m.reportPrompt(w, *q)
		return
	}
	if q := m.Question; q != nil {
		m.reportProgress(w, messages.TerminalRan{Reason: messages.ReasonTimeout, QuestionID: q.Row.QuestionID})
		return
	}
	listening := m.Phase == running && m.listening && !m.Shell.Far // A relay listens whatever runs behind it.
	m.reportProgress(w, messages.TerminalRan{Reason: messages.ReasonTimeout, Listening: listening})
}

// reportProgress answers a caller while the command runs on.
func (m *Machine) reportProgress(w *waiter, reply messages.TerminalRan) {
	if !w.present() {
		m.removeWaiter(w)
		w.call.Cancel()
		return
	}
	reply.KillFailed = m.Job.KillFailed
	m.takeOutput(m.Job, &reply, w, false)
	m.reply(w, reply)
	m.save()
}

// takeOutput puts what a job has printed since the last reply in the next, and in its first what came before it.
func (m *Machine) takeOutput(j *job, reply *messages.TerminalRan, w *waiter, final bool) {
	j.Out.take(reply, w.Budget, final)
	reply.BackgroundOutput, m.Background = m.Background, ""
	reply.RunID, reply.Usage = cmp.Or(j.RunID, m.host.TerminalRun()), j.Breach
	reply.Unrecorded = m.host.Unrecorded(reply.RunID)
}

// reportEnd answers a caller with how the last command ended.
func (m *Machine) reportEnd(w *waiter) {
	if j := m.Job; j != nil && j.End != nil {
		defer m.save() // The reply need not wait for the save.
		m.Job, m.Dropped = nil, m.Dropped && !j.LostShell
		m.Last = &messages.TerminalRan{
			Reason: messages.ReasonDone, ExitCode: &j.End.Status, Cwd: j.End.Cwd,
			DurationMs: new(messages.MillisOf(j.End.At.Sub(j.Began))),
		}
		if j.Killed {
			m.Last.Reason = messages.ReasonKilled
		}
		m.takeOutput(j, m.Last, w, true)
	}
	if m.Last == nil {
		m.fail(w, messages.InvalidParams.Errorf(
			"no command has run on this terminal, so there is nothing to wait for; give command, data or keys"))
		return
	}
	m.reply(w, *m.Last)
}

// reportExit answers a caller on a terminal that has ended.
func (m *Machine) reportExit(w *waiter) {
	if w.unsent && (w.job == nil || w.job != m.Job) && !w.onlyKeys() || w.onlyKeys() && m.Job == nil {
		m.fail(w, messages.Exited.Errorf("cannot run: the terminal has ended, with exit code %d", m.exitCode))
		return
	}
	if j := m.Job; j != nil && j.End == nil {
		defer m.save()
		m.Job = nil
		m.Last = &messages.TerminalRan{Reason: messages.ReasonExit, ExitCode: new(m.exitCode)}
		m.takeOutput(j, m.Last, w, true)
	}
	m.reportEnd(w)
}

// isLate reports whether input that finds the shell at its prompt was meant for a command that has ended.
func (m *Machine) isLate(w *waiter) bool {
	return w.Data != "" || w.AskUser != "" || m.Job != nil || m.Last != nil && keys.IsInterrupt(w.Keys)
}

func (m *Machine) refuseLate(w *waiter) {
	if w.AskUser != "" {
		m.fail(w, messages.Exited.Errorf("nobody was asked: the shell is at its prompt, so no program waits for an "+
			"answer; give no input to get the last result"))
		return
	}
	if w.Data == "" {
		m.reportEnd(w)
		return
	}
	m.fail(w, messages.Exited.Errorf("data was not sent: the shell is at its prompt, "+
		"where it would run as a command; use command for that, or give no input to get the last result"))
}

func (m *Machine) refuseBusy(w *waiter) {
	fg := m.lastSeen
	name := cmp.Or(fg.Program.Name, m.foregroundName())
	if w.AskUser != "" {
		m.fail(w, messages.Busy.Errorf("nobody was asked: %s is not waiting for input; "+
			"wait until a run returns input, and then ask", name))
		return
	}
	why, flag := "and commands are typed only at a shell's prompt", ""
	if kindNamed(programName(name)) != "" || kindOf(fg.Program) != "" {
		why = "running a builtin or a script, and is not at its prompt"
	}
	if (fg.Relay || fg.Besides.Peer || fg.Activity == proc.Hidden) && !w.AssumeShell && m.whyNoChallenge() == "" {
		flag = ". If the prompt that shows is a shell's, as behind ssh or sudo, repeat the call with assume_shell"
	}
	m.fail(w, messages.Busy.Errorf("cannot run: %s is in the foreground, %s; "+
		"answer it with data or keys, or wait for it%s", name, why, flag))
}

func (m *Machine) foregroundName() string {
	leader := m.observer.Name(m.observer.Terminal().Group) // It is empty if a pipeline has outlived its leader.
	return cmp.Or(leader, m.lastSeen.Program.Name, "a program")
}

func (m *Machine) reply(w *waiter, reply messages.TerminalRan) {
	if s := m.host.Screen(); s.AltScreen() || m.drawsInPlace(reply.Reason) {
		row, col, visible := s.Cursor()
		reply.AltScreen, reply.Lines = s.AltScreen(), s.Lines()
		reply.Cursor = &messages.Cursor{Row: row, Col: col, Visible: visible}
	}
	m.publish()
	m.removeWaiter(w)
	w.call.Reply(&reply)
}

// drawsInPlace reports whether a reply needs the screen because its text cannot show what the program has drawn.
func (m *Machine) drawsInPlace(reason messages.Reason) bool {
	if reason != messages.ReasonInput && reason != messages.ReasonTimeout {
		return false
	}
	// A question with no cursor is a menu, even before it is first redrawn.
	_, _, visible := m.host.Screen().Cursor()
	return m.Job.Out.drewInPlace() || reason == messages.ReasonInput && !visible
}

func (m *Machine) fail(w *waiter, err error) {
	m.removeWaiter(w)
	w.call.Fail(err)
}

func (m *Machine) failAll(err error) {
	for len(m.waiters) > 0 {
		m.fail(m.waiters[0], err)
	}
}

func (m *Machine) removeWaiter(w *waiter) {
	m.waiters = slices.DeleteFunc(m.waiters, func(other *waiter) bool { return other == w })
}

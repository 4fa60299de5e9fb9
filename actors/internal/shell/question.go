package shell

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// A question is a prompt that a caller has passed on to a person. It is open only while a job is running, and is part
// of the record. The answer never is.
type question struct {
	Row  messages.QuestionRow `json:"Row"`
	Site promptIdentity       `json:"Site"`

	asker        messages.Peer  // nil after a crash
	answer       *messages.Call // a question.answer that waits for a probe
	missingSince time.Time      // since when probes have not found the program at this prompt
}

// A promptIdentity is what must stay the same for an answer to reach the prompt that the person saw.
type promptIdentity struct {
	PID     int    `json:"PID"`
	Started uint64 `json:"Started"`
	Stack   uint64 `json:"Stack"`
	Echo    bool   `json:"Echo"`
	Prompt  string `json:"Prompt"`
	// Above is the row before the prompt, which tells one round of a loop from the next. It is as wide as Cols.
	Above string `json:"Above"`
	Cols  int    `json:"Cols"`
}

// How a question can close.
const (
	closedAnswered = "answered"
	closedTyped    = "typed"
	closedDeclined = "declined"
	closedReplaced = "replaced"
	closedGone     = "gone"
)

// patienceForPrompt is how long a program has to show that it waits for input, once a caller has asked about it.
const patienceForPrompt = 2 * time.Second

// promptGoneAfter is how long a program may be away from its prompt before the question about that closes.
const promptGoneAfter = time.Second

func (m *Machine) identityOf(p proc.Program) promptIdentity {
	s, t := m.host.Screen(), m.observer.Terminal()
	here := promptIdentity{
		PID: p.PID, Started: p.Started, Stack: p.Stack, Prompt: messages.Clip(s.CursorLine(), maxShownCommand),
	}
	// In raw mode the echo is up to the program, so only a prompt for a secret is taken to have none.
	here.Echo = t.Lflag&unix.ECHO != 0 || !m.AtSecret(t)
	if row, _, _ := s.Cursor(); row > 0 {
		here.Above = s.Lines()[row-1]
	}
	_, here.Cols = s.Size()
	return here
}

// is reports whether both are the same prompt. A resize may have wrapped the row above it anew.
func (s promptIdentity) is(other promptIdentity) bool {
	if s.Cols != other.Cols {
		s.Above, s.Cols = other.Above, other.Cols
	}
	return s == other
}

// takesAnswer reports whether what is typed now would be read at once, and not as a shell's command.
func (m *Machine) takesAnswer(result probeResult) bool {
	return !m.atShellPrompt(result) && (result.Activity == proc.Reading || result.verdict.asks)
}

func (m *Machine) atShellPrompt(result probeResult) bool {
	return result.atPrompt && !m.Shell.waitsElsewhere(result.shell)
}

// tryToAsk opens a caller's question once the program waits. A caller may also ask about a program that only reads its
// terminal, with no prompt that can be recognized.
func (m *Machine) tryToAsk(w *waiter, result probeResult) {
	switch {
	case result.asking, m.takesAnswer(result) && result.quiet && result.silence >= doubtPeriod:
		m.ask(w, result.Program)
	case time.Since(w.call.Began) > patienceForPrompt:
		m.refuseBusy(w)
	}
}

func (m *Machine) ask(w *waiter, p proc.Program) {
	here := m.identityOf(p)
	m.sent(w)
	if q := m.Question; q != nil && q.Row.Message == w.AskUser && q.Site.is(here) {
		q.asker = w.call.Peer // A caller that repeats itself must not take the form away from a person.
		return
	}
	m.closeQuestion(closedReplaced)
	// The program is named by its file, because it can choose its own first argument.
	program := messages.CommandLine(cmp.Or(p.Exe, p.Name), p.Args[min(1, len(p.Args)):])
	m.Question = &question{Site: here, asker: w.call.Peer, Row: messages.QuestionRow{
		QuestionID: host.NewID(messages.QuestionPrefix), Message: w.AskUser, Prompt: here.Prompt,
		Secret: m.AtSecret(m.observer.Terminal()), Echo: here.Echo, Program: program,
		Cwd: cmp.Or(m.observer.Cwd(p.PID), m.observer.Cwd(m.Shell.PID)), AskedAt: messages.Timestamp(time.Now()),
		Origin: messages.Origin{Client: w.call.Origin.Client},
	}}
	m.Job.Asked, m.Job.Declined = nil, nil
	m.save()
	m.host.PublishQuestion(m.Question.Row, "")
}

func (m *Machine) closeQuestion(outcome string) {
	q := m.Question
	if q == nil {
		return
	}
	m.Question = nil
	m.save()
	m.host.PublishQuestion(q.Row, outcome)
	if q.answer != nil {
		q.answer.Fail(q.answer.Request.(*messages.QuestionAnswer).NotOpen())
	}
}

// checkQuestion types the answer if the program is still at the prompt, and closes the question if it has left.
func (m *Machine) checkQuestion(result probeResult) {
	q := m.Question
	waits := m.takesAnswer(result)
	switch {
	case waits && q.Site.is(m.identityOf(result.Program)):
		q.missingSince = time.Time{}
		if q.answer != nil && result.caughtUp {
			m.typeAnswer(q)
		}
	case waits && result.quiet, m.atShellPrompt(result),
		!q.missingSince.IsZero() && time.Since(q.missingSince) >= promptGoneAfter:
		m.closeQuestion(closedGone)
	default: // It may only be redrawing its prompt.
		q.missingSince = cmp.Or(q.missingSince, time.Now())
		m.watchAt = time.Now().Add(maxProbeInterval)
	}
}

func (m *Machine) typeAnswer(q *question) {
	call := q.answer
	q.answer = nil
	typed, err := m.host.TypeAnswer(call.Request.(*messages.QuestionAnswer).Line())
	if len(typed) > 0 {
		m.closeQuestion(closedAnswered)
		m.Input(typed)
	}
	call.Finish(messages.Done{}, err)
}

// Answer takes a question.answer. Its owner holds all other input back until the call has its reply.
func (m *Machine) Answer(call *messages.Call) {
	r, q := call.Request.(*messages.QuestionAnswer), m.Question
	switch {
	case q == nil || q.Row.QuestionID != r.QuestionID:
		call.Fail(r.NotOpen())
	case call.Peer == q.asker:
		call.Fail(messages.Forbidden.Errorf("cannot answer %s: this connection asked it", r.QuestionID))
	case q.Row.Echo && !r.AllowEcho:
		call.Fail(messages.InvalidParams.Errorf("nothing was typed: the terminal would show this answer, so the " +
			`agent and the history would have it; give "allow_echo" if it is no secret`))
	default:
		q.answer = call
		m.probeIn(0)
		m.advance()
	}
}

// Decline takes a question.decline.
func (m *Machine) Decline(r *messages.QuestionDecline) error {
	if m.Question == nil || m.Question.Row.QuestionID != r.QuestionID {
		return r.NotOpen()
	}
	m.Job.Declined = r.Denied("the person declined to answer, and the program is still at its prompt")
	m.closeQuestion(closedDeclined)
	m.advance()
	return nil
}

// reportDeclined tells the caller who waits, or else the next one, that the question was declined.
func (m *Machine) reportDeclined() {
	if i := slices.IndexFunc(m.waiters, func(w *waiter) bool { return !w.unsent && w.present() }); i >= 0 {
		refusal := m.Job.Declined
		m.Job.Declined = nil
		m.save()
		m.fail(m.waiters[i], refusal)
	}
}

// awaitsPerson reports whether the prompt is a person's to answer, so that no caller should be told of it. One who has
// begun to type at the terminal is given time to finish the line.
func (m *Machine) awaitsPerson() bool {
	return m.Question != nil || m.midAnswer && time.Since(m.lastInput) < repeatAfter
}

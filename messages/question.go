package messages

import (
	"cmp"
	"strings"
	"time"
	"unicode"
)

// QuestionPrefix begins every question's id. The rest is a lower-case ULID.
const QuestionPrefix = "qst_"

const (
	// maxMessage bounds the sentences that a person and an agent send each other.
	maxMessage = 4 << 10
	// maxAnswer leaves room for the Enter key in the longest line that a terminal takes.
	maxAnswer = 4000
)

// QuestionList is question.list.
type QuestionList struct {
	returns[Questions]
	Narrowed
}

// Questions is the reply to question.list.
type Questions struct {
	Pending []QuestionRow `json:"pending" doc:"one row an open question, oldest first"`
}

// QuestionRow describes a prompt that an agent has asked a person to answer.
type QuestionRow struct {
	QuestionID string    `json:"question_id"`
	ID         string    `json:"id" doc:"the terminal"`
	Name       string    `json:"name,omitempty" doc:"the terminal's name"`
	Message    string    `json:"message" doc:"what the agent says, which need not be true"`
	Prompt     string    `json:"prompt" doc:"the cursor's line"`
	Secret     bool      `json:"secret" doc:"it is a password prompt"`
	Echo       bool      `json:"echo" doc:"the terminal would show the answer, so the agent would see it"`
	Cwd        string    `json:"cwd" doc:"the program's working directory"`
	Program    string    `json:"program" doc:"what the kernel says will read the answer: its file and its first arguments"`
	AskedAt    time.Time `json:"asked_at"`
	Origin
}

// Question names the subject of a request.
type Question struct {
	QuestionID string `json:"question_id" required:"true" doc:"the question"`
}

// NotOpen returns the error for a request about a question that is not open.
func (q *Question) NotOpen() error {
	if ulid, ok := strings.CutPrefix(q.QuestionID, QuestionPrefix); !ok || !RunID(RunPrefix+ulid).Valid() {
		return NotFound.Errorf("no question has the id %.64q; question.list shows the open ones", q.QuestionID)
	}
	return Exited.Errorf("nothing was typed: %s is no longer open, because it has been answered or declined, "+
		"or its program has moved on", q.QuestionID)
}

// QuestionAnswer is question.answer.
type QuestionAnswer struct {
	returns[Done]
	Question
	Data      *string `json:"data,omitempty" doc:"the answer: one line, which must be given and may be empty"`
	AllowEcho bool    `json:"allow_echo,omitempty" doc:"type it even though the terminal will show it"`
}

// Line returns the answer without the line end that it may have come with.
func (r *QuestionAnswer) Line() string { return strings.TrimRight(*cmp.Or(r.Data, new("")), "\r\n") }

func (r *QuestionAnswer) check(given) error {
	switch {
	case r.Data == nil:
		return invalid("data", "is required; an empty one presses only Enter")
	case len(r.Line()) > maxAnswer:
		return invalid("data", "must be at most %d bytes long", maxAnswer)
	case strings.ContainsFunc(r.Line(), func(r rune) bool { return r != '\t' && unicode.IsControl(r) }):
		return invalid("data", "must be one line with no control character, or the rest could reach another program")
	}
	return nil
}

// Refusal is what question.decline and confirmation.deny share.
type Refusal struct {
	Reason string `json:"reason,omitempty" doc:"why not, for the agent that asked"`
}

func (r *Refusal) check(given) error { return checkMessage("reason", r.Reason) }

// Denied returns the error that the agent gets: what has happened, and then the reason if there is one.
func (r *Refusal) Denied(what string) *Error {
	if reason := strings.TrimSpace(r.Reason); reason != "" {
		return Denied.Errorf("%s: %s", what, reason)
	}
	return Denied.Errorf("%s", what)
}

// QuestionDecline is question.decline.
type QuestionDecline struct {
	returns[Done]
	Question
	Refusal
}

func checkMessage(param, text string) error {
	if len(text) > maxMessage {
		return invalid(param, "must be at most %d bytes long", maxMessage)
	}
	return nil
}

package messages

import (
	"slices"
	"strings"
	"time"
)

// The names of events.
const (
	ProcessStarted        = "process.started"
	ProcessExited         = "process.exited"
	TerminalCreated       = "terminal.created"
	TerminalChanged       = "terminal.changed"
	TerminalExited        = "terminal.exited"
	ServiceChanged        = "service.changed"
	ConfirmationRequested = "confirmation.requested"
	ConfirmationResolved  = "confirmation.resolved"
	QuestionAsked         = "question.asked"
	QuestionClosed        = "question.closed"

	// EventDropped needs no subscription: it stands in for events that a slow subscriber missed.
	EventDropped = "event.dropped"
	// DebugMessage comes only after debug.trace.
	DebugMessage = "debug.message"
)

var eventNames = []string{
	ProcessStarted, ProcessExited, TerminalCreated, TerminalChanged, TerminalExited,
	ServiceChanged, ConfirmationRequested, ConfirmationResolved, QuestionAsked, QuestionClosed,
}

// Event is a line that the daemon sends unasked.
type Event struct {
	Event          string       `json:"event"`
	Time           time.Time    `json:"time"`
	Pid            int          `json:"pid,omitempty"`
	ID             string       `json:"id,omitempty" doc:"the terminal"`
	Name           string       `json:"name,omitempty" doc:"the service, or the terminal's name"`
	ConfirmationID string       `json:"confirmation_id,omitempty"`
	QuestionID     string       `json:"question_id,omitempty"`
	Message        string       `json:"message,omitempty" doc:"of a question: what the agent says"`
	Taken          bool         `json:"taken,omitempty" doc:"a person has taken the terminal over"`
	State          ServiceState `json:"state,omitempty" doc:"the new state of the service, or of the terminal"`
	Prompt         *string      `json:"prompt,omitempty" doc:"with the state input, or of a question: the cursor's line"`
	Secret         *bool        `json:"secret,omitempty" doc:"with the state input, or of a question: it is a password prompt"`
	LastRun        *LastRun     `json:"last_run,omitempty" doc:"the terminal's latest terminal.run command"`
	ExitCode       *int         `json:"exit_code,omitempty"`
	Signal         Signal       `json:"signal,omitempty"`
	Action         string       `json:"action,omitempty" doc:"the request that was held"`
	Outcome        string       `json:"outcome,omitempty" doc:"of a confirmation: confirmed, denied, expired or cancelled; of a question: answered, typed, declined, replaced or gone"`
	Count          int          `json:"count,omitempty" doc:"how many events were dropped"`
	Trace          *Trace       `json:"trace,omitempty"`
	Origin
	// Usage is set only if a limit was hit.
	Usage
}

// MatchEvents returns the events that an exact name, prefix.* or * stands for.
func MatchEvents(filter string) []string {
	prefix, wild := strings.CutSuffix(filter, "*")
	wild = wild && (prefix == "" || strings.HasSuffix(prefix, "."))
	return slices.DeleteFunc(slices.Clone(eventNames), func(name string) bool {
		return name != filter && (!wild || !strings.HasPrefix(name, prefix))
	})
}

// Topics is what event.subscribe and event.unsubscribe share.
type Topics struct {
	Events []string `json:"events" required:"true" doc:"exact names, prefix.* or *"`
}

// maxTopics is far more filters than there are events.
const maxTopics = 1000

func (t *Topics) check(given) error {
	if len(t.Events) > maxTopics {
		return invalid("events", "has %d entries, and the limit is %d", len(t.Events), maxTopics)
	}
	for _, filter := range t.Events {
		if filter != EventDropped && len(MatchEvents(filter)) == 0 {
			return invalid("events", "has %.64q, which matches none of %s", filter, strings.Join(eventNames, ", "))
		}
	}
	return nil
}

// EventSubscribe is event.subscribe.
type EventSubscribe struct {
	returns[Subscription]
	Topics
}

// EventUnsubscribe is event.unsubscribe.
type EventUnsubscribe struct {
	returns[Subscription]
	Topics
}

// Subscription is the reply to event.subscribe and event.unsubscribe.
type Subscription struct {
	Events []string `json:"events" doc:"the events that this connection now receives"`
}

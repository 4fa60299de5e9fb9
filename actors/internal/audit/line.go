package audit

import (
	"cmp"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// line is the audit log's format. Fields may be added, and none may change.
type line struct {
	Time    time.Time `json:"time"`
	PeerPid int       `json:"peer_pid"`
	PeerUID int       `json:"peer_uid"`
	Action  string    `json:"action"`
	Target  string    `json:"target"`
	Name    string    `json:"name,omitempty"`
	Command string    `json:"command,omitempty"`
	Bytes   *int      `json:"bytes,omitempty"`
	Keys    int       `json:"key_count,omitempty"`
	Signal  string    `json:"signal,omitempty"`
	HeldAs  *string   `json:"confirmation_id,omitempty"`
	Outcome string    `json:"outcome"` // "ok", or an error's code
	messages.Origin
}

// These bound the parts of a line that a client chooses, so that no line is too long for the file.
const maxTarget, maxCommand = 256, 1 << 20

func describe(call *messages.Call, answer messages.Answer) line {
	effect := messages.EffectOf(call.Request)
	l := line{
		Action: call.Action.Name,
		Name:   effect.Name, Signal: string(effect.Signal),
		Target: messages.Clip(cmp.Or(messages.TargetOf(answer.Result), effect.Target), maxTarget),
		HeldAs: call.HeldAs.Load(), Outcome: "ok", Origin: call.About(),
	}
	l.PeerPid, l.PeerUID = call.Peer.Credentials()
	if p := effect.Program; p != nil {
		l.Command = p.Line()
	}
	// An answer is usually a password, so even its length stays out.
	if _, isAnswer := call.Request.(*messages.QuestionAnswer); effect.Input != nil && !isAnswer {
		input := effect.Input
		l.Keys = len(input.Keys)
		// A command that was refused at a password prompt is most likely the password.
		if input.Command == "" || call.Secret.Load() && answer.Failure != nil {
			l.Bytes = new(len(input.Command) + len(input.Data))
		} else {
			l.Command = input.Command
		}
	}
	switch reply := answer.Result.(type) {
	case *messages.Written:
		l.Bytes = &reply.Written
	case *messages.ServiceRow:
		if call.Action.Is(messages.Starts) { // A restart's request does not name the program.
			l.Command = cmp.Or(l.Command, reply.Command)
		}
	}
	if failure := answer.Failure; failure != nil {
		l.Outcome, l.Bytes = string(failure.Code), cmp.Or(failure.Written, l.Bytes)
	}
	l.Command = messages.Clip(l.Command, maxCommand)
	return l
}

package actors

import (
	"cmp"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/deskbrid/deskbrid/messages"
)

// Recorder writes requests and their outcomes to the audit log and the verbose log. It is safe anywhere.
type Recorder struct {
	Audit   io.Writer // nil if it is off
	Log     zerolog.Logger
	failure atomic.Pointer[string]

	mu   sync.Mutex
	torn bool // a full disk has left half a line
}

// auditLine is the audit log's format. Fields may be added, and none may change.
type auditLine struct {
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
}

// Bounds on what a client chooses of a line, so that no line is too long for the file.
const maxTarget, maxCommand = 256, 1 << 20

// Watch has a call recorded before its client hears. One that goes on to wait is audited as soon as it has
// taken effect, since the worker or the client may not last until the reply.
func (r *Recorder) Watch(call *messages.Call) {
	if r.Log.GetLevel() <= zerolog.DebugLevel {
		began := call.Began
		call.Observe(func(answer messages.Answer) {
			line := describeCall(call, answer)
			r.Log.Debug().Str("action", line.Action).Str("target", line.Target).Int("peer_pid", line.PeerPid).
				Str("outcome", line.Outcome).Dur("ms", time.Since(began)).Msg("request")
		})
	}
	if r.Audit == nil || !call.Action.Is(messages.Audited) {
		return
	}
	var recorded atomic.Bool
	audit := func(answer messages.Answer) {
		// A stop that leaves survivors was not ok after all.
		if !recorded.Swap(true) || answer.Failure != nil && answer.Failure.Survivors != nil {
			r.write(describeCall(call, answer))
		}
	}
	call.OnEffect = func(result any) { audit(messages.Answer{Result: result}) }
	call.Observe(audit)
}

func (r *Recorder) write(line auditLine) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var text []byte
	if r.torn {
		text = append(text, '\n')
	}
	line.Time = messages.Timestamp(time.Now())
	text = messages.AppendLine(text, line)
	n, err := r.Audit.Write(text)
	if n > 0 {
		r.torn = text[n-1] != '\n'
	}
	if err != nil {
		r.Log.Error().Err(err).Msg("cannot write the audit log")
		r.failure.Store(new(err.Error()))
	}
}

// Failure returns the last error in writing the audit log, or "".
func (r *Recorder) Failure() string { return *cmp.Or(r.failure.Load(), new("")) }

func describeCall(call *messages.Call, answer messages.Answer) auditLine {
	line := auditLine{Action: call.Action.Name, Target: targetOf(call.Request), Signal: signalIn(call.Request), HeldAs: call.HeldAs.Load(), Outcome: "ok"}
	line.PeerPid, line.PeerUID = call.Peer.Credentials()
	if answer.Failure != nil {
		line.Outcome = string(answer.Failure.Code)
	}
	if command, environment, starts := programOf(call.Request); starts {
		line.Command = messages.CommandLine(command, environment.Args)
	}
	size := func(w messages.Write) *int {
		data, _ := w.Bytes() // the outcome tells of bad base64
		return new(len(data))
	}
	switch r := call.Request.(type) {
	case *messages.TerminalCreate:
		line.Name = r.Name
	case *messages.ProcessRun:
		if r.Data != nil {
			line.Bytes = new(len(*r.Data))
		}
	case *messages.ProcessWrite:
		line.Bytes = size(r.Write)
	case *messages.TerminalWrite:
		line.Bytes, line.Keys = size(r.Write), len(r.Keys)
	case *messages.TerminalRun:
		// What a password prompt was offered as a command is most likely the password.
		if line.Command, line.Keys = r.Command, len(r.Keys); r.Command == "" || call.Secret.Load() && answer.Failure != nil {
			line.Command, line.Bytes = "", new(len(r.Command)+len(r.Data))
		}
	}
	switch reply := answer.Result.(type) {
	case *messages.Started:
		line.Target = strconv.Itoa(reply.Pid)
	case *messages.Ran:
		line.Target = strconv.Itoa(reply.Pid)
	case *messages.Created:
		line.Target = reply.ID
	case *messages.Written:
		line.Bytes = &reply.Written
	case *messages.ServiceRow:
		if _, restart := call.Request.(*messages.ServiceRestart); restart {
			line.Command = reply.Command
		}
	}
	if answer.Failure != nil && answer.Failure.Written != nil {
		line.Bytes = answer.Failure.Written
	}
	line.Command = messages.Clip(line.Command, maxCommand)
	line.Target = messages.Clip(line.Target, maxTarget)
	return line
}

// signalIn returns the name of the signal that a request has chosen, or "".
func signalIn(request messages.Request) string {
	var signal messages.Signal
	switch r := request.(type) {
	case *messages.ProcessSignal:
		signal = r.Signal
	case *messages.ProcessStop:
		signal = r.Signal
	case *messages.TerminalKill:
		signal = r.Signal
	}
	if signal == "" {
		return ""
	}
	return string(messages.SignalOf(signal.Number()))
}

// targetOf returns the pid, id or name that a request is about, or "".
func targetOf(request messages.Request) string {
	switch r := request.(type) {
	case interface{ ProcessID() int }:
		return strconv.Itoa(r.ProcessID())
	case interface{ TerminalID() string }:
		return r.TerminalID()
	case interface{ ServiceName() string }:
		return r.ServiceName()
	case *messages.ConfirmationConfirm:
		return r.ConfirmationID
	case *messages.ConfirmationDeny:
		return r.ConfirmationID
	}
	return ""
}

// programOf returns what a request starts, if it starts something.
func programOf(request messages.Request) (command string, environment messages.Environment, starts bool) {
	switch r := request.(type) {
	case *messages.ProcessStart:
		return r.Command, r.Environment, true
	case *messages.ProcessRun:
		return r.Command, r.Environment, true
	case *messages.TerminalCreate:
		return cmp.Or(r.Command, messages.DefaultShell()), r.Environment, true
	case *messages.ServiceStart:
		return r.Command, r.Environment, true
	}
	return "", environment, false
}

func stdinOf(request messages.Request) string {
	if r, ok := request.(*messages.ProcessRun); ok && r.Data != nil {
		return *r.Data
	}
	return ""
}

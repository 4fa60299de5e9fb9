package actors

import (
	"cmp"
	"io"
	"strconv"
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
}

// auditLine is the audit log's format. Fields may be added, and none may change.
type auditLine struct {
	Time    time.Time `json:"time"`
	PeerPid int       `json:"peer_pid"`
	PeerUID int       `json:"peer_uid"`
	Action  string    `json:"action"`
	Target  string    `json:"target"`
	Command string    `json:"command,omitempty"`
	Bytes   *int      `json:"bytes,omitempty"`
	Keys    int       `json:"key_count,omitempty"`
	Signal  string    `json:"signal,omitempty"`
	Outcome string    `json:"outcome"` // "ok", or an error's code
}

// Watch has a call recorded when it is answered, before its client hears.
func (r *Recorder) Watch(call *messages.Call) {
	audited := r.Audit != nil && call.Action.Is(messages.Audited)
	if !audited && r.Log.GetLevel() > zerolog.DebugLevel {
		return
	}
	began := call.Began
	call.Observe(func(answer messages.Answer) {
		line := describeCall(call, answer)
		line.Time = messages.Timestamp(began)
		r.Log.Debug().Str("action", line.Action).Str("target", line.Target).Int("peer_pid", line.PeerPid).
			Str("outcome", line.Outcome).Dur("ms", time.Since(began)).Msg("request")
		if !audited {
			return
		}
		if _, err := r.Audit.Write(messages.AppendLine(nil, line)); err != nil {
			r.Log.Error().Err(err).Msg("cannot write the audit log")
			r.failure.Store(new(err.Error()))
		}
	})
}

// Failure returns the last error in writing the audit log, or "".
func (r *Recorder) Failure() string { return *cmp.Or(r.failure.Load(), new("")) }

func describeCall(call *messages.Call, answer messages.Answer) auditLine {
	line := auditLine{Action: call.Action.Name, Target: targetOf(call.Request), Outcome: "ok"}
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
	case *messages.ProcessSignal:
		line.Signal = string(messages.SignalOf(r.Signal.Number()))
	case *messages.ProcessWrite:
		line.Bytes = size(r.Write)
	case *messages.TerminalWrite:
		line.Bytes, line.Keys = size(r.Write), len(r.Keys)
	case *messages.TerminalRun:
		if line.Command, line.Keys = r.Command, len(r.Keys); r.Command == "" {
			line.Bytes = new(len(r.Data))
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
	}
	return line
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

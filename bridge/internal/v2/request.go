package v2

import (
	"cmp"
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/deskbrid/deskbrid/bridge/internal/wire"
	"github.com/deskbrid/deskbrid/messages"
)

// request is a line that becomes a native call.
type request struct {
	id     json.RawMessage
	seq    int
	params messages.Object // as they came
	action action
	native messages.Envelope
	began  time.Time
}

// translate renames the parameters, and leaves it to the native decoder to check them.
func (r *request) translate(name string) (err error) {
	var known bool
	r.action, known = actions[name]
	if !known {
		return unknownAction(name)
	}
	native := messages.Object{"type": quote(cmp.Or(r.action.native, name))}
	for _, param := range r.action.required {
		if raw := r.params[param]; raw == nil || string(raw) == "null" {
			return messages.InvalidParams.Errorf("parameter %q is required", param)
		}
	}
	for v2Name, nativeName := range r.action.names {
		native[nativeName] = r.params[v2Name]
	}
	expandHome(native)
	native["require_confirmation"] = r.params["require_confirmation"]
	if r.action.adapt != nil {
		if err := r.action.adapt(r, native); err != nil {
			return err
		}
	}
	r.native, err = messages.Decode(messages.AppendLine(nil, native))
	r.params = nil
	return err
}

func (*request) Ordered() bool { return true }

func (r *request) Start(x wire.Exchange) {
	peer, action := x.Peer(), messages.ActionOf(r.native.Request)
	if !action.Is(messages.Query) && action.Handler != messages.ByEvents {
		peer = detachedPeer{peer}
	}
	// A held request has had its reply by the time it is answered.
	var replied atomic.Bool
	call := messages.NewCall(r.native.Request, peer, func(answer messages.Answer) {
		if !replied.Swap(true) {
			x.Finish(wire.Reply{Line: r.reply(answer), Commit: answer.Commit})
		}
	})
	call.RequireConfirmation, r.began = r.native.RequireConfirmation, call.Began
	call.OnHold = func(id string) {
		if read, ok := call.Request.(*messages.TerminalRead); ok {
			read.Peek = true // otherwise the read would consume output that is never sent
		}
		if !replied.Swap(true) {
			l := r.response("action_requires_confirmation")
			l.ConfirmationID = id
			x.Finish(wire.Reply{Line: l.encode()})
		}
	}
	x.Submit(call)
}

func (r *request) reply(answer messages.Answer) []byte {
	// The Rust Deskbrid reports a process that it cannot find as exited.
	_, isWait := r.native.Request.(*messages.ProcessWait)
	if isWait && answer.Failure != nil && answer.Failure.Code == messages.NotFound {
		answer = messages.Answer{Result: &messages.Waited{Exited: true}}
	}
	if answer.Failure != nil {
		return r.failure(answer.Failure)
	}
	// Only replies that can grow heed the limit. At worst it is 0, and then they are empty.
	for limit := maxReply; ; limit /= 2 {
		if line := r.ok(r.data(answer.Result, limit)); len(line) <= maxReply || limit == 0 {
			return line
		}
	}
}

// detachedPeer is a peer that never appears to leave. A client that is told that its request is held has nothing
// more to wait for, so its leaving must not cancel the request.
type detachedPeer struct{ messages.Peer }

func (detachedPeer) Context() context.Context { return context.Background() }
func (detachedPeer) Gone() bool               { return false }

// Package v2 speaks deskbrid-v2, the protocol of the Rust Deskbrid. Each request becomes one native
// call, so nothing behind the bridge knows of it.
package v2

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/bridge/internal/wire"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// maxReply is the longest line that the Python client takes.
	maxReply = 64 << 10
	// maxID keeps room in a reply for more than the id that it echoes.
	maxID = 16 << 10
)

// Dialect is the deskbrid-v2 state of one connection. It implements wire.Dialect.
type Dialect struct {
	Version string
	seq     int
}

// line is any line that the server sends.
type line struct {
	Type           string          `json:"type"`
	ID             json.RawMessage `json:"id"`
	Seq            *int            `json:"seq,omitempty"`
	Status         string          `json:"status,omitempty"`
	ConfirmationID string          `json:"confirmation_id,omitempty"`
	Data           any             `json:"data,omitempty"`
	Error          *messages.Error `json:"error,omitempty"`
}

func (l line) encode() []byte { return messages.AppendLine(nil, l) }

func quote(s string) json.RawMessage { return messages.AppendLine(nil, s) }

// Greeting implements wire.Dialect.
func (d *Dialect) Greeting(peer messages.Peer) []byte {
	_, uid := peer.Credentials()
	return line{Type: "connected", ID: quote("server"), Seq: new(0), Data: struct {
		Version  string `json:"version"`
		Protocol string `json:"protocol"`
		UID      int    `json:"uid"`
		Session  string `json:"session"`
	}{d.Version, "deskbrid-v2", uid, "default"}}.encode()
}

// Event implements wire.Dialect.
func (*Dialect) Event(event messages.Event) []byte {
	return line{Type: "event", ID: quote(event.Event), Data: struct {
		messages.Event
		TerminalID string `json:"terminal_id,omitempty"`
	}{event, event.ID}}.encode()
}

// Refuse implements wire.Dialect.
func (d *Dialect) Refuse(reason *messages.Error) wire.Request {
	return immediateReply{Line: d.next().failure(reason)}
}

// Parse implements wire.Dialect.
func (d *Dialect) Parse(text []byte) wire.Request {
	r := d.next()
	request, err := r.parse(text)
	if err != nil {
		return immediateReply{Line: r.failure(err)}
	}
	return request
}

func (d *Dialect) next() *request {
	d.seq++
	return &request{id: quote("?"), seq: d.seq}
}

// immediateReply is a request whose reply is known from its line alone, so it makes no call.
type immediateReply wire.Reply

func (immediateReply) Ordered() bool           { return true }
func (r immediateReply) Start(x wire.Exchange) { x.Finish(wire.Reply(r)) }

func (r *request) parse(text []byte) (wire.Request, error) {
	var err error
	if r.params, err = messages.ParseObject(text); err != nil {
		return nil, err
	}
	if id := r.params.Take("id"); len(id) > maxID {
		return nil, messages.InvalidParams.Errorf(`parameter "id" is longer than %d bytes`, maxID)
	} else if id != nil {
		r.id = id
	}
	var name string
	var dry bool
	if err := errors.Join(r.option("type", "a string", &name), r.option("dry_run", "true or false", &dry)); err != nil {
		return nil, err
	}

	var request wire.Request = r
	switch name {
	case "ping":
		request = immediateReply{Line: line{Type: "pong", ID: quote("ping"), Seq: &r.seq}.encode()}
	case "disconnect":
		request = immediateReply{Line: line{Type: "disconnected", ID: quote("dc"), Seq: &r.seq}.encode(), HangUp: true}
	default:
		err = r.translate(name)
	}
	if dry && err == nil {
		request = immediateReply{Line: r.ok(struct {
			DryRun       bool   `json:"dry_run"`
			WouldExecute string `json:"would_execute"`
		}{true, name})}
	}
	return request, err
}

// option takes a parameter that the native request lacks. If it is absent, into is left alone.
func (r *request) option(name, want string, into any) error {
	if raw := r.params.Take(name); raw != nil && json.Unmarshal(raw, into) != nil {
		return messages.InvalidParams.Errorf("parameter %q must be %s", name, want)
	}
	return nil
}

// The dialect's codes.
const (
	invalidParams    messages.Code = "INVALID_PARAMS"
	permissionDenied messages.Code = "PERMISSION_DENIED"
	notSupported     messages.Code = "NOT_SUPPORTED"
	internalError    messages.Code = "INTERNAL_ERROR"
)

func codeOf(native messages.Code) messages.Code {
	switch native {
	case messages.InvalidJSON, messages.InvalidParams, messages.UnknownAction, messages.TooLarge:
		return invalidParams
	case messages.Forbidden, messages.Denied:
		return permissionDenied
	case notSupported:
		return native
	}
	return internalError
}

// rustOnlyGroups lists the groups of actions that only the Rust Deskbrid has.
var rustOnlyGroups = strings.Fields(`a11y agent apps audio audit blackboard bluetooth browser capabilities clients
	clipboard color confirmation connection dbus desktop env files hotkeys input journal layout_profiles locale
	location lock macro monitor mpris network notification portal region_watch rule schedule screencast screenshot
	search secrets service session speech system text_watch timer timezone ui vision wait windows workspaces`)

func unknownAction(name string) error {
	const hint = "this socket has ping, disconnect, subscribe, unsubscribe and twelve process.* and terminal.* actions"
	group, _, _ := strings.Cut(name, ".")
	_, err := messages.Lookup(name)
	switch {
	case name == "":
		return messages.InvalidParams.Errorf(`parameter "type" is required`)
	case slices.Contains(rustOnlyGroups, group), err == nil:
		return notSupported.Errorf("%.64q is not supported; %s", name, hint)
	}
	return messages.UnknownAction.Errorf("unknown action %.64q; %s", name, hint)
}

func (r *request) response(status string) line {
	return line{Type: "response", ID: r.id, Seq: &r.seq, Status: status}
}

func (r *request) ok(data any) []byte {
	l := r.response("ok")
	l.Data = data
	return l.encode()
}

func (r *request) failure(err error) []byte {
	l, native := r.response("error"), messages.AsError(err)
	message := messages.Clip(native.Message, 4<<10)
	for v2Name, nativeName := range r.action.names {
		from, to := fmt.Sprintf("parameter %q", nativeName), fmt.Sprintf("parameter %q", v2Name)
		message = strings.Replace(message, from, to, 1)
	}
	l.Error = &messages.Error{Code: codeOf(native.Code), Message: message}
	return l.encode()
}

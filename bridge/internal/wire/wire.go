// Package wire is how lines become requests, and replies become lines.
package wire

import "github.com/deskbrid/deskbrid/messages"

// A Dialect is the protocol of one connection. Each method is called from one goroutine at a time.
type Dialect interface {
	// Greeting returns what the server says first, if anything.
	Greeting(messages.Peer) []byte
	// Parse takes a line that is not blank, and must not keep it.
	Parse(line []byte) Request
	// Refuse returns a request that only replies with the error, in place of a line that cannot be accepted.
	Refuse(reason *messages.Error) Request
	// Event returns the line for an event. Unlike the others, any goroutine may call it.
	Event(messages.Event) []byte
}

// A Request is one line's worth of work.
type Request interface {
	// Ordered reports whether it must finish before the next one starts.
	Ordered() bool
	// Start begins the request and does not block. The request ends with exactly one call of Finish.
	Start(Exchange)
}

// An Exchange is a connection as one request sees it. Any goroutine may use it.
type Exchange interface {
	// Peer is for messages.NewCall.
	Peer() messages.Peer
	// Submit sends a call into the daemon. If the daemon hangs up first, the last one submitted fails.
	Submit(*messages.Call)
	Finish(Reply)
}

// Reply is what a request sends back.
type Reply struct {
	Line   []byte
	Commit func() // as in messages.Answer
	HangUp bool   // nothing more is read or run
}

// Native is the protocol of the main socket.
type Native struct{}

// Greeting implements Dialect.
func (Native) Greeting(messages.Peer) []byte { return nil }

// Parse implements Dialect.
func (Native) Parse(line []byte) Request {
	envelope, err := messages.Decode(line)
	return &request{envelope, err}
}

// Refuse implements Dialect.
func (Native) Refuse(reason *messages.Error) Request { return &request{err: reason} }

// Event implements Dialect.
func (Native) Event(event messages.Event) []byte { return messages.AppendLine(nil, event) }

type request struct {
	messages.Envelope
	err error
}

func (r *request) Ordered() bool { return r.ID == nil }

func (r *request) Start(x Exchange) {
	// Encoding is done by whoever answers, so that a large reply delays no other.
	finish := func(a messages.Answer) {
		x.Finish(Reply{Line: messages.AppendReply(make([]byte, 0, 128), r.ID, a.Result, a.Failure), Commit: a.Commit})
	}
	if r.err != nil {
		finish(messages.Answer{Failure: messages.AsError(r.err)})
		return
	}
	call := messages.NewCall(r.Request, x.Peer(), finish)
	call.RequireConfirmation, call.Origin = r.RequireConfirmation, r.Origin
	x.Submit(call)
}

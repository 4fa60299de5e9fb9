// Package approval is confirmation mode. Every request passes its actor first, which holds those that a person
// must confirm and routes the rest.
//
// Input is the exception. It is reviewed by the actor that would write it, which knows the line typed so far and
// asks for a hold if one is needed. A restart is reviewed likewise, by the supervisor that knows the program.
package approval

import (
	"slices"

	"github.com/deskbrid/deskbrid/actors/internal/audit"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

// maxPending bounds the holds, since a client need not wait for one before it asks for the next.
const maxPending = 4096

// Options is what the actor is built from.
type Options struct {
	Config   messages.ConfirmConfig
	Patterns Patterns
	Keeper   int // its pid; the keeper's descendants cannot confirm
	// Events returns the events actor, which may be started after this one.
	Events func() *node.Node
	// Record sees every call first.
	Record func(*messages.Call)
	// Route returns the actor that a call goes to.
	Route func(*messages.Call) *node.Node
}

// The messages between this actor and others.
type (
	// Hold asks for a call to be confirmed. Without an Owner, a confirmed call is routed again.
	Hold struct {
		Call     *messages.Call
		Summary  string
		Cwd      string
		Terminal string     // the id of the one whose input it is
		Owner    *node.Node // gets a Result
	}
	// Result says that a hold is over. If the call was not confirmed, it has been answered.
	Result struct{ Call *messages.Call }
)

type actor struct {
	node    *node.Node
	options Options
	pending []*pending

	auditStalled  bool
	awaitingAudit map[*messages.Call]func() // with what resumes the client of each
}

// New returns the actor's behavior.
func New(n *node.Node, options Options) node.Behavior {
	return &actor{node: n, options: options, awaitingAudit: map[*messages.Call]func(){}}
}

func (a *actor) Vitals() messages.Vitals { return node.Counted(len(a.pending), "pending") }

func (a *actor) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		a.admit(msg)
	case audit.Stalled:
		a.noteStall(bool(msg))
	case Hold:
		a.hold(msg)
	case node.Shutdown:
		for _, p := range slices.Clone(a.pending) {
			a.resolve(p, cancelled, messages.Unavailable.Errorf(
				"the daemon is stopping or restarting, and nobody had confirmed %s", p.id))
		}
	}
}

// review holds a new call or passes it on.
func (a *actor) review(call *messages.Call) {
	action := call.Action
	if action.Handler != messages.ByApprovals && slices.ContainsFunc(a.options.Config.Actions, action.HeldBy) {
		call.RequireConfirmation = true
	}
	if action.Is(messages.ForPerson) {
		a.unlessDescendant(call, func() { a.route(call) })
		return
	}
	patterns := a.options.Patterns
	if action.Is(messages.ReviewedByHandler) || !call.RequireConfirmation && len(patterns) == 0 {
		a.route(call)
		return
	}
	effect := messages.EffectOf(call.Request)
	if !patterns.SlowOn(sizeOf(effect)) {
		a.holdOrRoute(call, patterns.reviewRequest(call, effect))
		return
	}
	// Every client's requests pass through here, so only this client waits for a long search.
	var hold *Hold
	resume := a.node.Pause(call.Peer)
	a.node.Go("reviewed", func() { hold = patterns.reviewRequest(call, effect) }, func() {
		defer resume()
		if !call.Answered() {
			a.holdOrRoute(call, hold)
		}
	})
}

func (a *actor) holdOrRoute(call *messages.Call, hold *Hold) {
	if hold != nil {
		a.hold(*hold)
	} else {
		a.route(call)
	}
}

func (a *actor) route(call *messages.Call) {
	if call.Action.Handler != messages.ByApprovals {
		a.node.Send(a.options.Route(call), call)
		return
	}
	switch r := call.Request.(type) {
	case *messages.ConfirmationList:
		call.Reply(a.list(r.Narrowed))
	case *messages.ConfirmationConfirm:
		a.confirm(call, r.ConfirmationID)
	case *messages.ConfirmationDeny:
		if p := a.find(call, r.ConfirmationID); p != nil {
			call.Reply(messages.Done{})
			a.resolve(p, denied, r.Denied("confirmation "+p.id+" was denied"))
		}
	default:
		call.Unhandled()
	}
}

func (a *actor) confirm(call *messages.Call, id string) {
	p := a.find(call, id)
	if p == nil {
		return
	}
	if call.Peer == p.Call.Peer {
		call.Fail(messages.Forbidden.Errorf("cannot confirm %s: this connection sent the request", id))
		return
	}
	call.Reply(messages.Done{})
	a.resolve(p, confirmed, nil)
}

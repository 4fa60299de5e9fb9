// Package events is the actor that knows which connections have subscribed to which events.
// The queue of a subscriber's unsent events belongs to its connection, in package bridge.
package events

import (
	"maps"
	"slices"

	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

type actor struct {
	node   *node.Node
	topics map[messages.Peer]map[string]bool
}

// New returns the actor's behavior.
func New(n *node.Node) node.Behavior {
	return &actor{node: n, topics: map[messages.Peer]map[string]bool{}}
}

// Publish stamps an event with the time, and sends it to the events actor.
func Publish(from, to *node.Node, event messages.Event) {
	event.Time = messages.Timestamp(from.Now())
	from.Send(to, event)
}

func (a *actor) Vitals() messages.Vitals { return node.Counted(len(a.topics), "subscribed") }

// CanRunInline makes an event that nobody wants nearly free.
func (a *actor) CanRunInline(any) bool { return len(a.topics) == 0 }

func (a *actor) Receive(msg any) {
	switch msg := msg.(type) {
	case messages.Event:
		for peer, topics := range a.topics {
			if topics[msg.Event] {
				peer.Notify(msg)
			}
		}
	case *messages.Call:
		a.request(msg)
	}
}

func (a *actor) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.EventSubscribe:
		a.change(call, r.Topics, true)
	case *messages.EventUnsubscribe:
		a.change(call, r.Topics, false)
	default:
		call.Unhandled()
	}
}

func (a *actor) change(call *messages.Call, filters messages.Topics, wanted bool) {
	peer := call.Peer
	topics := a.topics[peer]
	if topics == nil {
		topics = map[string]bool{}
		a.topics[peer] = topics
		a.node.WhenDone(peer.Context(), "left", func() { delete(a.topics, peer) })
	}
	for _, filter := range filters.Events {
		for _, name := range messages.MatchEvents(filter) {
			if wanted {
				topics[name] = true
			} else {
				delete(topics, name)
			}
		}
	}
	call.Reply(&messages.Subscription{Events: append([]string{}, slices.Sorted(maps.Keys(topics))...)})
}

package actors

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// events is the actor that knows who has subscribed to what. Each subscriber's queue is its connection's.
type events struct {
	node   *Node
	env    *Env
	topics map[messages.Peer]map[string]bool
}

// unsubscribed says that a subscriber is gone.
type unsubscribed struct{ peer messages.Peer }

// NewEvents returns the behavior of Env.Events.
func (e *Env) NewEvents(n *Node) Behavior {
	return &events{node: n, env: e, topics: map[messages.Peer]map[string]bool{}}
}

// publish stamps an event and sends it to its subscribers.
func (e *Env) publish(from *Node, event messages.Event) {
	if e.subscribers.Load() > 0 {
		event.Time = messages.Timestamp(time.Now())
		from.Send(e.Events, event)
	}
}

// announce publishes one of two events about a child, as it is a process or a terminal.
func (e *Env) announce(from *Node, c *Child, ofProcess, ofTerminal string, status messages.Status) {
	event := messages.Event{
		Event: ofProcess, Pid: c.Handle.Pid, Name: cmp.Or(c.Spec.Name, c.Spec.Service),
		ExitCode: status.ExitCode, Signal: status.Signal,
	}
	if c.Handle.Kind == KindTerminal {
		event.Event, event.ID = ofTerminal, c.Handle.Key
	}
	e.publish(from, event)
}

func (e *events) Vitals() messages.Vitals { return counted(len(e.topics), "subscribed") }

func (e *events) Receive(msg any) {
	switch msg := msg.(type) {
	case messages.Event:
		for peer, topics := range e.topics {
			if topics[msg.Event] {
				peer.Notify(msg)
			}
		}
	case unsubscribed:
		delete(e.topics, msg.peer)
		e.env.subscribers.Add(-1)
	case *messages.Call:
		switch r := msg.Request.(type) {
		case *messages.EventSubscribe:
			e.change(msg, r.Topics, true)
		case *messages.EventUnsubscribe:
			e.change(msg, r.Topics, false)
		}
	}
}

func (e *events) change(call *messages.Call, filters messages.Topics, wanted bool) {
	peer := call.Peer
	topics := e.topics[peer]
	if topics == nil {
		topics = map[string]bool{}
		e.topics[peer] = topics
		e.env.subscribers.Add(1)
		context.AfterFunc(peer.Context(), func() { e.node.Tell(unsubscribed{peer}) })
	}
	for _, filter := range filters.Events {
		for _, name := range messages.MatchEvents(filter) {
			if topics[name] = true; !wanted {
				delete(topics, name)
			}
		}
	}
	call.Reply(&messages.Subscription{Events: append([]string{}, slices.Sorted(maps.Keys(topics))...)})
}

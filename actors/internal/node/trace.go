package node

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

type tracer struct {
	peer messages.Peer
	path string
}

// traced is a message with its sender. Messages are wrapped in it only while somebody traces.
type traced struct {
	from *Node
	msg  any
}

// Trace tells a peer of each message to the actor and those below it, in place of what it traced before.
// It is safe in any goroutine.
func (n *Node) Trace(peer messages.Peer) {
	n.system.retrace(peer, &tracer{peer, n.path})
	context.AfterFunc(peer.Context(), func() { n.system.retrace(peer) })
}

// retrace replaces a peer's tracers.
func (s *System) retrace(peer messages.Peer, tracers ...*tracer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.tracers.Swap(nil); old != nil {
		others := slices.DeleteFunc(slices.Clone(*old), func(t *tracer) bool { return t.peer == peer })
		tracers = append(tracers, others...)
	}
	if len(tracers) > 0 {
		s.tracers.Store(&tracers)
	}
}

func (n *Node) trace(tracers []*tracer, from *Node, msg any, began time.Time) {
	// Tracing the messages that carry a trace to its reader would produce traces without end.
	if _, untraced := msg.(interface{ Untraced() }); untraced {
		return
	}
	trace := &messages.Trace{Receiver: n.path, Type: nameOf(msg), DurationUs: time.Since(began).Microseconds()}
	if from != nil {
		trace.Sender = from.path
	}
	for _, t := range tracers {
		if strings.HasPrefix(n.path+"/", t.path+"/") {
			t.peer.Notify(messages.Event{Event: messages.DebugMessage, Time: messages.Timestamp(began), Trace: trace})
		}
	}
}

// nameOf says what a message is, and nothing of what it holds.
func nameOf(msg any) string {
	switch msg := msg.(type) {
	case *messages.Call:
		return msg.Action.Name
	case *Task:
		return msg.name
	}
	return reflect.Indirect(reflect.ValueOf(msg)).Type().Name()
}

package actors

import (
	"context"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// endedPeer is a connection whose context has ended: its client is gone, or else the daemon is restarting.
type endedPeer struct {
	messages.Peer
	gone bool
}

func (p endedPeer) Gone() bool          { return p.gone }
func (endedPeer) Congested(func()) bool { return false }

func (endedPeer) Context() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

type answerer struct{ Behavior }

func (answerer) Receive(msg any) { msg.(*messages.Call).Reply(messages.Done{}) }

func TestNoQueryIsWorkedOnForAClientThatLeft(t *testing.T) {
	admit := func(call *messages.Call) { (&Node{behavior: answerer{}}).admit(call) }
	wake := func(call *messages.Call) {
		new(leaf).paced(&waiter{call: call, try: func(bool) bool { answerer{}.Receive(call); return true }}).try(false)
	}
	for name, c := range map[string]struct {
		route        func(*messages.Call)
		request      messages.Request
		gone, served bool
	}{
		"a queued read":           {admit, &messages.ProcessRead{}, true, false},
		"a parked read":           {wake, &messages.ProcessRead{}, true, false},
		"a write":                 {admit, &messages.ProcessWrite{}, true, true},
		"a read during a restart": {admit, &messages.ProcessRead{}, false, true},
	} {
		var served bool
		call := messages.NewCall(c.request, endedPeer{gone: c.gone}, func(a messages.Answer) { served = a.Failure == nil })
		if c.route(call); !call.Answered() || served != c.served {
			t.Errorf("%s: answered is %v, and served %v", name, call.Answered(), served)
		}
	}
}

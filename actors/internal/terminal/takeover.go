package terminal

import (
	"cmp"

	"github.com/deskbrid/deskbrid/messages"
)

// take answers terminal.take. Input of others that is still waiting for its turn is refused, or the person's keys
// would queue behind it.
func (a *actor) take(call *messages.Call) {
	k := a.keyboard
	if err := k.checkTaker(call); err != nil {
		call.Fail(err)
		return
	}
	if a.life.Exited() {
		call.Fail(errEnded("take", a.self.Handle))
		return
	}
	a.setTaker(call.Peer)
	k.input.Refuse(k.checkTaker)
	a.shell.Refuse(k.checkTaker)
	call.Reply(messages.Done{})
}

// release answers terminal.release.
func (a *actor) release(call *messages.Call) {
	err := a.keyboard.checkTaker(call)
	if err == nil {
		a.setTaker(nil)
	}
	call.Finish(messages.Done{}, err)
}

func (a *actor) setTaker(peer messages.Peer) {
	changed := a.self.Owner != peer
	a.self.Owner = peer
	a.takerLeft.Cancel()
	a.takerLeft = nil
	if peer != nil {
		a.takerLeft = a.self.Node.WhenDone(peer.Context(), "left", func() { a.setTaker(nil) })
	}
	if changed {
		a.console.Publish(a.console.activity)
	}
}

// checkTaker refuses a call that would disturb another connection which has the keyboard.
func (k *keyboard) checkTaker(call *messages.Call) error {
	taker := k.self.Owner
	if taker == nil || taker == call.Peer || taker.Gone() {
		return nil
	}
	if r, run := call.Request.(*messages.TerminalRun); run && !r.Types() {
		return nil
	}
	return messages.Busy.Errorf("a person has taken over %s, so nothing was typed or changed; "+
		"it can still be read and waited on, and is free again when they hand it back",
		cmp.Or(k.self.Spec.Name, k.self.Handle.Key))
}

package approval

import (
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/events"
	"github.com/deskbrid/deskbrid/messages"
)

// pending is a call that is being held.
type pending struct {
	Hold
	id      string
	expires time.Time
}

// outcome is how a hold ended, as its event says it.
type outcome string

const (
	confirmed outcome = "confirmed"
	denied    outcome = "denied"
	expired   outcome = "expired"
	cancelled outcome = "cancelled"
)

func (a *actor) hold(h Hold) {
	call := h.Call
	if len(a.pending) >= maxPending {
		call.Fail(messages.LimitReached.Errorf(
			"%d requests wait for confirmation already; confirm or deny some", maxPending))
		if h.Owner != nil {
			a.node.Send(h.Owner, Result{call})
		}
		return
	}
	timeout := a.options.Config.TimeoutMs
	p := &pending{Hold: h, id: host.NewID("cfm_"), expires: a.node.Now().Add(timeout.Duration())}
	a.pending = append(a.pending, p)
	call.HeldAs.Store(&p.id)

	parked := a.node.Park(call)
	parked.SetTimeout(p.expires, "expiry", func() {
		a.resolve(p, expired, messages.Denied.Errorf("nobody answered confirmation %s within %d ms", p.id, timeout))
	})
	parked.OnLeave(func() { a.resolve(p, cancelled, nil) })
	parked.OnAnswer(func() { a.resolve(p, cancelled, nil) }) // for example by a terminal that has ended

	a.publish(messages.ConfirmationRequested, p, "")
	if call.OnHold != nil {
		call.OnHold(p.id)
	}
}

// resolve ends a hold, unless it has ended. A call that is not confirmed fails with why, or else is cancelled.
func (a *actor) resolve(p *pending, result outcome, why error) {
	i := slices.Index(a.pending, p)
	if i < 0 {
		return
	}
	a.pending = slices.Delete(a.pending, i, i+1)
	call := p.Call
	a.node.Unpark(call)
	a.publish(messages.ConfirmationResolved, p, result)
	switch {
	case result == confirmed:
		call.Confirmed = true
	case why != nil:
		call.Fail(why)
	default:
		call.Cancel()
	}
	switch {
	case p.Owner != nil:
		a.node.Send(p.Owner, Result{call})
	case result == confirmed:
		call.Began = a.node.Now()
		a.route(call)
	}
}

func (a *actor) publish(name string, p *pending, result outcome) {
	event := messages.Event{Event: name, ConfirmationID: p.id, Action: p.Call.Action.Name, Outcome: string(result)}
	event.Origin = p.Call.About()
	events.Publish(a.node, a.options.Events(), event)
}

// prune ends the holds whose call is answered or whose client is gone, since the news may still be in the mailbox.
func (a *actor) prune() {
	for _, p := range slices.Clone(a.pending) {
		if p.Call.Answered() || p.Call.Peer.Gone() {
			a.resolve(p, cancelled, nil)
		}
	}
}

// find returns the hold with an id. If there is none, it fails the call that asked.
func (a *actor) find(call *messages.Call, id string) *pending {
	a.prune()
	i := slices.IndexFunc(a.pending, func(p *pending) bool { return p.id == id })
	if i < 0 {
		call.Fail(messages.NotFound.Errorf(
			"no confirmation %.64q is pending; confirmation.list shows those that are", id))
		return nil
	}
	return a.pending[i]
}

func (a *actor) list(narrowed messages.Narrowed) *messages.Confirmations {
	a.prune()
	list := &messages.Confirmations{Pending: []messages.ConfirmationRow{}}
	for _, p := range a.pending {
		origin := p.Call.About()
		if !narrowed.Shows(origin.Workspace) {
			continue
		}
		pid, _ := p.Call.Peer.Credentials()
		list.Pending = append(list.Pending, messages.ConfirmationRow{
			ConfirmationID: p.id, Action: p.Call.Action.Name, Summary: p.Summary, Cwd: p.Cwd, ID: p.Terminal,
			PeerPid: pid, ExpiresAt: messages.Timestamp(p.expires), Origin: origin,
		})
	}
	return list
}

package actors

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/deskbrid/deskbrid/messages"
)

const (
	// maxSummary bounds what a person is asked to read.
	maxSummary = 4 << 10
	// maxPending bounds the holds, since a client need not wait for one before it asks for the next.
	maxPending = 4096
)

// covers names the action whose place in confirm.actions also holds another.
var covers = map[string]string{
	"process.run": "process.start", "service.start": "process.start", "service.restart": "process.start", "terminal.run": "terminal.write",
}

// confirmations is the actor that every request passes first. It has each recorded, and holds those that
// must be confirmed. Input is judged by the actor that would write it, which knows the line so far,
// and a restart by the supervisor that knows the command.
type confirmations struct {
	node    *Node
	env     *Env
	record  func(*messages.Call)
	route   func(*messages.Call) *Node
	pending []*pending
}

// hold asks for a call to be confirmed. Its owner, if it has one, gets the verdict in place of the call.
type hold struct {
	call    *messages.Call
	summary string
	owner   *Node
}

// verdict says that a hold is over. Unless the call was confirmed, it has been answered.
type verdict struct{ call *messages.Call }

// withdrawn says that the client of a held call is gone, or that another actor has answered it.
type withdrawn struct{ pending *pending }

type pending struct {
	hold
	id      string
	expiry  *task
	unwatch func() bool
}

// NewConfirmations returns the behavior of Env.Confirmations. It shows each call to record, and sends
// it to the actor that route names.
func (e *Env) NewConfirmations(n *Node, record func(*messages.Call), route func(*messages.Call) *Node) Behavior {
	return &confirmations{node: n, env: e, record: record, route: route}
}

func (c *confirmations) Vitals() messages.Vitals { return counted(len(c.pending), "pending") }

func (c *confirmations) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		c.record(msg)
		c.screen(msg)
	case hold:
		c.hold(msg)
	case withdrawn:
		c.resolve(msg.pending, "cancelled", msg.pending.call.Cancel)
	case Shutdown:
		for _, p := range slices.Clone(c.pending) {
			c.resolve(p, "cancelled", func() {
				p.call.Fail(messages.Unavailable.Errorf("the daemon is stopping or restarting, and nobody had confirmed %s", p.id))
			})
		}
	}
}

func (c *confirmations) screen(call *messages.Call) {
	if listed := c.env.Config.Confirm.Actions; len(listed) > 0 && call.Action.Group() != "confirmation" {
		name := call.Action.Name
		call.RequireConfirmation = call.RequireConfirmation || slices.Contains(listed, name) || slices.Contains(listed, covers[name])
	}
	switch call.Request.(type) {
	case *messages.TerminalWrite, *messages.TerminalRun, *messages.ProcessWrite, *messages.ServiceRestart:
	default:
		if call.RequireConfirmation || c.env.suspicious(call.Request) {
			c.hold(hold{call: call, summary: summarize(call.Request)})
			return
		}
	}
	c.pass(call)
}

// suspicious reports whether a request starts something that confirm.patterns match.
func (e *Env) suspicious(request messages.Request) bool {
	if len(e.patterns) == 0 {
		return false
	}
	command, environment, starts := programOf(request)
	// Unquoted too: a pattern is written for the words, however a shell would need them.
	return starts && (e.matches([]byte(strings.Join(append([]string{command}, environment.Args...), " "))) ||
		e.matches([]byte(messages.CommandLine(command, environment.Args))) ||
		stdinOf(request) != "" && e.matches([]byte(stdinOf(request))))
}

// HoldRestart holds a service.restart as the start of its program would be held, and reports whether it has.
// Once it is confirmed, the call comes again.
func (e *Env) HoldRestart(from *Node, call *messages.Call, spec Spec) bool {
	start := &messages.ServiceStart{Command: spec.Command, Environment: spec.Environment}
	held := !call.Confirmed && (call.RequireConfirmation || e.suspicious(start))
	if held {
		from.Send(e.Confirmations, hold{call: call, summary: spec.Name + ": " + summarize(start)})
	}
	return held
}

func (c *confirmations) pass(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.ConfirmationList:
		call.Reply(c.list())
	case *messages.ConfirmationConfirm:
		c.decide(call, r.ConfirmationID, true)
	case *messages.ConfirmationDeny:
		c.decide(call, r.ConfirmationID, false)
	default:
		c.node.Send(c.route(call), call)
	}
}

func (c *confirmations) hold(h hold) {
	if len(c.pending) >= maxPending {
		h.call.Fail(messages.LimitReached.Errorf("%d requests wait for confirmation already; confirm or deny some", maxPending))
		if h.owner != nil {
			c.node.Send(h.owner, verdict{h.call})
		}
		return
	}
	h.summary = c.env.shorten(h.summary)
	p := &pending{hold: h, id: NewID("cfm_")}
	h.call.HeldAs.Store(&p.id)
	limit := c.env.Config.Confirm.TimeoutMs
	p.expiry = c.node.after(limit.Duration(), "expiry", func() {
		c.resolve(p, "expired", func() { h.call.Fail(messages.Denied.Errorf("nobody confirmed %s within %d ms", p.id, limit)) })
	})
	p.unwatch = context.AfterFunc(h.call.Peer.Context(), func() { c.node.Tell(withdrawn{p}) })
	h.call.Observe(func(messages.Answer) { c.node.Tell(withdrawn{p}) })
	c.pending = append(c.pending, p)
	c.env.publish(c.node, messages.Event{Event: messages.ConfirmationRequested, ConfirmationID: p.id, Action: h.call.Action.Name})
	if h.call.OnHold != nil {
		h.call.OnHold(p.id)
	}
}

// resolve ends a hold, unless it has ended. Without refuse, the call goes ahead.
func (c *confirmations) resolve(p *pending, outcome string, refuse func()) {
	i := slices.Index(c.pending, p)
	if i < 0 {
		return
	}
	c.pending = slices.Delete(c.pending, i, i+1)
	c.node.cancel(p.expiry)
	p.unwatch()
	c.env.publish(c.node, messages.Event{Event: messages.ConfirmationResolved, ConfirmationID: p.id, Action: p.call.Action.Name, Outcome: outcome})
	if refuse != nil {
		refuse()
	} else {
		p.call.Confirmed = true
	}
	switch {
	case p.owner != nil:
		c.node.Send(p.owner, verdict{p.call})
	case refuse == nil:
		p.call.Began = time.Now()
		c.pass(p.call)
	}
}

// prune ends the holds that have lost their point: the terminal has ended, say, or the client has just left.
func (c *confirmations) prune() {
	for _, p := range slices.Clone(c.pending) {
		if p.call.Answered() || p.call.Peer.Gone() {
			c.resolve(p, "cancelled", p.call.Cancel)
		}
	}
}

func (c *confirmations) list() *messages.Confirmations {
	c.prune()
	list := &messages.Confirmations{Pending: []messages.ConfirmationRow{}}
	for _, p := range c.pending {
		pid, _ := p.call.Peer.Credentials()
		list.Pending = append(list.Pending, messages.ConfirmationRow{
			ConfirmationID: p.id, Action: p.call.Action.Name, Summary: p.summary, PeerPid: pid, ExpiresAt: messages.Timestamp(p.expiry.due),
		})
	}
	return list
}

func (c *confirmations) decide(call *messages.Call, id string, confirm bool) {
	c.prune()
	i := slices.IndexFunc(c.pending, func(p *pending) bool { return p.id == id })
	if i < 0 {
		call.Fail(messages.NotFound.Errorf("no confirmation %.64q is pending; confirmation.list shows those that are", id))
		return
	}
	switch p := c.pending[i]; {
	case !confirm:
		call.Reply(messages.Done{})
		c.resolve(p, "denied", func() { p.call.Fail(messages.Denied.Errorf("confirmation %s was denied", id)) })
	case call.Peer == p.call.Peer:
		call.Fail(messages.Forbidden.Errorf("cannot confirm %s: this connection sent the request", id))
	case c.descends(call.Peer):
		call.Fail(messages.Forbidden.Errorf("cannot confirm %s: this client was started by the daemon; confirm from another terminal", id))
	default:
		call.Reply(messages.Done{})
		c.resolve(p, "confirmed", nil)
	}
}

// descends reports whether a peer may be a descendant of the keeper. Since that is a subreaper, forking
// twice is no way out. A process that has exited may have left its socket to one, so it counts.
func (c *confirmations) descends(peer messages.Peer) bool {
	first, _ := peer.Credentials()
	for pid, lost := first, 0; pid != 0; {
		switch info, err := c.env.lister.Info(pid); {
		case pid == c.env.Host.Family.Keeper, err != nil && pid == first:
			return true
		case err == nil:
			pid = info.PPid
		case pid == lost:
			return false // an ancestor that /proc hides is another user's
		default:
			pid, lost = first, pid // it may have just exited, and left its children to the keeper
		}
	}
	return false
}

// summarize says what a request would do. The values of its variables are left out, as they may be secrets.
func summarize(request messages.Request) string {
	command, environment, starts := programOf(request)
	if !starts {
		return strings.TrimSpace(messages.ActionOf(request).Name + " " + targetOf(request) + " " + signalIn(request))
	}
	summary := messages.CommandLine(command, environment.Args)
	if environment.Cwd != "" {
		summary += " (in " + environment.Cwd + ")"
	}
	if stdin := stdinOf(request); stdin != "" {
		summary += " with input: " + stdin
	}
	return summary
}

// shorten fits a summary to maxSummary, and keeps in view the text that a pattern has matched.
func (e *Env) shorten(summary string) string {
	const half, lead = maxSummary / 2, 256
	if len(summary) <= maxSummary {
		return summary
	}
	for _, pattern := range e.patterns {
		if at := pattern.FindStringIndex(summary); at != nil && at[0] > half+lead {
			from := at[0] - lead
			return messages.Clip(summary[:from], half) + " " + strings.ToValidUTF8(messages.Clip(summary[from:], half), "")
		}
	}
	return messages.Clip(summary, maxSummary)
}

// NewID returns a prefix and a lower-case ULID.
func NewID(prefix string) string { return prefix + strings.ToLower(ulid.Make().String()) }

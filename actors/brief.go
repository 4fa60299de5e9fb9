package actors

import (
	"slices"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// A message is brief if handling it takes about as long as waking a thread would, whatever a client
// has asked for and whatever a child prints. So it moves little data, and runs nobody's pattern.
const (
	briefBytes   = 4 << 10
	briefCells   = 64 * 256
	briefWaiters = 4
)

func (p *process) brief(msg any) bool {
	_, wake := msg.(woken)
	// An exit goes on to search /proc if it is part of a stop, as that of a service's run always is.
	return wake && !p.flooded && p.calm() && p.Order == nil && p.child.Spec.Service == ""
}

func (p *process) calm() bool {
	return len(p.input.queue) == 0 && len(p.waiters) <= briefWaiters &&
		!slices.ContainsFunc(p.waiters, func(w *waiter) bool { return !w.brief })
}

func (t *terminal) brief(msg any) bool {
	if !t.calm() || t.size.Rows*t.size.Cols > briefCells ||
		slices.ContainsFunc(t.driver.callers, func(c caller) bool { return !t.briefRequest(c.call.Request) }) {
		return false
	}
	if call, ok := msg.(*messages.Call); ok {
		return t.briefRequest(call.Request)
	}
	return t.process.brief(msg)
}

func (t *terminal) briefRequest(request messages.Request) bool {
	little := func(text string, keys []string) bool {
		return len(text)+16*len(keys) <= briefBytes && len(t.env.patterns) == 0
	}
	switch r := request.(type) {
	case *messages.TerminalWrite:
		return little(r.Data, r.Keys)
	case *messages.TerminalRun:
		return little(r.Command, nil) && little(r.Data, r.Keys) && r.Pattern == "" && r.Grep == "" && r.MaxBytes <= turn
	case *messages.TerminalRead:
		return briefRead(&r.Read, t.output)
	case *messages.TerminalScreen:
		return r.Scrollback == 0
	}
	return false
}

func briefRead(r *messages.Read, stream *host.Stream) bool {
	from := stream.Cursor()
	if r.Offset != nil {
		from, _ = resolve(stream, *r.Offset) // a bad one is refused in no time, wherever that is
	}
	return r.Grep == "" && stream.End()-from <= briefBytes
}

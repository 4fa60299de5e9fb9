package child

import (
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// Search is a waiter's search for a pattern in a child's output. The zero Search finds nothing.
type Search struct {
	Match string
	Found bool
}

// Search looks for a pattern in each stream, from its offset on. Prepare, if set, adjusts each new matcher.
func (o *Output) Search(w *Waiter, pattern messages.Pattern, from [2]int64, prepare func(*text.Matcher)) *Search {
	s, re := &Search{}, pattern.Regexp()
	if re == nil {
		return s
	}
	for i, stream := range o.handle.Streams {
		matcher := text.NewMatcher(re)
		if prepare != nil {
			prepare(matcher)
		}
		feed := func(p []byte, _ int64) {
			if !s.Found {
				s.Match, s.Found = matcher.Feed(p)
			}
		}
		feed(nil, 0) // A pattern may match the empty text.
		w.CloseWhenDone(o.Follow(stream, max(from[i], stream.Start()), feed))
	}
	return s
}

// The kernel announces no new listener, so a tree's ports are polled: often at first, for quick servers.
const firstPortPoll, slowestPortPoll = 2 * time.Millisecond, 50 * time.Millisecond

// PollPort reports whether a tree listens on a port. If it does not, the waiter is tried again later, at intervals
// that grow with the time since it began. No tree listens on port 0.
func (ws *Waiters) PollPort(w *Waiter, tree host.Tree, port int, began time.Time) bool {
	if port == 0 || w.poll != nil && !w.expired {
		return false
	}
	if slices.Contains(proc.Ports(tree.Members()), port) {
		return true
	}
	ws.PollIn(w, min(firstPortPoll+ws.node.Now().Sub(began)/8, slowestPortPoll), "port")
	return false
}

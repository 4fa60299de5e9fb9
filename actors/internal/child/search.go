package child

import (
	"github.com/deskbrid/deskbrid/actors/host"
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
	size := pattern.Size()
	patternSize := func() int {
		if s.Found {
			return 0
		}
		return size
	}
	for i, stream := range o.handle.Streams {
		matcher := text.NewMatcher(re)
		if prepare != nil {
			prepare(matcher)
		}
		feed := func(p []byte, offset int64) {
			switch {
			case s.Found:
			case offset+int64(len(p)) < stream.End():
				s.Match, s.Found = matcher.FeedPart(p)
			default:
				s.Match, s.Found = matcher.Feed(p)
			}
		}
		if !s.Found {
			s.Match, s.Found = matcher.Feed(nil) // A pattern may match the empty text.
		}
		w.CloseWhenDone(o.Follow(Consumer{
			Stream: stream, From: max(from[i], stream.Start()), Feed: feed,
			PatternSize: patternSize, Slack: stream.Capacity(),
		}))
	}
	return s
}

// AwaitPort reports whether a tree listens on a port. If it does not, the waiter is tried again when it does.
// No tree listens on port 0.
func (ws *Waiters) AwaitPort(w *Waiter, tree host.Tree, port int) bool {
	switch {
	case port == 0 || w.portOpen:
		return w.portOpen
	case w.expired:
		return host.Listens(tree, port)
	case w.poll == nil:
		watch := func(notify func()) func() bool { return ws.host.WatchPort(tree, port, notify) }
		w.poll = ws.node.When("port", watch, func() {
			w.portOpen = true
			ws.try(w)
		})
	}
	return false
}

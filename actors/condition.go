package actors

import (
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// search looks for a pattern in each of a leaf's streams. The zero search finds nothing.
type search struct {
	matchers []*text.Matcher
	match    string
	found    bool
}

// newSearch returns a search that has seen no output.
func (l *leaf) newSearch(pattern messages.Pattern) *search {
	s := &search{}
	if re := pattern.Regexp(); re != nil {
		for range l.handle.Streams {
			s.matchers = append(s.matchers, text.NewMatcher(re))
		}
	}
	return s
}

// follow shows a search what each stream has kept from its offset on, and has the waiter show it the rest.
func (l *leaf) follow(w *waiter, s *search, from [2]int64) {
	for i := range s.matchers {
		stream := l.handle.Streams[i]
		s.feed(i, nil) // a pattern may match the empty text
		replay(stream, max(from[i], stream.Start()), stream.End(), func(p []byte, _ int64) { s.feed(i, p) })
		w.feed = s.feed
	}
}

func (s *search) feed(stream int, p []byte) {
	if !s.found {
		s.match, s.found = s.matchers[stream].Feed(p)
	}
}

// The kernel tells nobody of a new listener, so a tree's ports are polled: soon at first, for quick servers.
const firstPortPoll, slowestPortPoll = 2 * time.Millisecond, 50 * time.Millisecond

// listens reports whether a tree listens on a port, and if not has the waiter ask again. No tree listens on port 0.
func (l *leaf) listens(w *waiter, tree proc.Scope, port int, since time.Time) bool {
	if port == 0 || w.poll != nil && !w.expired {
		return false
	}
	if slices.Contains(proc.Ports(tree.Members()), port) {
		return true
	}
	l.pollIn(w, min(firstPortPoll+time.Since(since)/8, slowestPortPoll), "port")
	return false
}

// ports returns the ports of some processes, as a list even if it is empty.
func ports(pids []int) []int { return append([]int{}, proc.Ports(pids)...) }

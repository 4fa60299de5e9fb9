package node

import (
	"slices"
	"sync/atomic"
)

// nudge is a message that is sent only so that an actor has one to handle.
type nudge struct{}

// Check calls done once the root and each Router below it has handled a message. Every request passes through
// those, so if done is not called, the daemon is hung.
func (s *System) Check(done func()) {
	s.mu.Lock()
	routers := slices.Clone(s.routers)
	s.mu.Unlock()
	var handled atomic.Int32
	for _, n := range routers {
		// Any message counts, so that a long queue is not taken for a hang.
		n.onProgress.Store(new(func() {
			if int(handled.Add(1)) == len(routers) {
				done()
			}
		}))
		go n.Tell(nudge{})
	}
}

func (n *Node) noteProgress() {
	if n.onProgress.Load() != nil {
		(*n.onProgress.Swap(nil))()
	}
}

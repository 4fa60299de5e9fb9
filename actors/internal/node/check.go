package node

import (
	"slices"
	"sync/atomic"
)

// check asks an actor only to show that it still handles messages.
type check struct{ handled func() }

// Check calls done once the root and each Router below it has handled a message. Every request passes through
// those, so if done is not called, the daemon is hung.
func (s *System) Check(done func()) {
	s.mu.Lock()
	routers := slices.Clone(s.routers)
	s.mu.Unlock()
	var handled atomic.Int32
	for _, n := range routers {
		go n.Tell(check{func() {
			if int(handled.Add(1)) == len(routers) {
				done()
			}
		}})
	}
}

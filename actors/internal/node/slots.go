package node

import "time"

// maxBusyActors is how many actors handle a message in a goroutine of their own at one time. Each may be in a
// system call and so need a thread, and the Go runtime crashes if it cannot start one.
const maxBusyActors = 8

// slotLease is how long a message keeps its slot. An actor that is stuck in the kernel must not hold up the rest.
const slotLease = 100 * time.Millisecond

// slots is a semaphore with maxBusyActors places.
type slots chan struct{}

// use runs f once a slot is free. With nil slots it runs f at once.
func (s slots) use(f func()) {
	if s == nil {
		f()
		return
	}
	s <- struct{}{}
	lease := time.AfterFunc(slotLease, func() { <-s })
	f()
	if lease.Stop() {
		<-s
	}
}

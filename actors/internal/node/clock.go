package node

import "time"

// Clock is where actors get the time from. Tests use one that moves only when they say so.
type Clock interface {
	Now() time.Time
	// AfterFunc calls f in another goroutine once d has passed, unless stop is called first.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

// SystemClock is the real time.
type SystemClock struct{}

// Now implements Clock.
func (SystemClock) Now() time.Time { return time.Now() }

// AfterFunc implements Clock.
func (SystemClock) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

// Now returns the time on the system's clock.
func (n *Node) Now() time.Time { return n.system.clock.Now() }

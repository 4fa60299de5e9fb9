// Package actortest has what unit tests of actors and supervisors need: a clock that moves only when told to,
// a client, and a keeper that runs inside the test. It is not for other programs.
package actortest

import (
	"slices"
	"sync"
	"time"
)

// Clock implements actors.Clock.
type Clock struct {
	mu     sync.Mutex
	now    time.Time
	timers []*timer // in the order in which they are due
}

type timer struct {
	due time.Time
	f   func()
}

// NewClock returns a clock that stands at the present.
func NewClock() *Clock { return &Clock{now: time.Now()} }

// Now returns the clock's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// AfterFunc has Advance call f once d has passed. If it has passed already, f is called in a new goroutine.
func (c *Clock) AfterFunc(d time.Duration, f func()) (stop func() bool) {
	if d <= 0 {
		return time.AfterFunc(0, f).Stop
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &timer{c.now.Add(d), f}
	c.timers = append(c.timers, t)
	slices.SortStableFunc(c.timers, func(a, b *timer) int { return a.due.Compare(b.due) })
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		before := len(c.timers)
		c.timers = slices.DeleteFunc(c.timers, func(other *timer) bool { return other == t })
		return len(c.timers) < before
	}
}

// Advance moves the clock on by d, and then calls the timers that are due, in order.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	c.now = c.now.Add(d)
	c.mu.Unlock()
	for t := c.takeDue(); t != nil; t = c.takeDue() {
		t.f()
	}
}

func (c *Clock) takeDue() (t *timer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.timers) > 0 && !c.timers[0].due.After(c.now) {
		t, c.timers = c.timers[0], c.timers[1:]
	}
	return t
}

// Next returns how long it is until the next timer, or 0 if there is none.
func (c *Clock) Next() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.timers) == 0 {
		return 0
	}
	return c.timers[0].due.Sub(c.now)
}

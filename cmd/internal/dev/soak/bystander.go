package soak

import (
	"context"
	"sync"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// withBystander runs abuse while another client pings, and returns the slowest ping outside outages. That time is
// reported and not judged, because it also depends on what else the machine does.
func (s *soak) withBystander(abuse func()) (slowest time.Duration) {
	u := s.newUser("bystander", 0)
	must(u, &messages.Ping{}) // it is connected before the abuse begins
	pinging, stop := context.WithCancel(s.ctx)
	var pinger sync.WaitGroup
	defer pinger.Wait()
	defer stop()
	pinger.Go(func() {
		for pause(pinging, 3*time.Millisecond) {
			slowest = max(slowest, u.timeOutsideOutages(func() { must(u, &messages.Ping{}) }))
		}
		u.disconnect()
	})
	abuse()
	return // the pinger sets slowest
}

// timeOutsideOutages returns how long f took, or 0 if an outage may have delayed it.
func (s *soak) timeOutsideOutages(f func()) time.Duration {
	over, began := s.outages.over.Load(), time.Now()
	f()
	if s.outages.anySince(over) {
		return 0
	}
	return time.Since(began).Round(100 * time.Microsecond)
}

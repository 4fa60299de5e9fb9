package host

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// watchList is a set of watches that one goroutine polls together. The goroutine runs only while there is a watch.
type watchList[W comparable] struct {
	mu      sync.Mutex
	notify  map[W]func()
	newest  time.Time // when the last watch was added
	polling bool
}

// add adds a watch, and starts poll unless it is running. Poll must return as soon as nextRound has no watches.
func (l *watchList[W]) add(w W, notify func(), poll func(*watchList[W])) (cancel func() bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.polling {
		l.polling, l.notify = true, map[W]func(){}
		go poll(l)
	}
	l.notify[w], l.newest = notify, time.Now()
	return func() bool { return l.remove(w) != nil }
}

// nextRound returns the watches to check, and the age of the newest.
func (l *watchList[W]) nextRound() (watches []W, age time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.polling = len(l.notify) > 0
	return slices.Collect(maps.Keys(l.notify)), time.Since(l.newest)
}

// fire ends a watch and calls its notify in a new goroutine, unless it was cancelled.
func (l *watchList[W]) fire(w W) {
	if notify := l.remove(w); notify != nil {
		go notify()
	}
}

func (l *watchList[W]) remove(w W) (notify func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.notify, w)
	return l.notify[w]
}

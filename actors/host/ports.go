package host

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

const (
	// The kernel announces no new listener, so ports are polled: often at first, for quick servers.
	firstPortPoll, slowestPortPoll = 2 * time.Millisecond, 50 * time.Millisecond
	// A tree is searched when the sockets on its port change. It is searched again after this long even if they
	// have not, because a stranger's socket may have been passed to it.
	searchAgainAfter = time.Second
)

// portWatcher polls for every wait for a port, with one look at the machine's listeners for all of them.
// Its goroutine runs only while somebody waits.
type portWatcher struct {
	mu      sync.Mutex
	watches map[*portWatch]struct{}
	newest  time.Time // when the last watch was added
	running bool
}

type portWatch struct {
	tree   Tree
	port   int
	notify func()

	// These belong to the watcher's goroutine.
	sockets  []int64
	searched time.Time
}

// Listens reports whether a tree listens on a port now.
func Listens(tree Tree, port int) bool {
	return (&portWatch{tree: tree, port: port}).listening(new(proc.Survey))
}

// WatchPort calls notify in a new goroutine once a tree listens on a port, unless cancel is called first.
func (h *Host) WatchPort(tree Tree, port int, notify func()) (cancel func() bool) {
	p, w := &h.ports, &portWatch{tree: tree, port: port, notify: notify}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.running {
		p.running, p.watches = true, map[*portWatch]struct{}{}
		go p.run()
	}
	p.watches[w], p.newest = struct{}{}, time.Now()
	return func() bool { return p.remove(w) }
}

func (p *portWatcher) remove(w *portWatch) (removed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, removed = p.watches[w]
	delete(p.watches, w)
	return removed
}

func (p *portWatcher) run() {
	for {
		p.mu.Lock()
		watches, age := slices.Collect(maps.Keys(p.watches)), time.Since(p.newest)
		p.running = len(watches) > 0
		p.mu.Unlock()
		if len(watches) == 0 {
			return
		}
		survey := new(proc.Survey)
		for _, w := range watches {
			if w.listening(survey) && p.remove(w) {
				go w.notify()
			}
		}
		time.Sleep(min(firstPortPoll+age/8, slowestPortPoll))
	}
}

func (w *portWatch) listening(survey *proc.Survey) bool {
	sockets := survey.Listeners(w.port)
	if len(sockets) == 0 || slices.Equal(sockets, w.sockets) && time.Since(w.searched) < searchAgainAfter {
		return false
	}
	w.sockets, w.searched = sockets, time.Now()
	ports, _ := w.tree.Ports(survey)
	return slices.Contains(ports, w.port)
}

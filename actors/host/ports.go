package host

import (
	"slices"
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

type portWatch struct {
	tree Tree
	port int

	// These belong to the goroutine of pollPorts.
	sockets  []int64
	searched time.Time
}

// Listens reports whether a tree listens on a port now.
func Listens(tree Tree, port int) bool {
	return (&portWatch{tree: tree, port: port}).listening(new(proc.Survey))
}

// WatchPort calls notify in a new goroutine once a tree listens on a port, unless cancel is called first.
func (h *Host) WatchPort(tree Tree, port int, notify func()) (cancel func() bool) {
	return h.ports.add(&portWatch{tree: tree, port: port}, notify, pollPorts)
}

// pollPorts serves every wait for a port, with one look at the machine's listeners for all of them.
func pollPorts(list *watchList[*portWatch]) {
	for {
		watches, age := list.nextRound()
		if len(watches) == 0 {
			return
		}
		survey := new(proc.Survey)
		for _, w := range watches {
			if w.listening(survey) {
				list.fire(w)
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

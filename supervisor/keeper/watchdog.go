package keeper

import (
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
)

// The keeper replaces a worker that is stopped or hung. So that an idle daemon never wakes, it checks the worker
// only when there is a reason to:
//
//   - the kernel reports that the worker has been stopped
//   - a client is waiting to be accepted
//   - the worker has taken requests, and asks to be checked
//   - the daemon is stopping
const (
	checkInterval = time.Second
	// maxSilence is how many intervals a worker has to answer. They are counted one by one, so that a pause of the
	// whole daemon counts as one.
	maxSilence = 7
)

// watchdog is the state of a check on the active worker.
type watchdog struct {
	tick    <-chan time.Time // nil between checks
	waiting bool             // the worker has not answered yet
	silence int
}

// checkWorker begins a check, unless one is under way.
func (k *keeper) checkWorker() {
	w := k.worker
	if w == nil || w.watchdog.waiting {
		return
	}
	canAnswer := w.serving && slices.Contains(w.abilities, answersPing)
	if canAnswer {
		w.send(frame{Op: opPing})
	}
	if canAnswer || w.suspended {
		w.watchdog = watchdog{tick: time.After(checkInterval), waiting: true}
	}
}

// workerSuspended notes that the kernel has stopped the worker or let it continue.
func (k *keeper) workerSuspended(suspended bool) {
	k.worker.suspended = suspended
	if !suspended {
		k.worker.watchdog.waiting = false
	}
	k.checkWorker()
}

func (k *keeper) watchdogTicks() <-chan time.Time {
	if k.worker == nil {
		return nil
	}
	return k.worker.watchdog.tick
}

func (k *keeper) watchdogTicked() {
	w := k.worker
	dog := &w.watchdog
	dog.tick = nil
	if !dog.waiting {
		if k.stopping || w.suspended {
			k.checkWorker()
		}
		return
	}
	dog.silence++
	if dog.silence > maxSilence {
		w.kill()
		return
	}
	if dog.silence == maxSilence {
		w.failure = fmt.Errorf("the worker did not answer for %v", maxSilence*checkInterval)
		_ = w.process.Signal(unix.SIGQUIT) // A hung worker then logs where each of its goroutines is, and exits.
	}
	dog.tick = time.After(checkInterval)
}

// listener is a listening socket, which the keeper watches but never accepts from.
type listener struct {
	fd   int
	file *os.File
}

// listen takes over listening sockets, in place of those that had their names.
func (k *keeper) listen(sockets host.Files) {
	for name, fd := range sockets {
		if old, ok := k.listeners[name]; ok {
			old.file.Close()
		}
		_ = unix.SetNonblock(fd, true) // It fails only for a bad descriptor.
		k.listeners[name] = listener{fd, os.NewFile(uintptr(fd), name)}
		go k.listeners[name].watch(k.clientWaiting)
	}
}

// watch reports, at most once in an interval, that a client is waiting. It returns when the listener is closed.
func (l listener) watch(clientWaiting chan<- struct{}) {
	raw, err := l.file.SyscallConn()
	for err == nil {
		err = raw.Read(func(fd uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready > 0
		})
		clientWaiting <- struct{}{}
		time.Sleep(checkInterval)
	}
}

// Busy is called by the worker before each request, since a request is what can make an actor hang. It has the
// keeper check the worker an interval later. It is cheap, and safe in any goroutine.
func (r *Remote) Busy() {
	r.reportServing()
	if r.checkDue.Load() || !r.checkDue.CompareAndSwap(false, true) || r.require(checksWorker) != nil {
		return
	}
	time.AfterFunc(checkInterval, func() {
		r.checkDue.Store(false)
		r.tell(frame{Op: opCheck})
	})
}

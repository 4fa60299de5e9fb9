package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
)

const (
	// workerTimeout is how long a worker has to say that it is ready, to take a frame, or to retire.
	workerTimeout = 10 * time.Second

	firstRespawnDelay = 50 * time.Millisecond
	maxRespawnDelay   = 5 * time.Second
	// stableUptime is how long a worker must have run for its crash not to count as one of a series.
	stableUptime = 10 * time.Second

	// linkFD is where a worker finds its link.
	linkFD = 3
)

// A build is the binary and the settings that a worker is started from. The binary is held open, because the file
// at its path may be a broken one by the time of a crash.
type build struct {
	binary   *os.File
	settings []byte // nil until a worker has read them
}

// worker is a worker process, as the keeper sees it.
type worker struct {
	pid         int
	process     *os.Process // unlike pid, safe to signal from any goroutine
	link        *link
	build       *build
	started     time.Time
	timer       *time.Timer
	restartSeqs []uint64 // the restart requests that this candidate answers

	abilities []host.Ability
	watchdog  watchdog

	ready, serving, retiring bool
	suspended                bool // by a signal
	failure                  error
	// A worker's exit is handled once it is reaped and its last frame is read, which come in either order.
	status    *syscall.WaitStatus
	linkEnded bool
}

// workerEvent is news of a worker for the keeper's loop: a frame, the end of the link, or a timeout.
type workerEvent struct {
	from                *worker
	frame               frame
	linkEnded, timedOut bool
}

// send kills a worker that does not read its link, so that the keeper does not hang with it.
func (w *worker) send(f frame) {
	_ = w.link.conn.SetWriteDeadline(time.Now().Add(workerTimeout)) // It fails only if the send will too.
	if err := w.link.send(f); err != nil && !errors.Is(err, unix.EPIPE) {
		// Kill it first, or it would take the end of the link for the keeper's death and stop every child.
		_ = w.process.Kill() // it may be dead already
		w.link.conn.Close()
	}
}

// resume lets a worker go on if somebody has suspended it.
func (w *worker) resume() { _ = w.process.Signal(unix.SIGCONT) } // it may be dead already

// orderExit tells a worker to retire or shut down.
func (w *worker) orderExit(order op) {
	w.resume()
	w.send(frame{Op: order})
}

// kill kills the worker's whole group, since a broken binary may be a script with children.
func (w *worker) kill() {
	if w.status == nil {
		_ = unix.Kill(-w.pid, unix.SIGKILL) // It is not reaped, so its group id cannot have been reused.
	}
}

func (k *keeper) startTimeout(w *worker) {
	w.timer = time.AfterFunc(workerTimeout, func() { k.events <- workerEvent{from: w, timedOut: true} })
}

func (k *keeper) startFromDisk(path string) error {
	binary, err := os.Open(path)
	if err != nil {
		return err
	}
	if err = k.start(&build{binary: binary}); err != nil {
		binary.Close()
		return fmt.Errorf("cannot run %s: %w", path, err)
	}
	return nil
}

// start starts a candidate, which touches nothing until it is activated.
func (k *keeper) start(b *build) error {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ends[1])
	l, err := newLink(ends[0])
	if err != nil {
		return err
	}
	path := fmt.Sprintf("/proc/%d/fd/%d", k.family.Keeper, b.binary.Fd())
	cmd := &host.Command{Path: path, Argv: k.Argv, Stdio: [3]int{k.spawner.null, 2, 2}}
	pid, err := k.spawner.spawn(cmd, nil, ends[1])
	if err != nil {
		l.conn.Close()
		return err
	}
	process, _ := os.FindProcess(pid) // never fails on Linux
	w := &worker{pid: pid, process: process, link: l, build: b, started: time.Now()}
	k.candidate = w
	k.startTimeout(w)
	w.send(frame{Op: opHello, Version: linkVersion, Abilities: abilities, Family: &k.family, Settings: b.settings})
	go func() {
		for {
			f, err := l.receive()
			k.events <- workerEvent{from: w, frame: f, linkEnded: err != nil}
			if err != nil {
				return
			}
		}
	}()
	return nil
}

// restart starts a candidate from the binary and the settings that are on disk now. Unless seq is 0, it identifies
// the request to answer if that fails.
func (k *keeper) restart(seq uint64) {
	var err error
	switch {
	case k.stopping:
		err = errors.New("the daemon is stopping")
	case k.candidate == nil:
		err = k.startFromDisk(k.Binary)
	case seq == 0:
		// The present candidate may have read the disk before the SIGHUP, or be the last good build, so another
		// must follow.
		k.restartPending = true
	}
	if err != nil {
		k.reportStartFailure([]uint64{seq}, err)
		return
	}
	k.candidate.restartSeqs = append(k.candidate.restartSeqs, seq)
}

func (k *keeper) reportStartFailure(restartSeqs []uint64, err error) {
	k.Log.Error().Err(err).Msg("cannot start a new worker; nothing has changed")
	for _, seq := range restartSeqs {
		if seq != 0 && k.worker != nil {
			k.worker.send(result(seq, errors.New(err.Error())))
		}
	}
}

// handleEvent acts on news of a worker.
func (k *keeper) handleEvent(event workerEvent) {
	w := event.from
	switch {
	case event.linkEnded:
		w.linkEnded = true
		// The worker is exiting, and the kill changes nothing; or it is of no use without its link.
		w.kill()
		k.workerExited(w)
	case event.timedOut:
		if w == k.candidate && !w.ready || w.retiring {
			w.failure = fmt.Errorf("it did not answer within %v", workerTimeout)
			w.kill()
		}
	case w == k.worker:
		k.serve(w, event.frame)
	case w == k.candidate && event.frame.Op == opReady && !k.stopping:
		k.candidateReady(w, event.frame)
	}
}

// candidateReady handles a candidate's report on whether it can serve.
func (k *keeper) candidateReady(w *worker, f frame) {
	w.timer.Stop()
	switch {
	case f.Version != linkVersion:
		w.failure = fmt.Errorf("the new binary speaks link version %d and the running keeper %d; "+
			"stop the daemon and start it again", f.Version, linkVersion)
	case f.Error != "":
		w.failure = errors.New(f.Error)
	}
	if w.failure != nil {
		w.kill()
		return
	}
	w.ready, w.build.settings, w.abilities = true, f.Settings, f.Abilities
	if k.worker == nil {
		k.activate()
		return
	}
	k.worker.retiring = true
	k.worker.orderExit(opRetire)
	k.startTimeout(k.worker)
}

// activate makes the candidate the active worker, and sends it every holding and the listening sockets.
func (k *keeper) activate() {
	w := k.candidate
	k.worker, k.candidate, k.respawn = w, nil, nil
	w.resume()
	for _, h := range k.holdings {
		w.send(frame{Op: opHolding, Holding: *h})
	}
	sockets := host.Files{}
	for name, l := range k.listeners {
		sockets[name] = l.fd
	}
	w.send(frame{Op: opBegin, Holding: host.Holding{Files: sockets}})
}

// workerServing notes that a worker has adopted everything, which makes its build the last good one.
func (k *keeper) workerServing(w *worker) {
	if k.lastGood != nil && k.lastGood != w.build {
		k.lastGood.binary.Close()
	}
	w.serving, k.lastGood = true, w.build
	k.Serving()
	if k.stopping {
		k.checkWorker()
	}
}

// workerExited decides what follows a worker's exit. It does nothing until the worker is reaped and its link has
// ended.
func (k *keeper) workerExited(w *worker) {
	if w.status == nil || !w.linkEnded {
		return
	}
	w.timer.Stop()
	w.link.conn.Close()
	_ = w.process.Release() // fails only the second time
	if w.build != k.lastGood {
		w.build.binary.Close()
	}
	cause := cmp.Or(w.failure, fmt.Errorf("the worker %s", describeExit(*w.status)))
	wasCandidate := w == k.candidate
	if wasCandidate {
		k.candidate = nil
	} else {
		k.worker = nil
	}
	switch {
	case k.stopping:
		return
	case k.lastGood == nil:
		k.stop(cause)
		return
	case wasCandidate:
		k.reportStartFailure(w.restartSeqs, cause)
	case !w.retiring:
		k.Log.Error().Int("worker_pid", w.pid).Msgf("%v; starting another", cause)
	}
	switch {
	case k.worker != nil:
	case k.candidate == nil:
		// KILL comes from outside, so it is no sign that the worker will fail again.
		if w.serving && (w.status.Signal() == unix.SIGKILL || time.Since(w.started) > stableUptime) {
			k.crashes = 0
		}
		k.scheduleRespawn()
	case k.candidate.ready:
		k.activate()
	}
}

func (k *keeper) scheduleRespawn() {
	k.respawn = time.After(respawnDelay(k.crashes))
	k.crashes++
}

// respawnDelay is the pause before a new worker, after so many crashes in a row.
func respawnDelay(crashes int) time.Duration {
	if crashes == 0 {
		return 0
	}
	return min(firstRespawnDelay<<min(crashes-1, 10), maxRespawnDelay)
}

// respawnWorker replaces a dead worker with one of the last good build.
func (k *keeper) respawnWorker() {
	k.respawn = nil
	if k.candidate != nil {
		return
	}
	if err := k.start(k.lastGood); err != nil {
		k.reportStartFailure(nil, err)
		k.scheduleRespawn()
	}
}

func describeExit(status syscall.WaitStatus) string {
	if status.Signaled() {
		return "was ended by " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("exited with status %d", status.ExitStatus())
}

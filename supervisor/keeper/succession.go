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
	// patience is how long a worker has to say that it is ready, to take a frame, or to retire.
	patience = 10 * time.Second

	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 5 * time.Second
	// A worker that fails by itself sooner than this is taken to keep failing.
	settled = 10 * time.Second

	// linkFD is where a worker finds its link.
	linkFD = 3
)

// build is what makes a worker. The binary is held open, because the file at
// its path may be a broken one by the time of a crash.
type build struct {
	binary   *os.File
	settings []byte // nil until a worker has read them
}

// worker is a worker process, as the keeper sees it.
type worker struct {
	pid     int
	process *os.Process // for any goroutine
	link    *link
	build   *build
	started time.Time
	timer   *time.Timer
	asked   []uint64 // the restart requests that this candidate answers

	ready, serving, retiring bool
	refusal                  error
	// It is buried once it is reaped and its last frame is read, in either order.
	status  *syscall.WaitStatus
	drained bool
}

// letter is news of a worker for the keeper's loop: a frame, the end of the link, or lateness.
type letter struct {
	from        *worker
	frame       frame
	ended, late bool
}

// send gives up on a worker that does not listen, rather than hang with it.
func (w *worker) send(f frame) {
	_ = w.link.conn.SetWriteDeadline(time.Now().Add(patience)) // fails only when the send will
	if err := w.link.send(f); err != nil && !errors.Is(err, unix.EPIPE) {
		// In this order, or it would take the end of the link for the keeper's death, and stop every child.
		_ = w.process.Kill() // it may be dead already
		w.link.conn.Close()
	}
}

// dismiss orders a worker to end, even one that somebody has suspended.
func (w *worker) dismiss(order op) {
	_ = w.process.Signal(unix.SIGCONT) // it may be dead already
	w.send(frame{Op: order})
}

// kill takes the worker's group, since a broken binary may be a script with children.
func (w *worker) kill() {
	if w.status == nil {
		_ = unix.Kill(-w.pid, unix.SIGKILL) // not reaped, so the group is still its own
	}
}

func (k *keeper) expect(w *worker) {
	w.timer = time.AfterFunc(patience, func() { k.inbox <- letter{from: w, late: true} })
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

// start makes a candidate. It touches nothing until it is put in charge.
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
	cmd := &host.Command{Path: fmt.Sprintf("/proc/%d/fd/%d", k.family.Keeper, b.binary.Fd()), Argv: k.Argv, Stdio: [3]int{k.spawner.null, 2, 2}}
	pid, err := k.spawner.spawn(cmd, nil, ends[1])
	if err != nil {
		l.conn.Close()
		return err
	}
	process, _ := os.FindProcess(pid) // never fails on Linux
	w := &worker{pid: pid, process: process, link: l, build: b, started: time.Now()}
	k.candidate = w
	k.expect(w)
	w.send(frame{Op: opHello, Version: linkVersion, Family: &k.family, Settings: b.settings})
	go func() {
		for {
			f, err := l.receive()
			k.inbox <- letter{from: w, frame: f, ended: err != nil}
			if err != nil {
				return
			}
		}
	}()
	return nil
}

// restart tries the binary and the settings that are on disk now. Seq, unless 0, is a request to answer.
func (k *keeper) restart(seq uint64) {
	var err error
	switch {
	case k.stopping:
		err = errors.New("the daemon is stopping")
	case k.candidate == nil:
		err = k.startFromDisk(k.Binary)
	case seq == 0:
		k.again = true // this one may have read the disk already, or be the last good build
	}
	if err != nil {
		k.refuse([]uint64{seq}, err)
		return
	}
	k.candidate.asked = append(k.candidate.asked, seq)
}

func (k *keeper) refuse(asked []uint64, err error) {
	k.Log.Error().Err(err).Msg("cannot start a new worker; nothing has changed")
	for _, seq := range asked {
		if seq != 0 && k.worker != nil {
			k.worker.send(result(seq, errors.New(err.Error())))
		}
	}
}

func (k *keeper) receive(l letter) {
	w := l.from
	switch {
	case l.ended:
		w.drained = true
		// It is exiting, and this changes nothing; or it is of no more use.
		w.kill()
		k.bury(w)
	case l.late:
		if w == k.candidate && !w.ready || w.retiring {
			w.refusal = fmt.Errorf("it did not answer within %v", patience)
			w.kill()
		}
	case w == k.worker:
		k.serve(w, l.frame)
	case w == k.candidate && l.frame.Op == opReady && !k.stopping:
		k.examine(w, l.frame)
	}
}

// examine takes a candidate's word on whether it can serve.
func (k *keeper) examine(w *worker, f frame) {
	w.timer.Stop()
	switch {
	case f.Version != linkVersion:
		w.refusal = fmt.Errorf("the new binary speaks link version %d and the running keeper %d; stop the daemon and start it again", f.Version, linkVersion)
	case f.Error != "":
		w.refusal = errors.New(f.Error)
	}
	if w.refusal != nil {
		w.kill()
		return
	}
	w.ready, w.build.settings = true, f.Settings
	if k.worker == nil {
		k.enthrone()
		return
	}
	k.worker.retiring = true
	k.worker.dismiss(opRetire)
	k.expect(k.worker)
}

// enthrone hands everything to the candidate.
func (k *keeper) enthrone() {
	w := k.candidate
	k.worker, k.candidate, k.respawn = w, nil, nil
	for _, h := range k.holdings {
		w.send(frame{Op: opHolding, Holding: *h})
	}
	w.send(frame{Op: opBegin, Holding: host.Holding{Files: k.Listeners}})
}

// promote notes that a worker has adopted everything, which proves its build.
func (k *keeper) promote(w *worker) {
	if k.proven != nil && k.proven != w.build {
		k.proven.binary.Close()
	}
	w.serving, k.proven = true, w.build
	k.Serving()
}

// bury decides what follows a worker's end.
func (k *keeper) bury(w *worker) {
	if w.status == nil || !w.drained {
		return
	}
	w.timer.Stop()
	w.link.conn.Close()
	_ = w.process.Release() // fails only the second time
	if w.build != k.proven {
		w.build.binary.Close()
	}
	cause := cmp.Or(w.refusal, fmt.Errorf("the worker %s", describe(*w.status)))
	wasCandidate := w == k.candidate
	if wasCandidate {
		k.candidate = nil
	} else {
		k.worker = nil
	}
	switch {
	case k.stopping:
		return
	case k.proven == nil:
		k.stop(cause)
		return
	case wasCandidate:
		k.refuse(w.asked, cause)
	case !w.retiring:
		k.Log.Error().Int("worker_pid", w.pid).Msgf("%v; starting another", cause)
	}
	switch {
	case k.worker != nil:
	case k.candidate == nil:
		// KILL comes from outside, so it says nothing against the worker.
		if w.serving && (w.status.Signal() == unix.SIGKILL || time.Since(w.started) > settled) {
			k.crashes = 0
		}
		k.backOff()
	case k.candidate.ready:
		k.enthrone()
	}
}

func (k *keeper) backOff() {
	k.respawn = time.After(backoff(k.crashes))
	k.crashes++
}

// backoff is the pause before a new worker, after so many crashes in a row.
func backoff(crashes int) time.Duration {
	if crashes == 0 {
		return 0
	}
	return min(firstBackoff<<min(crashes-1, 10), maxBackoff)
}

// recover replaces a dead worker with one like it.
func (k *keeper) recover() {
	k.respawn = nil
	if k.candidate != nil {
		return
	}
	if err := k.start(k.proven); err != nil {
		k.refuse(nil, err)
		k.backOff()
	}
}

func describe(status syscall.WaitStatus) string {
	if status.Signaled() {
		return "was ended by " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("exited with status %d", status.ExitStatus())
}

// Package keeper is the daemon's parent process, and the worker's link to it.
//
// The keeper spawns and reaps every child, and holds a copy of each descriptor that the worker gives it. It knows
// nothing of terminals, requests or settings, so it seldom has to change: that is what lets an old keeper serve a
// new worker. All its state belongs to one loop.
//
// The package is part of the daemon. Its released names keep working, but programs should use the packages
// messages and bridge/client.
package keeper

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// Options is what the keeper is given.
type Options struct {
	Binary    string     // the path at which a restart looks for the worker
	Argv      []string   // the worker's arguments
	Listeners host.Files // handed to each worker
	Log       zerolog.Logger
	Orders    <-chan os.Signal  // from CatchOrders
	Rebound   <-chan host.Files // listening sockets that replace those of their names

	// Starter is the pid of a process that waits for the daemon to start, and may share its cgroup. It may be 0.
	Starter int

	Serving  func() // called each time that a worker has begun to serve
	Stopping func() // called once, before anything is stopped
}

type keeper struct {
	Options
	family   family
	spawner  *spawner
	cgroups  *cgroups
	holdings map[string]*host.Holding
	children map[int]*host.Holding // not yet reaped, by pid
	probes   chan struct{}         // has a place for each probe that may run at once

	listeners     map[string]listener
	clientWaiting chan struct{}

	worker         *worker          // the active worker; nil while it is being replaced
	candidate      *worker          // a worker that is starting, to become the active one
	lastGood       *build           // the last build that served, and so the one to use after a crash
	restartPending bool             // a SIGHUP has come since the candidate was chosen
	crashes        int              // how many workers have crashed in a row
	respawn        <-chan time.Time // fires when it is time to replace a crashed worker
	events         chan workerEvent

	stopping bool
	failure  error
}

// CatchOrders catches the signals that a keeper obeys. Call it before creating anything that would be left behind
// if one of them killed the process.
func CatchOrders() <-chan os.Signal {
	orders := make(chan os.Signal, 8)
	signal.Notify(orders, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	return orders
}

// Run is the keeper. It returns when the daemon has stopped, or could not start.
func Run(opts Options) error {
	// Orphans are handed to the main thread. If we are on it, parking it keeps it from spawning, so that its list
	// of children holds only orphans.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	result := make(chan error)
	go func() { result <- run(opts) }()
	return <-result
}

func run(opts Options) error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot become a subreaper (%w); use Linux 5.3 or a newer sandbox", err)
	}
	spawner, err := newSpawner()
	if err != nil {
		return err
	}
	k := &keeper{
		Options: opts, spawner: spawner, events: make(chan workerEvent),
		family:   family{Keeper: os.Getpid(), Instance: rand.Text()[:10], Started: time.Now()},
		holdings: map[string]*host.Holding{}, children: map[int]*host.Holding{},
		probes: make(chan struct{}, maxProbes), listeners: map[string]listener{}, clientWaiting: make(chan struct{}),
	}
	k.cgroups = claimCgroup(&k.family, opts.Starter)
	defer k.family.Cgroup.Release()
	k.listen(k.Listeners)
	// SIGCHLD has its own channel, so that a burst of exits cannot crowd out a SIGTERM.
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)

	if err := k.startFromDisk("/proc/self/exe"); err != nil {
		k.stop(err)
	}
	for !k.stopping || k.worker != nil || k.candidate != nil {
		select {
		case <-exits:
			k.reap()
		case event := <-k.events:
			k.handleEvent(event)
		case <-k.cgroups.retry:
			k.cgroups.removeLingering()
		case <-k.respawn:
			k.respawnWorker()
		case sig := <-k.Orders:
			k.handleSignal(sig)
		case <-k.clientWaiting:
			k.checkWorker()
		case <-k.watchdogTicks():
			k.watchdogTicked()
		case sockets := <-k.Rebound:
			k.rebound(sockets)
		}
		if k.restartPending && k.candidate == nil && (k.worker == nil || k.worker.serving) {
			k.restartPending = false
			k.restart(0)
		}
	}
	return errors.Join(k.failure, k.endRemaining())
}

func (k *keeper) handleSignal(sig os.Signal) {
	k.Log.Info().Str("signal", unix.SignalName(sig.(syscall.Signal))).Msg("received")
	switch {
	case sig == unix.SIGHUP:
		k.restart(0)
	case k.stopping && k.worker != nil:
		// A second request means that the worker may be stuck. endRemaining then ends the children.
		k.worker.kill()
	default:
		k.stop(nil)
	}
}

func (k *keeper) rebound(sockets host.Files) {
	k.listen(sockets)
	if k.worker != nil {
		k.worker.send(frame{Op: opListen, Holding: host.Holding{Files: sockets}})
	}
}

// serve does what the active worker asks.
func (k *keeper) serve(w *worker, f frame) {
	switch f.Op {
	case opHold:
		w.send(k.hold(f))
	case opRelease:
		if h := k.holdings[f.Key]; h != nil {
			h.Files.Close(f.Names...)
		}
	case opForget:
		k.forget(f.Key)
	case opProbe:
		go func() { w.send(k.probe(f)) }()
	case opCheck:
		k.checkWorker()
	case opPong:
		w.watchdog.waiting = false
	case opServing:
		k.workerServing(w)
	case opRestart:
		k.restart(f.Seq)
	case opStop:
		k.stop(nil)
	default:
		w.send(result(f.Seq, fmt.Errorf("this keeper does not know %q; stop the daemon and start it again", f.Op)))
	}
}

// maxProbes bounds the threads that wait for /proc, since the keeper may be unable to get more.
const maxProbes = 4

func (k *keeper) probe(f frame) frame {
	k.probes <- struct{}{}
	defer func() { <-k.probes }()
	return frame{Op: opResult, Seq: f.Seq, Foreground: new(proc.Probe(f.TTY, f.Pid))}
}

func (k *keeper) hold(f frame) frame {
	h, reply := &f.Holding, result(f.Seq, nil)
	k.forget(h.Key) // A service can reuse the key of a dropped run before that run has been forgotten.
	var err error
	if !f.complete() || usesReservedDescriptors(h.Files) {
		err = unix.EMFILE
	} else if f.Command != nil {
		for i, name := range fileStdio {
			f.Command.Stdio[i] = k.spawner.null
			if fd, lent := h.Files[name]; lent {
				f.Command.Stdio[i] = fd
			}
		}
		pidfd := -1
		if h.Pid, err = k.spawnChild(f.Command, &pidfd); err == nil {
			h.Files[host.FilePidfd], k.children[h.Pid] = pidfd, h
			reply.Pid, reply.Files = h.Pid, host.Files{host.FilePidfd: pidfd}
		}
		h.Files.Close(fileStdio[:]...)
	}
	if err != nil {
		h.Files.CloseAll()
		return result(f.Seq, err)
	}
	k.holdings[h.Key] = h
	return reply
}

func (k *keeper) spawnChild(cmd *host.Command, pidfd *int) (int, error) {
	return k.cgroups.spawnIn(cmd.Cgroup, func(cgroupFD int) (int, error) {
		return k.spawner.spawnChild(cmd, pidfd, cgroupFD)
	})
}

// usesReservedDescriptors reports whether files take any of the last descriptors, without which no worker could be
// started. The kernel gives out the lowest that is free, so a high number means that few are left.
func usesReservedDescriptors(files host.Files) bool {
	const reserve = 12
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // It fails only for a bad resource.
	for _, fd := range files {
		if uint64(fd+reserve) >= limit.Cur {
			return true
		}
	}
	return false
}

func (k *keeper) forget(key string) {
	h := k.holdings[key]
	if h == nil {
		return
	}
	if k.children[h.Pid] == h {
		// Once forgotten, the child could never be stopped. It is not reaped, so its group id cannot have been
		// reused.
		_ = unix.Kill(-h.Pid, unix.SIGKILL)
	}
	h.Files.CloseAll()
	delete(k.holdings, key)
}

// reap is the daemon's only call of wait, because a second caller would take exit statuses away from it.
func (k *keeper) reap() {
	for {
		var status syscall.WaitStatus
		var used syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED|syscall.WCONTINUED, &used)
		if err == syscall.EINTR {
			continue
		}
		switch {
		case pid <= 0:
			return
		case status.Exited() || status.Signaled():
			k.reaped(pid, status, &used)
		case k.worker != nil && pid == k.worker.pid:
			k.workerSuspended(!status.Continued())
		}
	}
}

// reaped records the exit of a child or a worker. The exit of an orphan needs no record.
func (k *keeper) reaped(pid int, status syscall.WaitStatus, used *syscall.Rusage) {
	defer k.cgroups.reaped(pid)
	if h := k.children[pid]; h != nil {
		delete(k.children, pid)
		h.Exit = &host.Exit{Status: status, At: time.Now(), Usage: k.cgroups.usage(pid, used)}
		if k.worker != nil {
			k.worker.send(frame{Op: opExited, Holding: host.Holding{Key: h.Key, Exit: h.Exit}})
		}
		return
	}
	for _, w := range []*worker{k.worker, k.candidate} {
		if w != nil && w.pid == pid {
			w.status = &status
			// Its frames stay readable, and a process that it left running cannot keep the link open.
			_ = w.link.conn.CloseRead()
			k.workerExited(w)
		}
	}
}

func (k *keeper) stop(failure error) {
	if k.stopping {
		return
	}
	k.stopping, k.failure, k.respawn = true, failure, nil
	k.Stopping()
	if k.candidate != nil {
		k.candidate.kill()
	}
	if k.worker != nil {
		k.worker.orderExit(opShutdown)
		k.checkWorker()
	}
}

// endRemaining ends every process that is left. There is none unless the worker was not there to end them.
func (k *keeper) endRemaining() error {
	const gracePeriod = 3 * time.Second
	for _, h := range k.holdings {
		h.Files.CloseAll() // This hangs up the terminals.
	}
	everything := proc.Family{Keeper: k.family.Keeper, Instance: k.family.Instance}.Everything()
	defer k.reap() // This reaps the processes that die last.
	if left := host.End(everything, gracePeriod, k.reap); left != nil {
		return fmt.Errorf("processes %v outlived KILL", left)
	}
	return nil
}

func result(seq uint64, err error) frame {
	f := frame{Op: opResult, Seq: seq}
	if err != nil {
		f.Error = err.Error()
		f.Errno, _ = errors.AsType[syscall.Errno](err)
	}
	return f
}

package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// Remote is the worker's end of the link. It implements host.Keeper.
type Remote struct {
	// NoCgroup says why the keeper gives no tree a cgroup, or is nil.
	NoCgroup error
	Family   proc.Family
	Started  time.Time // when the keeper started
	// Settings are those of the worker that this one replaces after a crash, or nil if it must read its own.
	Settings []byte

	// Listen calls these, and they may be set before it. Check calls done unless the worker is hung.
	// Rebound takes over listening sockets that replace those of their names.
	Check   func(done func())
	Rebound func(listeners host.Files)

	abilities []host.Ability
	checkDue  atomic.Bool
	serving   sync.Once

	link    *link
	mu      sync.Mutex
	seq     uint64
	waiting map[uint64]chan frame // nil once the keeper is gone
	queued  []frame               // by tellLater
	sending sync.Mutex            // keeps those frames in order
}

// Order is why a worker must end.
type Order int

// The orders.
const (
	Retire   Order = iota // another worker takes over
	Shutdown              // the daemon stops
	Orphaned              // the keeper is dead
)

var errKeeperGone = messages.Unavailable.Errorf("the daemon is stopping: its keeper is gone")

// Connect opens the link to the keeper that started this process.
func Connect() (*Remote, error) {
	l, err := newLink(linkFD)
	if err != nil {
		return nil, fmt.Errorf("only a keeper can start a worker: %w", err)
	}
	hello, err := l.receive()
	if err != nil {
		return nil, err
	}
	r := &Remote{
		link: l, Settings: hello.Settings, abilities: hello.Abilities, waiting: map[uint64]chan frame{},
		Check: func(done func()) { done() }, Rebound: host.Files.CloseAll,
	}
	if hello.Version != linkVersion {
		err := fmt.Errorf("the keeper speaks link version %d and this binary %d", hello.Version, linkVersion)
		r.Refuse(err)
		return nil, err
	}
	r.Family = proc.Family{Keeper: hello.Family.Keeper, Worker: os.Getpid(), Instance: hello.Family.Instance}
	r.Family.Cgroup = string(hello.Family.Cgroup)
	if r.Family.Cgroup == "" {
		r.NoCgroup = errors.New(cmp.Or(hello.Family.NoCgroup,
			"the running keeper is older than this binary; stop the daemon and start it again"))
	}
	r.Started = hello.Family.Started
	return r, nil
}

// Refuse tells the keeper why this worker cannot serve.
func (r *Remote) Refuse(why error) {
	r.tell(frame{Op: opReady, Version: linkVersion, Error: why.Error()})
}

// TakeOver waits until this worker is the only one, and returns what the keeper holds.
func (r *Remote) TakeOver(settings []byte) (holdings []host.Holding, listeners host.Files, err error) {
	r.tell(frame{Op: opReady, Version: linkVersion, Settings: settings, Abilities: []host.Ability{answersPing}})
	for {
		f, err := r.link.receive()
		switch {
		case err != nil:
			return nil, nil, err
		case !f.complete():
			return nil, nil, fmt.Errorf("cannot adopt %s: %w", f.Key, unix.EMFILE)
		case f.Op == opBegin:
			return holdings, f.Files, nil
		}
		holdings = append(holdings, f.Holding)
	}
}

// reportServing must come before the first reply to a client. If the first worker dies before this, the keeper takes
// it for a failed start and stops.
func (r *Remote) reportServing() { r.serving.Do(func() { r.tell(frame{Op: opServing}) }) }

// Listen reports the worker as serving, and passes on what the keeper says until it is gone.
func (r *Remote) Listen(reaped func(key string, exit host.Exit), order func(Order)) {
	r.reportServing()
	for {
		f, err := r.link.receive()
		if err != nil {
			break
		}
		switch f.Op {
		case opResult:
			r.mu.Lock()
			if waiter := r.waiting[f.Seq]; waiter != nil {
				waiter <- f
			}
			delete(r.waiting, f.Seq)
			r.mu.Unlock()
		case opExited:
			reaped(f.Key, *f.Exit)
		case opListen:
			r.Rebound(f.Files)
		case opPing:
			r.Check(func() { go r.tell(frame{Op: opPong}) })
		case opRetire:
			order(Retire)
		case opShutdown:
			order(Shutdown)
		}
	}
	r.mu.Lock()
	for _, waiter := range r.waiting {
		close(waiter)
	}
	r.waiting = nil
	r.mu.Unlock()
	order(Orphaned)
}

// tell sends a frame that gets no reply. It ignores a failure, which means that the keeper is gone: Listen reports
// that.
func (r *Remote) tell(f frame) { _ = r.link.send(f) }

// tellLater sends a frame from a goroutine, so that no actor waits for a busy keeper.
func (r *Remote) tellLater(f frame) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queued = append(r.queued, f)
	go r.flush()
}

func (r *Remote) flush() {
	r.sending.Lock()
	defer r.sending.Unlock()
	r.mu.Lock()
	queued := r.queued
	r.queued = nil
	r.mu.Unlock()
	for _, f := range queued {
		r.tell(f)
	}
}

func (r *Remote) ask(f frame) (frame, error) {
	waiter := make(chan frame, 1)
	r.mu.Lock()
	if r.waiting == nil {
		r.mu.Unlock()
		return frame{}, errKeeperGone
	}
	r.seq++
	f.Seq, r.waiting[r.seq] = r.seq, waiter
	r.mu.Unlock()

	if err := r.link.send(f); err != nil {
		r.mu.Lock()
		delete(r.waiting, f.Seq)
		r.mu.Unlock()
		return frame{}, err
	}
	reply, ok := <-waiter
	switch {
	case !ok:
		return reply, errKeeperGone
	case reply.Errno != 0:
		return reply, reply.Errno
	case reply.Error != "":
		return reply, errors.New(reply.Error)
	}
	return reply, nil
}

// require fails with unsupported unless the keeper has named each of the abilities.
func (r *Remote) require(needs ...host.Ability) error {
	for _, need := range needs {
		if !slices.Contains(r.abilities, need) {
			return messages.Unsupported.Errorf(
				"the running keeper is older than this binary and lacks %q; stop the daemon and start it again", need)
		}
	}
	return nil
}

// Hold implements host.Keeper.
func (r *Remote) Hold(h host.Holding, cmd *host.Command) (pid, pidfd int, err error) {
	if cmd != nil {
		if err := r.require(cmd.Needs...); err != nil {
			return 0, 0, err
		}
		h.Files = maps.Clone(h.Files)
		for i, fd := range cmd.Stdio {
			if fd >= 0 {
				h.Files[fileStdio[i]] = fd
			}
		}
	}
	r.flush() // The key may have been used before, and a late order to forget it would kill the new child.
	reply, err := r.ask(frame{Op: opHold, Holding: h, Command: cmd})
	if err == nil && !reply.complete() {
		r.Forget(h.Key)
		err = unix.EMFILE
	}
	return reply.Pid, reply.Files[host.FilePidfd], err
}

// Release implements host.Keeper.
func (r *Remote) Release(key string, names ...string) {
	r.tellLater(frame{Op: opRelease, Holding: host.Holding{Key: key}, Names: names})
}

// Forget implements host.Keeper.
func (r *Remote) Forget(key string) {
	r.tellLater(frame{Op: opForget, Holding: host.Holding{Key: key}})
}

// Probe implements host.Keeper.
func (r *Remote) Probe(tty uint64, pgrp int) (proc.Foreground, error) {
	reply, err := r.ask(frame{Op: opProbe, TTY: tty, Holding: host.Holding{Pid: pgrp}})
	if err != nil {
		return proc.Foreground{}, err
	}
	return *reply.Foreground, nil
}

// Restart asks for a new worker. It returns only if there will be none; otherwise the order to Retire comes.
func (r *Remote) Restart() error {
	_, err := r.ask(frame{Op: opRestart})
	return err
}

// Stop asks for the order to Shutdown.
func (r *Remote) Stop() { r.tell(frame{Op: opStop}) }

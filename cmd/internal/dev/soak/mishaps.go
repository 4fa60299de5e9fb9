package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// mishaps are done to a daemon from outside.
var mishaps = []episode{
	{scene: scene{"a stopped worker", (*user).stopWorker}},
	{scene: scene{"a deleted socket", (*user).deleteSocket}},
	{scene: scene{"a stalled audit log", (*user).stallAudit}, daemon: testdaemon.Options{
		// The FIFO needs a reader from the start, so the keeper inherits a descriptor that it never reads.
		Config: `audit.path = "audit"`, Wrapper: []string{"sh", "-c", `mkfifo audit && exec "$@" 9<>audit`, "sh"},
	}},
}

// within requires that check passes before the limit. It is given a context that ends then.
func (u *user) within(limit time.Duration, what string, check func(context.Context) error) {
	ctx, cancel := context.WithTimeout(u.ctx, limit)
	defer cancel()
	began := time.Now()
	err := testdaemon.Await(ctx, func() error { return check(ctx) })
	if err != nil {
		u.failf("expected within %v that %s, but: %v", limit, what, err)
	}
	fmt.Fprintf(u.out, "%s: %s after %v\n", u.scene, what, time.Since(began).Round(time.Millisecond))
}

// stopWorker sends STOP to the worker, which must be replaced without harm to a child.
func (u *user) stopWorker() {
	c, old := u.start(processKind, idleScript), must(u, &messages.DaemonInfo{}).WorkerPid
	u.outages.begun.Add(1)
	u.check(u.daemon.SignalWorker(old, syscall.SIGSTOP))
	defer u.daemon.SignalWorker(old, syscall.SIGCONT) //nolint:errcheck // it is gone, unless the check failed
	u.within(10*time.Second, "another worker answers", func(ctx context.Context) error {
		info, err := client.Do(ctx, u.daemon, &messages.DaemonInfo{})
		if err != nil {
			return err
		}
		return errorUnless(info.WorkerPid != old, "worker %d still answers", old)
	})
	u.outages.over.Add(1)
	if c == nil || !u.daemon.Runs(c.pid) {
		u.failf("a child did not outlive the worker")
	}
	c.end()
}

// deleteSocket requires that the daemon makes its socket again.
func (u *user) deleteSocket() {
	u.check(os.Remove(u.daemon.Socket))
	u.within(2*time.Second, "a new connection is answered", func(ctx context.Context) error {
		_, err := client.Do(ctx, u.daemon, &messages.Ping{}) // the pool has no connection yet
		return err
	})
}

// stallAudit fills the FIFO that is the audit log. Audited requests must be refused, and not run, until it is read.
func (u *user) stallAudit() {
	path := filepath.Join(u.daemon.Home, "audit")
	fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	u.check(err)
	fifo := os.NewFile(uintptr(fd), path)
	defer fifo.Close()
	_, err = syscall.Write(fd, make([]byte, 2<<20)) // It returns once the FIFO is full.
	u.check(err)

	var witness string
	touch := func(ctx context.Context) error {
		// The reply to a request that ran as the stall began may wait for the log.
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		witness = filepath.Join(u.daemon.Home, u.tag())
		_, err := client.Do(ctx, u.daemon, shellRun(`: >"$0"`, witness))
		return err
	}
	u.within(10*time.Second, "an audited request is refused", func(ctx context.Context) error {
		err := touch(ctx)
		return errorUnless(errors.Is(err, messages.Busy), "a run ended with the error %v", err)
	})
	refused := witness
	must(u, &messages.Ping{})
	go io.Copy(io.Discard, fifo) //nolint:errcheck // it ends when the FIFO is closed
	u.within(10*time.Second, "it recovers", touch)
	_, err = os.Stat(refused)
	if err == nil {
		u.failf("a refused request was run")
	}
}

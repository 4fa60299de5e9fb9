package soak

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// outages counts the times that the worker was killed or restarted. Nothing else may end a connection.
type outages struct{ begun, over atomic.Int64 }

// anySince reports whether an outage was under way, or has begun, since o.over had the given value.
func (o *outages) anySince(over int64) bool { return o.begun.Load() > over }

// injectFaults crashes an actor up to thirty times a second. If kills is set, every twelfth turn replaces the worker
// instead.
func (u *user) injectFaults(lap context.Context, kills bool) {
	for turn := 0; pause(lap, time.Duration(u.rng.IntN(60))*time.Millisecond); turn++ {
		u.injectFault(kills && turn%12 == 0, turn%48 == 24)
	}
	u.disconnect()
}

func (u *user) injectFault(outage, graceful bool) {
	u.injecting.Lock()
	defer u.injecting.Unlock()
	if outage {
		u.replaceWorker(graceful)
		return
	}
	// Half the time it spares the connections and the records of ended children, which are most of the tree.
	rows := must(u, &messages.DebugTree{}).Actors
	if u.oneIn(2) {
		rows = slices.DeleteFunc(rows, func(r messages.ActorRow) bool {
			return r.Kind == "connection" || r.State == "exited"
		})
	}
	row := pick(u, rows...)
	if row.Kind == "process" || row.Kind == "terminal" || row.Kind == "service" {
		u.crashed.Store(row.Path, true)
	}
	crash := &messages.DebugCrash{Actor: messages.Actor{Path: row.Path}}
	_, err := ask(u, crash, messages.NotFound)
	if err == nil {
		u.count("crashes: "+row.Kind, 1)
	}
}

// causedByInjectedCrash reports whether a failure names a child's actor that the soak crashed. Such an actor fails
// the requests that it cannot safely repeat.
func (s *soak) causedByInjectedCrash(failure *messages.Error) bool {
	if failure.Code != messages.Internal {
		return false
	}
	return slices.ContainsFunc(strings.Fields(failure.Message), func(word string) bool {
		_, crashed := s.crashed.Load(word)
		return crashed
	})
}

// replaceWorker returns once another worker answers.
func (u *user) replaceWorker(graceful bool) {
	old := must(u, &messages.DaemonInfo{}).WorkerPid
	u.outages.begun.Add(1)
	if graceful {
		_, _ = ask(u, &messages.DaemonRestart{}) // only an interruption is allowed
		u.count("outages: daemon.restart", 1)
	} else {
		u.check(u.daemon.SignalWorker(old, syscall.SIGKILL))
		u.count("outages: kill -9", 1)
	}
	u.check(testdaemon.Await(u.ctx, func() error {
		return errorUnless(must(u, &messages.DaemonInfo{}).WorkerPid != old, "worker %d was not replaced", old)
	}))
	u.outages.over.Add(1)
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// pidList is the children whose start was acknowledged, and that may still run.
type pidList struct {
	mu   sync.Mutex
	pids []int
}

func (s *soak) pidList(k kind) *pidList {
	if k == terminalKind {
		return &s.terminals
	}
	return &s.processes
}

func (l *pidList) add(pid int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pids = append(l.pids, pid)
}

// running asks the kernel how many of the children run. All of them started before the count began, so those that it
// finds ran at the same time.
func (l *pidList) running(d *testdaemon.Daemon) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pids = slices.DeleteFunc(l.pids, func(pid int) bool { return !d.Runs(pid) })
	return len(l.pids)
}

// watchLimits requires that neither the daemon's counts nor the kernel's ever pass the limits.
func (u *user) watchLimits(lap context.Context) {
	for pause(lap, 20*time.Millisecond) {
		info := must(u, &messages.DaemonInfo{})
		processes, terminals := u.processes.running(u.daemon), u.terminals.running(u.daemon)
		if max(info.Processes, info.Terminals, processes, terminals) > u.limit {
			u.failf("the limits are %d, but it counts %d processes and %d terminals, and the kernel %d and %d",
				u.limit, info.Processes, info.Terminals, processes, terminals)
		}
	}
	u.disconnect()
}

package soak

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// outages counts the times that the worker was taken away. Nothing else may end a connection.
type outages struct{ begun, over atomic.Int64 }

// since reports whether there has been one since so many were over.
func (o *outages) since(over int64) bool { return o.begun.Load() > over }

// vandalize crashes an actor up to thirty times a second. If it kills, every twelfth turn takes the worker.
func (u *user) vandalize(lap context.Context, kills bool) {
	for turn := 0; pause(lap, time.Duration(u.dice.IntN(60))*time.Millisecond); turn++ {
		if kills && turn%12 == 0 {
			u.replaceWorker(turn%48 == 24)
			continue
		}
		// Half the time it spares the connections and the records of ended children, which are most of the tree.
		rows := must(u, &messages.DebugTree{}).Actors
		if u.oneIn(2) {
			rows = slices.DeleteFunc(rows, func(r messages.ActorRow) bool { return r.Kind == "connection" || r.State == "exited" })
		}
		row := pick(u, rows...)
		if row.Kind == "process" || row.Kind == "terminal" || row.Kind == "service" {
			u.crashed.Store(row.Path, true)
		}
		if _, err := ask(u, &messages.DebugCrash{Actor: messages.Actor{Path: row.Path}}, messages.NotFound); err == nil {
			u.count("crashes: "+row.Kind, 1)
		}
	}
	u.leave()
}

// ourDoing reports whether a failure names a child's actor that was crashed. It fails what it cannot safely repeat.
func (s *soak) ourDoing(failure *messages.Error) bool {
	return failure.Code == messages.Internal && slices.ContainsFunc(strings.Fields(failure.Message), func(word string) bool {
		_, crashed := s.crashed.Load(word)
		return crashed
	})
}

// replaceWorker returns once another worker answers.
func (u *user) replaceWorker(politely bool) {
	old := must(u, &messages.DaemonInfo{}).WorkerPid
	u.outages.begun.Add(1)
	if politely {
		_, _ = ask(u, &messages.DaemonRestart{}) // only an interruption is allowed
		u.count("outages: daemon.restart", 1)
	} else {
		u.check(u.daemon.KillWorker(old))
		u.count("outages: kill -9", 1)
	}
	u.check(testdaemon.Await(u.ctx, func() error {
		return unless(must(u, &messages.DaemonInfo{}).WorkerPid != old, "worker %d was not replaced", old)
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

// roster is the children whose start was acknowledged, and that may still run.
type roster struct {
	mu   sync.Mutex
	pids []int
}

func (s *soak) roster(k kind) *roster {
	if k == terminalKind {
		return &s.terminals
	}
	return &s.processes
}

func (r *roster) add(pid int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pids = append(r.pids, pid)
}

// running counts by the kernel's word. All that it finds had started before it began, so they ran at once.
func (r *roster) running(d *testdaemon.Daemon) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pids = slices.DeleteFunc(r.pids, func(pid int) bool { return !d.Runs(pid) })
	return len(r.pids)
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
	u.leave()
}

package soak

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// usage is the resources that a daemon holds at rest.
type usage struct {
	actors, goroutines int
	keeper, worker     processUsage
	heap               int64 // the worker's
}

type processUsage struct {
	descriptors int
	memory      int64
}

func (u usage) String() string {
	return fmt.Sprintf("%d actors, %d goroutines; the keeper has %v, the worker %v, of which %.1f MiB are live",
		u.actors, u.goroutines, u.keeper, u.worker, mebibytes(u.heap))
}

func (p processUsage) String() string {
	return fmt.Sprintf("%d descriptors and %.1f MiB", p.descriptors, mebibytes(p.memory))
}

func mebibytes(n int64) float64 { return float64(n) / (1 << 20) }

func (u usage) within(base usage) bool {
	return u.actors <= base.actors && u.goroutines <= base.goroutines &&
		u.keeper.descriptors <= base.keeper.descriptors && u.worker.descriptors <= base.worker.descriptors
}

// checkMemoryGrowth fails if memory has grown since the first lap. It allows for the error of the heap profile, which
// samples every half MiB, and for the keeper's garbage.
func (u usage) checkMemoryGrowth(afterFirstLap usage) error {
	heapFlat := u.heap <= afterFirstLap.heap*3/2+8<<20
	keeperFlat := u.keeper.memory <= afterFirstLap.keeper.memory*3/2+8<<20
	return errorUnless(heapFlat && keeperFlat, "memory has grown from %v to %v", afterFirstLap, u)
}

// measureAtRest brings the daemon to the state that it is always counted in,
// and requires that it holds no more than base.
func (u *user) measureAtRest(base *usage) usage {
	u.scene = "rest"
	u.stopAll()
	u.awaitExecsGivenUp()
	u.resetServices()
	u.fillToLimit(processKind)
	u.fillToLimit(terminalKind)
	must(u, &messages.HistoryList{MaxRuns: 1}) // The history then has its files open, and holds no child's.
	now := u.awaitStableUsage(base)
	now.heap = u.liveHeap()
	return now
}

// stopAll stops what disconnected clients have left running: whatever the daemon lists, and nothing else.
func (u *user) stopAll() {
	u.check(testdaemon.Await(u.ctx, func() error {
		for _, row := range must(u, &messages.ServiceList{}).Services {
			name := messages.FullName(row.Workspace, row.Name)
			must(u, &messages.ServiceStop{Service: messages.Service{Name: name}})
		}
		for _, row := range must(u, &messages.TerminalList{All: true}).Sessions {
			(&child{u: u, kind: terminalKind, id: row.ID, pid: row.Pid}).end()
		}
		for _, row := range must(u, &messages.ProcessList{Tracked: true}).Processes {
			(&child{u: u, pid: row.Pid}).end()
		}
		info := must(u, &messages.DaemonInfo{})
		return errorUnless(info.Connections == 1 && info.Processes+info.Terminals+info.Services == 0,
			"at rest it counts %d connections, %d processes, %d terminals and %d services",
			info.Connections, info.Processes, info.Terminals, info.Services)
	}))
}

// awaitExecsGivenUp waits out the time for which a new worker keeps the record of a process.exec for its client.
func (u *user) awaitExecsGivenUp() {
	isReconnect := func(t messages.Timer) bool { return t.Name == "reconnect" }
	for _, row := range must(u, &messages.DebugTree{}).Actors {
		inspect := &messages.DebugInspect{Actor: messages.Actor{Path: row.Path}}
		u.check(testdaemon.Await(u.ctx, func() error {
			detail, err := askWithRetry(u, inspect, messages.NotFound)
			waits := err == nil && slices.ContainsFunc(detail.Timers, isReconnect)
			return errorUnless(!waits, "%s still waits for its client", row.Path)
		}))
	}
}

// resetServices leaves the same ended services behind, whichever of them the clients have used.
func (u *user) resetServices() {
	for i := range u.Clients {
		u.workspace = fmt.Sprint("c", i)
		must(u, &messages.ServiceStart{Service: service, Command: "true", Restart: messages.Never})
		must(u, &messages.ServiceStop{Service: service})
	}
}

// fillToLimit races more starts than there is room for, of which exactly the limit must succeed. It also
// replaces every remembered child with one of the same shape. For that each start has a new workspace, since one
// with several records would give up its own and leave those of the clients.
func (u *user) fillToLimit(k kind) {
	var conns []*trackedConn
	var calls []*call
	for range u.limit + 4 {
		u.workspace = u.tag()
		conn := u.dial()
		conns, calls = append(conns, conn), append(calls, conn.send(startRequest(k, "", 0, nil, "sleep", "1000"))...)
	}
	var children []*child
	for i, conn := range conns {
		conn.finish()
		if c, err := u.started(k, calls[i], messages.LimitReached); err == nil {
			children = append(children, c)
		}
	}
	if len(children) != u.limit {
		u.failf("there is room for %d, but %d of %v started", u.limit, len(children), calls[0])
	}
	for _, c := range children {
		c.end()
	}
}

// awaitStableUsage returns the usage once no process is left, and the counts are down to those of base or have
// stopped changing.
func (u *user) awaitStableUsage(base *usage) (now usage) {
	u.check(testdaemon.Await(u.ctx, func() error {
		info, before := must(u, &messages.DaemonInfo{}), now
		strays, err := u.daemon.Strays(info.Pid, info.WorkerPid)
		u.check(err)
		actors := must(u, &messages.DebugTree{}).Actors
		now = usage{
			actors: len(actors), goroutines: info.Goroutines,
			keeper: u.processUsage(info.Pid), worker: u.processUsage(info.WorkerPid),
		}
		switch {
		case strays != nil:
			return fmt.Errorf("processes are left over:\n%s", strings.Join(strays, "\n"))
		case base == nil:
			stable := now.within(before) && before.within(now)
			return errorUnless(stable, "at rest it keeps changing, from %v to %v", before, now)
		}
		return errorUnless(now.within(*base), "it began with %v, and now has %v; its actors are\n%s",
			base, now, messages.AppendLine(nil, actors))
	}))
	return now
}

func (u *user) processUsage(pid int) processUsage {
	open, err := testdaemon.Descriptors(pid)
	u.check(err)
	memory, err := testdaemon.Group{pid}.Memory()
	u.check(err)
	return processUsage{len(open), memory}
}

package soak

import (
	"fmt"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// census is what a daemon holds at rest.
type census struct {
	actors, goroutines int
	keeper, worker     holdings
	heap               int64 // the worker's
}

type holdings struct {
	descriptors int
	memory      int64
}

func (c census) String() string {
	return fmt.Sprintf("%d actors, %d goroutines; the keeper has %v, the worker %v, of which %.1f MiB are live",
		c.actors, c.goroutines, c.keeper, c.worker, mebibytes(c.heap))
}

func (h holdings) String() string {
	return fmt.Sprintf("%d descriptors and %.1f MiB", h.descriptors, mebibytes(h.memory))
}

func mebibytes(n int64) float64 { return float64(n) / (1 << 20) }

func (c census) within(base census) bool {
	return c.actors <= base.actors && c.goroutines <= base.goroutines &&
		c.keeper.descriptors <= base.keeper.descriptors && c.worker.descriptors <= base.worker.descriptors
}

// flatSince leaves room for the error of the heap's profile, which samples every half MiB, and for the keeper's garbage.
func (c census) flatSince(warm census) error {
	return unless(c.heap <= warm.heap*3/2+8<<20 && c.keeper.memory <= warm.keeper.memory*3/2+8<<20, "memory has grown from %v to %v", warm, c)
}

// rest brings the daemon to the state that it is always counted in, and requires that it holds no more than base.
func (u *user) rest(base *census) census {
	u.scene = "rest"
	u.sweep()
	u.nameServices()
	u.fill(processKind)
	u.fill(terminalKind)
	now := u.settle(base)
	now.heap = u.liveHeap()
	return now
}

// sweep ends what vanished clients have left: whatever the daemon lists, and nothing else.
func (u *user) sweep() {
	u.check(testdaemon.Await(u.ctx, func() error {
		for _, row := range must(u, &messages.ServiceList{}).Services {
			must(u, &messages.ServiceStop{Service: messages.Service{Name: row.Name}})
		}
		for _, row := range must(u, &messages.TerminalList{All: true}).Sessions {
			(&child{u: u, kind: terminalKind, id: row.ID, pid: row.Pid}).end()
		}
		for _, row := range must(u, &messages.ProcessList{Tracked: true}).Processes {
			(&child{u: u, pid: row.Pid}).end()
		}
		info := must(u, &messages.DaemonInfo{})
		return unless(info.Connections == 1 && info.Processes+info.Terminals+info.Services == 0,
			"at rest it counts %d connections, %d processes, %d terminals and %d services",
			info.Connections, info.Processes, info.Terminals, info.Services)
	}))
}

// nameServices leaves the same ended services behind, whichever of them the clients have used.
func (u *user) nameServices() {
	for i := range u.Clients {
		service := messages.Service{Name: fmt.Sprint("c", i)}
		must(u, &messages.ServiceStart{Service: service, Command: "true", Restart: messages.Never})
		must(u, &messages.ServiceStop{Service: service})
	}
}

// fill races more starts than there is room for, of which exactly the limit must succeed. It also
// replaces every remembered child with one of the same shape.
func (u *user) fill(k kind) {
	var links []*link
	var answers []*answer
	for range u.limit + 4 {
		l := u.dial()
		links, answers = append(links, l), append(answers, l.send(startRequest(k, "", 0, "sleep", "1000"))...)
	}
	var children []*child
	for i, l := range links {
		l.finish()
		if c, err := u.started(k, answers[i], messages.LimitReached); err == nil {
			children = append(children, c)
		}
	}
	if len(children) != u.limit {
		u.failf("there is room for %d, but %d of %v started", u.limit, len(children), answers[0])
	}
	for _, c := range children {
		c.end()
	}
}

// settle takes a census once no process is left, and the counts are down to those of base or have stopped changing.
func (u *user) settle(base *census) (now census) {
	u.check(testdaemon.Await(u.ctx, func() error {
		info, before := must(u, &messages.DaemonInfo{}), now
		strays, err := u.daemon.Strays(info.Pid, info.WorkerPid)
		u.check(err)
		now = census{
			actors: len(must(u, &messages.DebugTree{}).Actors), goroutines: info.Goroutines,
			keeper: u.holdings(info.Pid), worker: u.holdings(info.WorkerPid),
		}
		switch {
		case strays != nil:
			return fmt.Errorf("processes are left over:\n%s", strings.Join(strays, "\n"))
		case base == nil:
			return unless(now.within(before) && before.within(now), "at rest it keeps changing, from %v to %v", before, now)
		}
		return unless(now.within(*base), "it began with %v, and now has %v", base, now)
	}))
	return now
}

func (u *user) holdings(pid int) holdings {
	open, err := testdaemon.Descriptors(pid)
	u.check(err)
	memory, err := testdaemon.Group{pid}.Memory()
	u.check(err)
	return holdings{len(open), memory}
}

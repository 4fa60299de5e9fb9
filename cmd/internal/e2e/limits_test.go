package e2e

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// raceRequests makes one request from many connections at once, and returns the replies of those who won.
func raceRequests[R any](
	d *daemon, clients int, request messages.RequestFor[R], code messages.Code, names string,
) (won []*R) {
	d.t.Helper()
	var racers sync.WaitGroup
	replies, errs := make([]*R, clients), make([]error, clients)
	for i := range clients {
		racers.Go(func() { replies[i], errs[i] = try(d, request) })
	}
	racers.Wait()
	for i, err := range errs {
		if err == nil {
			won = append(won, replies[i])
		} else if !errors.Is(err, code) || !strings.Contains(err.Error(), names) {
			d.t.Errorf("got %#v; want %s and %q", err, code, names)
		}
	}
	return won
}

func TestLimitsHoldExactlyWhenClientsRace(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults(), withConfig("process.max_tracked = 5\nterminal.max_sessions = 3"))
	processes := func() []*messages.Started {
		start := &messages.ProcessStart{Launch: launch("sleep", "300")}
		return raceRequests(d, 24, start, messages.LimitReached, "process.max_tracked")
	}
	terminals := func() []*messages.Created {
		create := &messages.TerminalCreate{Command: "cat"}
		return raceRequests(d, 24, create, messages.LimitReached, "terminal.max_sessions")
	}
	// A spawn that fails gives its place back.
	d.writeFile("garbage", "\x00")
	for range 6 {
		_ = mustFail(d, messages.SpawnFailed, &messages.ProcessStart{Launch: launch("./garbage")})
		_ = mustFail(d, messages.SpawnFailed, &messages.TerminalCreate{Command: "./garbage"})
	}
	started, created := processes(), terminals()
	expectSame(t, []int{len(started), len(created)}, []int{5, 3})

	crashSupervisors := func() { d.panicActor("processes"); d.panicActor("terminals") }
	for _, injectFault := range []func(){func() {}, crashSupervisors, d.killWorker} {
		injectFault()
		must(d, &messages.ProcessStop{Process: process(started[0].Pid)})
		must(d, &messages.TerminalKill{Terminal: terminal(created[0].ID)})
		started, created = processes(), terminals()
		if len(started) != 1 || len(created) != 1 {
			t.Fatalf("one place of each was free, and %d processes and %d terminals got it", len(started), len(created))
		}
	}
}

func TestTerminalNameHasOneOwnerWhenClientsRace(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	for range 2 {
		named := &messages.TerminalCreate{Command: "cat", Name: "build"}
		expectSame(t, len(raceRequests(d, 16, named, messages.Busy, "build")), 1)
		d.write("build", "", "C-d")
		must(d, &messages.TerminalWait{Terminal: terminal("build")})
	}
}

func needsDescriptors(t testing.TB, n uint64) {
	t.Helper()
	var limit unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	if limit.Max < n {
		skipOutsideCI(t, "ulimit -Hn is below %d", n)
	}
}

func TestConnectionsAreLimitedTo4096(t *testing.T) {
	t.Parallel()
	needsDescriptors(t, 5000)
	d := startDaemon(t)
	var last *rawConn
	for range 4096 - 1 { // the harness has one
		last = d.raw()
	}
	expectSame(t, last.ask(pingLine), okLine)
	expectSame(t, d.daemonInfo().Connections, 4096)

	expectErrorLine(t, d.raw().receive(), messages.LimitReached, "4096 connections")
	for _, slow := range []bool{false, true} {
		late := d.connect()
		if slow {
			d.raw().rest() // so it has been hung up on before it speaks
		}
		if _, err := client.Do(d.ctx(), late, &messages.Ping{}); !errors.Is(err, messages.LimitReached) {
			t.Errorf("the Go client was told: %v", err)
		}
	}
	last.Close()
	await(t, "a place", func() bool { return d.daemonInfo().Connections == 4095 })
	expectSame(t, d.raw().ask(pingLine), okLine)
}

// This test is not parallel. Linux counts the descriptors that all of a user's processes have in transit on sockets,
// and lets none but a privileged one send more while the count is above its own ulimit -n. Handing 2000 children to
// a new worker would therefore break the daemons that other tests run with a low limit.
func TestThousandIdleTerminalsAndProcessesCostNoThreadsOrCPU(t *testing.T) {
	needsDescriptors(t, 13000)
	d := startDaemon(t, withConfig("process.max_tracked = 1000\nterminal.max_sessions = 1000\n"+
		"process.capture_stdio = true"))
	c := d.raw()
	c.send(strings.Repeat(`{"type":"terminal.create","command":"sleep","args":["300"],"request_id":1}`+"\n"+
		`{"type":"process.start","command":"sleep","args":["300"],"request_id":2}`+"\n", 1000))
	for range 2000 {
		if reply := c.receive(); !strings.HasPrefix(reply, `{"ok":true`) {
			t.Fatal(reply)
		}
	}
	for _, when := range []string{"started", "adopted"} {
		info, pair := d.daemonInfo(), d.pair()
		expectSame(t, []int{info.Terminals, info.Processes}, []int{1000, 1000})
		var used time.Duration
		await(t, "the daemon to use under 1% of a core", func() bool {
			before, err := pair.CPU()
			check(t, err)
			time.Sleep(300 * time.Millisecond)
			after, err := pair.CPU()
			check(t, err)
			used = after - before
			return used < 3*time.Millisecond
		})
		threads, err := pair.Threads()
		check(t, err)
		t.Logf("%s: %d threads, and %v of CPU in 300 ms", when, threads, used)
		if threads >= 64 {
			t.Error("those are too many threads")
		}
		if when == "started" {
			d.killWorker()
		}
	}
}

// leakables are what a leak would add to.
type leakables struct{ KeeperFiles, WorkerFiles, Goroutines, Actors, Children int }

func (d *daemon) leakables() leakables {
	info := d.daemonInfo()
	keeper, err := testdaemon.Descriptors(info.Pid)
	check(d.t, err)
	worker, err := testdaemon.Descriptors(info.WorkerPid)
	check(d.t, err)
	children := strings.Fields(d.shell(fmt.Sprintf("cat /proc/%d/task/*/children", info.Pid))) // zombies too
	actors := len(must(d, &messages.DebugTree{}).Actors)
	return leakables{len(keeper), len(worker), info.Goroutines, actors, len(children)}
}

func TestNothingLeaksInAThousandRounds(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.max_tracked = 1\nterminal.max_sessions = 2\nprocess.capture_stdio = true"))
	garbage, outsider := d.writeFile("garbage", "\x00"), d.startOutsider("exec sleep 300")
	racer := d.connect()
	resize := func(id string) {
		request := &messages.TerminalResize{Terminal: terminal(id), Rows: 30, Cols: 90}
		sent, err := racer.Send(d.ctx(), messages.Envelope{Request: request})
		check(t, err)
		t.Cleanup(func() {
			_, err := sent[0].Wait(d.ctx())
			if err != nil && !errors.Is(err, messages.Exited) && !errors.Is(err, messages.NotFound) {
				t.Errorf("a resize that raced the exit: %v", err)
			}
		})
	}
	rounds := []func(){
		func() {
			id := d.createTerminal("cat")
			resize(id)
			must(d, &messages.TerminalKill{Terminal: terminal(id)})
		},
		func() {
			id := d.createTerminal("true")
			resize(id)
			must(d, &messages.TerminalWait{Terminal: terminal(id)})
		},
		func() { _ = mustFail(d, messages.SpawnFailed, &messages.TerminalCreate{Command: garbage}) },
		func() { must(d, &messages.ProcessStop{Process: process(d.startSleeper())}) },
		func() { must(d, &messages.ProcessRun{Launch: launch("true"), Data: new("unread")}) },
		func() { _ = mustFail(d, messages.SpawnFailed, &messages.ProcessStart{Launch: launch(garbage)}) },
		func() { must(d, &messages.ProcessWait{Process: process(outsider), Timeout: millis(0)}) },
		func() {
			conn, err := net.Dial("unix", d.socket)
			check(t, err)
			defer conn.Close()
			_, err = fmt.Fprintf(conn, `{"type":"event.subscribe","events":["*"]}`+"\n"+
				`{"type":"process.wait","pid":%d}`+"\n{", outsider)
			check(t, err)
		},
	}
	play := func(n int) {
		for i := range n {
			rounds[i%len(rounds)]()
		}
	}
	play(3 * len(rounds)) // fills the records of ended children
	d.runs()              // waits until the history has opened its files
	var before, after leakables
	await(t, "the daemon to come to rest", func() bool {
		after, before = before, d.leakables()
		return before == after
	})
	play(1000)
	if !eventually(func() bool {
		after = d.leakables()
		return after.KeeperFiles <= before.KeeperFiles && after.WorkerFiles <= before.WorkerFiles &&
			after.Goroutines <= before.Goroutines && after.Actors <= before.Actors && after.Children == 1
	}) {
		t.Errorf("%+v became %+v", before, after)
	}
}

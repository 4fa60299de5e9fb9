package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// in returns the daemon as a client in a workspace sees it. That client's label is "agent of" the workspace.
func (d *daemon) in(workspace string) *daemon {
	view := *d
	view.client = client.New(d.socket)
	view.client.Origin = originOf(workspace)
	d.t.Cleanup(func() { view.client.Close() })
	return &view
}

func originOf(workspace string) messages.Origin {
	return messages.Origin{Workspace: workspace, Client: "agent of " + workspace}
}

func only(workspace string) messages.Narrowed { return messages.Narrowed{InWorkspace: &workspace} }

func stopOf(workspace string) *messages.WorkspaceStop {
	return &messages.WorkspaceStop{Name: &workspace}
}

func (d *daemon) createNamed(name string) string {
	d.t.Helper()
	return must(d, &messages.TerminalCreate{Command: "cat", Name: name}).ID
}

// finds returns the id of the terminal that a name stands for.
func (d *daemon) finds(name string) string {
	d.t.Helper()
	return must(d, &messages.TerminalList{ID: name, All: true}).Sessions[0].ID
}

func (d *daemon) workspaceNames() (names []string) {
	for _, row := range must(d, &messages.WorkspaceList{}).Workspaces {
		names = append(names, row.Name)
	}
	return names
}

func (d *daemon) actorsOfKind(kind string) (paths []string) {
	for _, row := range must(d, &messages.DebugTree{}).Actors {
		if row.Kind == kind {
			paths = append(paths, row.Path)
		}
	}
	return paths
}

func TestNamesAreFoundByWorkspace(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, setback func(any)) {
		shop, blog, third := d.in("shop"), d.in("blog"), d.in("third")
		shops := shop.createNamed("work")
		expectSame(t, d.finds("work"), shops)
		blogs := blog.createNamed("work")
		mustFail(shop, messages.Busy, &messages.TerminalCreate{Command: "cat", Name: "work"})
		setback("worker/workspaces/shop")

		expectSame(t, []string{shop.finds("work"), blog.finds("work")}, []string{shops, blogs})
		expectSame(t, []string{shop.finds("blog/work"), shop.finds(blogs), d.finds("shop/work")},
			[]string{blogs, blogs, shops})
		kill := &messages.TerminalKill{Terminal: terminal("work")}
		expectWithin(t, mustFail(d, messages.InvalidParams, kill).Message, "choose from blog/work, shop/work")
		expectWithin(t, mustFail(third, messages.NotFound, kill).Message, `no such terminal in the workspace "third"`)

		must(shop, kill)
		mustFail(shop, messages.NotFound, kill)
		expectSame(t, d.finds("work"), blogs)

		shared := d.createNamed("work")
		expectSame(t, []string{d.finds("work"), shop.finds("work"), blog.finds("/work"), blog.finds("work")},
			[]string{shared, shared, shared, blogs})
	})
}

func TestServicesKeepTheirWorkspace(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, setback func(any)) {
		shop, blog := d.in("shop"), d.in("blog")
		start := serviceOf("web", `echo "in $DESKBRID_WORKSPACE."; exec sleep 300`)
		start.Ready = &messages.Ready{Pattern: `in \w*\.`}
		shared, blogs := must(d, start), must(blog, start)
		expectSame(t, must(shop, start).Origin, originOf("shop"))
		setback("shop/web")

		// A second stop finds the same ended service, and not the unnamed workspace's.
		for range 2 {
			expectSame(t, must(shop, &messages.ServiceStop{Service: start.Service}).Workspace, "shop")
		}
		again := must(d, &messages.ServiceRestart{Service: messages.Service{Name: "shop/web"}})
		expectSame(t, again.Origin, originOf("shop"))
		expectSame(t, must(d, &messages.ProcessInfo{Process: process(*again.Pid)}).Origin, originOf("shop"))
		expectSame(t, []bool{alive(*shared.Pid), alive(*blogs.Pid)}, []bool{true, true})
		for name, log := range map[string]string{"shop/web": "in shop.\n", "blog/web": "in blog.\n", "web": "in .\n"} {
			expectSame(t, d.serviceLog(name, "stdout").Data, log)
		}
		expectSame(t, len(must(shop, &messages.ServiceList{}).Services), 3)
		expectSame(t, must(d, &messages.ServiceList{Narrowed: only("")}).Services[0].Pid, shared.Pid)
	}, withEnv("DESKBRID_WORKSPACE=of-whoever-started-the-daemon"))
}

func TestOriginsAreChecked(t *testing.T) {
	t.Parallel()
	c := startDaemon(t).raw()
	for member, why := range map[string]string{
		`"workspace":"a/b"`: "must not contain /", `"workspace":"a\n"`: "control character",
		`"workspace":7`: "must be a string", `"client":"\u001b"`: "control character",
		`"workspace":"` + strings.Repeat("x", 129) + `"`: "at most 128", `"workspce":"a"`: `did you mean "workspace"`,
	} {
		expectErrorLine(t, c.ask(`{"type":"ping",`+member+`}`), messages.InvalidParams, why)
	}
	expectSame(t, c.ask(`{"type":"ping","workspace":null,"client":""}`), okLine)
	expectErrorLine(t, c.ask(`{"type":"workspace.stop","workspace":"a"}`), messages.InvalidParams, `"name" is required`)
}

func TestWorkspaceListShowsWhoOwnsAPortAndTheMemory(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.max_tracked = 1"))
	shop, port, began := d.in("shop"), vacantPort(t), time.Now().Add(-time.Second)
	// The server is an orphan of a command whose record is dropped. Its four processes share 40 MB.
	d.writeFile("server.py", fmt.Sprintf(`import os, socket, time
data = b"x" * (40 << 20)
listener = socket.create_server(("127.0.0.1", %d))
os.fork(), os.fork()
with open("pids", "a") as pids: print(os.getpid(), file=pids)
time.sleep(300)`, port))
	must(shop, &messages.ProcessRun{Launch: shScript(need(t, "python3") + " server.py >/dev/null 2>&1 &")})
	must(d, &messages.ProcessRun{Launch: launch("true")})
	must(d, &messages.ProcessRun{Launch: launch("true")})
	pids := slices.Sorted(slices.Values(d.pidsIn("pids", 4)))
	d.in("blog").createNamed("work")

	rows := must(d, &messages.WorkspaceList{}).Workspaces
	expectSame(t, len(rows), 2)
	if used := rows[1].MemoryBytes >> 20; used < 40 || used > 80 {
		t.Errorf("the server uses %d MB", used)
	}
	for i := range rows {
		if rows[i].LastActive.Before(began) || rows[i].MemoryBytes == 0 {
			t.Errorf("the row is %+v", rows[i])
		}
		rows[i].LastActive, rows[i].MemoryBytes = time.Time{}, 0
	}
	expectSame(t, rows, []messages.WorkspaceRow{
		{Name: "blog", Clients: []string{"agent of blog"}, Terminals: 1, Ports: []int{}},
		{Name: "shop", Clients: []string{}, Ports: []int{port}},
	})
	var listed []int
	for _, row := range must(d, &messages.ProcessList{Narrowed: only("shop")}).Processes {
		listed = append(listed, row.Pid)
		expectSame(t, row.Workspace, "shop")
	}
	expectSame(t, listed, pids)
}

func TestATerminalsRowHasTheMemoryOfItsOrphans(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.writeFile("hog.py", `import time; data = b"x" * (100 << 20); print("full", flush=True); time.sleep(300)`)
	id := d.createTerminal("sh", "-c", "(setsid "+need(t, "python3")+" hog.py &); exec cat")
	d.awaitScreen(id, "full")
	if used := must(d, &messages.TerminalList{}).Sessions[0].MemoryBytes >> 20; used < 100 || used > 130 {
		t.Errorf("the terminal uses %d MB", used)
	}
}

func TestLimitsHoldAcrossWorkspacesWhenClientsRace(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("terminal.max_sessions = 7\nprocess.max_tracked = 7\n"+
		"workspace.max_sessions = 3\nworkspace.max_tracked = 3"))
	var racing sync.WaitGroup
	for i := range 40 {
		own := d.in(fmt.Sprint("w", i%4))
		racing.Go(func() {
			_, ofTerminal := try(own, &messages.TerminalCreate{Command: "cat"})
			_, ofProcess := try(own, &messages.ProcessStart{Launch: launch("sleep", "300")})
			for _, err := range []error{ofTerminal, ofProcess} {
				if err != nil && !errors.Is(err, messages.LimitReached) {
					t.Error(err)
				}
			}
		})
	}
	racing.Wait()
	terminals, processes := 0, 0
	for _, row := range must(d, &messages.WorkspaceList{}).Workspaces {
		terminals, processes = terminals+row.Terminals, processes+row.Processes
		if row.Terminals > 3 || row.Processes > 3 {
			t.Errorf("a workspace has too many: %+v", row)
		}
		must(d, stopOf(row.Name))
	}
	expectSame(t, []int{terminals, processes}, []int{7, 7})

	shop := d.in("shop")
	for range 3 {
		shop.createNamed("")
	}
	expectSame(t, mustFail(shop, messages.LimitReached, &messages.TerminalCreate{}).Message,
		"cannot create terminal: 3 are running in this workspace; kill one or raise workspace.max_sessions")
}

func TestOneWorkspacesCommandsDoNotPushOutAnothersResult(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.max_tracked = 4"))
	pid, busy := must(d.in("quiet"), &messages.ProcessRun{Launch: shScript("exit 3")}).Pid, d.in("busy")
	for range 10 {
		must(busy, &messages.ProcessRun{Launch: launch("true")})
	}
	expectSame(t, must(d, &messages.ProcessWait{Process: process(pid)}).Status, exitedWith(3))
}

func TestInventedNamesLeaveNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.max_tracked = 4"))
	c := d.raw()
	for i := range 50 {
		for _, request := range []string{
			`"terminal.read","id":"work"`, `"process.start","command":"no-such-program"`,
			`"process.run","command":"true"`,
			`"workspace.join"`, `"workspace.leave"`, fmt.Sprintf(`"workspace.stop","name":"other%d"`, i),
		} {
			c.ask(fmt.Sprintf(`{"type":%s,"workspace":"w%d"}`, request, i))
		}
	}
	expectSame(t, d.workspaceNames(), nil)
	await(t, "only the kept records to have a workspace", func() bool { return len(d.actorsOfKind("workspace")) == 4 })

	id := d.in("shop").createNamed("work")
	await(t, "the terminal's actor", func() bool { return len(d.actorsOfKind("terminal")) == 1 })
	expectSame(t, d.actorsOfKind("terminal"), []string{"worker/workspaces/shop/" + id})
	must(d, &messages.TerminalKill{Terminal: terminal(id)})
	await(t, "the workspace's actor to stop", func() bool { return len(d.actorsOfKind("workspace")) == 4 })
}

// populate fills a workspace with one of each thing that a stop must find, and returns their pids. The daemon must
// keep only two records of processes.
func (d *daemon) populate(pidFile string) []int {
	d.t.Helper()
	sleeper := "sh -c 'echo $$ >>" + pidFile + "; exec sleep 300' >/dev/null 2>&1 </dev/null"
	for _, script := range []string{"nohup " + sleeper + " &", "setsid -f " + sleeper, "true", "true", "true", "true"} {
		must(d, &messages.ProcessRun{Launch: shScript(script)})
	}
	must(d, serviceOf("web", "exec "+sleeper))
	d.createTerminal("sh", "-c", "setsid -f "+sleeper+"; exec "+sleeper)
	// This terminal is forgotten, and its program lives on.
	deaf := d.createTerminal("sh", "-c", "trap '' HUP; exec "+sleeper)
	pids := d.pidsIn(pidFile, 6)
	must(d, &messages.TerminalKill{Terminal: terminal(deaf), Stop: messages.Stop{Once: true}})
	return pids
}

func expectAlive(t testing.TB, pids []int, want bool) {
	t.Helper()
	for i, pid := range pids {
		if alive(pid) != want {
			t.Errorf("process %d of %v: alive is not %v", i, pids, want)
		}
	}
}

func TestWorkspaceStopEndsAllOfItsOwnAndNothingElse(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.max_tracked = 4"))
	// One name begins with another, and the markers of their orphans differ only in that.
	names, pids := []string{"shop", "", "shop2"}, map[string][]int{}
	for _, name := range names {
		pids[name] = d.in(name).populate("pids" + name)
	}
	for i, name := range names {
		expectSame(t, must(d, stopOf(name)), &messages.WorkspaceStopped{Stopped: 6})
		for j, other := range names {
			expectAlive(t, pids[other], j > i)
		}
		expectSame(t, d.workspaceNames(), slices.Sorted(slices.Values(names[i+1:])))
		expectSame(t, must(d, stopOf(name)).Stopped, 0)
	}
	expectSame(t, len(must(d, &messages.TerminalList{All: true}).Sessions), 0)
	expectSame(t, must(d.in("shop"), serviceOf("web", "exec sleep 300")).State, messages.ServiceReady)
}

func TestWorkspaceStopCarriesOnThroughAWorkerKill(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.stop_timeout_ms = 1500\nprocess.max_tracked = 1"))
	shop := d.in("shop")
	d.writeFile("stubborn", "#!/bin/sh\ntrap 'echo term >>terms' TERM\necho $$ >>pids\nwhile :; do sleep 0.05; done")
	must(shop, &messages.ProcessRun{Launch: shScript("setsid -f ./stubborn >/dev/null 2>&1")})
	must(shop, &messages.ProcessRun{Launch: launch("true")})
	service := serviceOf("web", "exec ./stubborn")
	service.Restart = messages.Always
	must(shop, service)
	pids := d.pidsIn("pids", 2)

	begin(d, stopOf("shop"))
	d.awaitFile("terms", "term\nterm\n")
	d.killWorker()
	await(t, "everything to end", func() bool { return !alive(pids[0]) && !alive(pids[1]) })
	await(t, "the workspace to empty", func() bool { return d.workspaceNames() == nil })
	expectSame(t, d.serviceRow("web").State, messages.ServiceStopped)
	expectSame(t, len(d.pidsIn("pids", 2)), strings.Count(d.readFile("pids"), "\n"))

	// A stop that is over is not taken up again by the next worker.
	must(d, stopOf("shop"))
	pid := shop.startSleeper()
	d.killWorker()
	await(t, "no stop to be under way", func() bool {
		return must(d, &messages.DebugInspect{Actor: messages.Actor{Path: "workspaces/shop"}}).State == "running"
	})
	expectSame(t, must(d, &messages.ProcessWait{Process: process(pid), Timeout: millis(100)}).TimedOut, true)
}

func TestWorkspaceStopRacesSafelyWithStarts(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("terminal.max_sessions = 1000\nprocess.max_tracked = 1000"))
	shop := d.in("shop")
	var mu sync.Mutex
	var started []int
	var done atomic.Bool
	var starting sync.WaitGroup
	for _, start := range []func(name string) (int, error){
		func(string) (int, error) {
			reply, err := try(shop, &messages.ProcessStart{Launch: launch("sleep", "300")})
			return orZero(reply).Pid, err
		},
		func(string) (int, error) {
			reply, err := try(shop, &messages.TerminalCreate{Command: "cat"})
			return orZero(reply).Pid, err
		},
		func(name string) (int, error) {
			reply, err := try(shop, serviceOf(name, "exec sleep 300"))
			return orZero(orZero(reply).Pid), err
		},
	} {
		starting.Go(func() {
			for i := 0; !done.Load(); i++ {
				pid, err := start(fmt.Sprint("s", i))
				if err != nil && !errors.Is(err, messages.Busy) && !errors.Is(err, messages.LimitReached) {
					t.Error(err)
				}
				mu.Lock()
				if pid != 0 {
					started = append(started, pid)
				}
				mu.Unlock()
			}
		})
	}
	taken := func() []int {
		mu.Lock()
		defer mu.Unlock()
		defer func() { started = nil }()
		return started
	}
	for range 10 {
		var before []int
		await(t, "some starts", func() bool {
			before = append(before, taken()...)
			return len(before) > 3
		})
		must(d, stopOf("shop"))
		expectAlive(t, before, false)
	}
	done.Store(true)
	starting.Wait()
	must(d, stopOf("shop"))
	expectAlive(t, taken(), false)
	expectSame(t, d.workspaceNames(), nil)
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func TestAStartIsRefusedWhileItsWorkspaceStops(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.stop_timeout_ms = 600000"))
	shop, open := d.in("shop"), d.newGate()
	shop.awaitPrinted(shop.startScript(`trap 'echo bye; read _ <gate; exit' TERM; echo up; sleep 300 & wait`), "up")
	first := begin(d, stopOf("shop"))
	pid := must(d, &messages.ProcessList{Tracked: true}).Processes[0].Pid
	d.awaitPrinted(pid, "bye")
	second := begin(d, stopOf("shop"))
	d.awaitParked("workspaces/shop", 2)
	refusal := mustFail(shop, messages.Busy, &messages.TerminalCreate{})
	expectWithin(t, refusal.Message, `"shop" while it is being stopped`)
	d.in("blog").createNamed("work")
	open()
	expectSame(t, []int{first.must().Stopped, second.must().Stopped}, []int{2, 2})
	expectSame(t, must(d, &messages.ProcessRead{Process: process(pid)}).Data, "up\nbye\n")
	shop.createNamed("work")
}

func TestAGuardOnAnyStopHoldsWorkspaceStop(t *testing.T) {
	t.Parallel()
	sideBySide(t, []string{"process.stop", "terminal.kill", "service.stop"}, func(t *testing.T, guarded string) {
		d := startDaemon(t, withConfig("confirm.actions = ['"+guarded+"']"))
		pid := d.in("shop").startSleeper()
		held := d.hold(`{"type":"workspace.stop","name":"shop","client":"person"}`)
		row := d.pending()[0]
		expectSame(t, []any{row.Summary, row.Origin},
			[]any{"workspace.stop shop", messages.Origin{Workspace: "shop", Client: "person"}})
		expectSame(t, len(must(d, &messages.ConfirmationList{Narrowed: only("blog")}).Pending), 0)
		expectSame(t, alive(pid), true)
		held.confirm()
		expectSame(t, alive(pid), false)
	})
}

func TestEventsAndAuditLinesCarryTheOrigin(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(audited))
	shop, log := d.in("shop"), &auditTrail{d: d}
	next := d.listenTo("*")
	const both = `"outcome":"ok","workspace":"shop","client":"agent of shop"`
	shop.createNamed("work")
	must(shop, serviceOf("web", "exec sleep 300"))
	log.next(`"terminal.create",…`+both, `"service.start",…`+both)
	// A person who names no workspace acts on the agent's, and is not taken for the agent.
	must(d, &messages.TerminalKill{Terminal: terminal("work")})
	log.next(`"terminal.kill","target":"work","outcome":"ok","workspace":"shop"`)
	must(shop, stopOf("shop"))
	log.next(`"workspace.stop","target":"shop",` + both)
	d.hold(`{"type":"ping","require_confirmation":true,"workspace":"shop","client":"agent of shop"}`).deny()
	asking := shop.createTerminal("cat")
	shop.ask(asking, "Well?")
	shop.write(asking, "\n")

	seen := map[string]bool{}
	for len(seen) < len(messages.MatchEvents("*")) {
		event := next()
		seen[event.Event] = true
		expectSame(t, event.Origin, originOf("shop"))
	}
}

func TestChildrenStartAtHomeOnceTheDaemonsFolderIsGone(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withWrapper("sh", "-c", `mkdir -p gone sub && cd gone && exec "$@"`, "-"))
	pwd := func(cwd string) string {
		run := launch("pwd")
		run.Cwd = cwd
		return must(d, &messages.ProcessRun{Launch: run}).Stdout
	}
	expectSame(t, pwd(""), d.path("gone")+"\n")
	check(t, os.Remove(d.path("gone")))
	expectSame(t, []string{pwd(""), pwd("sub")}, []string{d.home + "\n", d.path("sub") + "\n"})
}

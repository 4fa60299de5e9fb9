package bench

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

var scaleTerminalsRow = &row{
	name: "scale-terminals", work: "create terminals, print in each, list them, kill them",
	method: "Each terminal prints 100 log lines, which its screen must show; then one `terminal.list`, and a " +
		"`terminal.kill` for each in turn, which must leave no process.",
	scaling: &scaling{size: 100, setting: "terminal.max_sessions", job: func(m *meter, n int) {
		m.countCPU(func() {
			terminals := filledTerminals(m.t, m.daemon, n, 100)
			m.expect("terminals", n, len(do(m.daemon, &messages.TerminalList{}).Sessions))
			m.noteMemory()
			for _, term := range terminals {
				term.kill()
			}
		})
		m.awaitDescendants(0)
	}},
}

var scaleProcessesRow = &row{
	name: "scale-processes", work: "start processes, list them, stop them",
	method: "Each process is a `sleep`; then one `process.list` of the tracked ones, and a `process.stop` for each " +
		"in turn, which must leave no process.",
	scaling: &scaling{size: 100, setting: "process.max_tracked", job: func(m *meter, n int) {
		m.countCPU(func() {
			m.startSleepers(n)
			listed := do(m.daemon, &messages.ProcessList{Tracked: true}).Processes
			m.expect("processes", n, len(listed))
			m.noteMemory()
			for _, p := range listed {
				do(m.daemon, &messages.ProcessStop{Process: messages.Process{Pid: p.Pid}})
			}
		})
		m.awaitDescendants(0)
	}},
}

var scaleServicesRow = &row{
	name: "scale-services", work: "start services that leave an orphan, list them, stop them",
	method: "Each service leaves a `setsid sleep` behind and prints that it is ready; then three `service.list`s, " +
		"and a `service.stop` for each in turn, which must leave no process.",
	scaling: &scaling{size: 40, setting: "process.max_tracked", job: func(m *meter, n int) {
		m.countCPU(func() {
			m.startOrphanServices(n)
			for range 3 {
				m.listServices(n, messages.ServiceReady)
			}
			m.noteMemory()
			for i := range n {
				do(m.daemon, &messages.ServiceStop{Service: numberedService(i)})
			}
		})
		m.awaitDescendants(0)
	}},
}

var scaleServiceListRow = &row{
	name: "scale-service-list", work: "one `service.list` of those services",
	method: "The services of scale-services; the CPU is the mean of five `service.list`s, and nothing else.",
	scaling: &scaling{size: 40, setting: "process.max_tracked", job: func(m *meter, n int) {
		const lists = 5
		m.startOrphanServices(n)
		for range lists {
			m.countCPU(func() { m.listServices(n, messages.ServiceReady) })
		}
		m.cpu /= lists
		m.noteMemory()
	}},
}

var scalePortsRow = &row{
	name: "scale-ports", work: "services that wait for a port, as a share of a core", unit: inCores,
	method: "Each service is a `sleep` that is not ready until it listens on a port; the CPU is that of two seconds " +
		"without requests, from a second after the last start.",
	scaling: &scaling{size: 25, setting: "process.max_tracked", job: func(m *meter, n int) {
		for i := range n {
			m.startService(i, "exec "+sleepCommand, messages.Ready{Port: 20000 + i}, new(messages.Millis(0)))
		}
		time.Sleep(settleTime)
		elapsed := timed(func() { m.countCPU(func() { time.Sleep(2 * time.Second) }) })
		m.cpu /= elapsed
		m.noteMemory()
		m.listServices(n, messages.ServiceStarting)
	}},
}

var scaleWaitersRow = &row{
	name: "scale-waiters", work: "waits on one terminal, whose clients leave",
	method: "Eight connections share the `terminal.wait`s, and close once `debug.inspect` shows them all parked; " +
		"the job ends when it shows none.",
	scaling: &scaling{size: 3200, job: func(m *meter, n int) {
		const connections = 8
		term := m.create("cat").Terminal
		waits := slices.Repeat([]messages.Envelope{{Request: &messages.TerminalWait{Terminal: term}}}, n/connections)
		inspect := &messages.DebugInspect{Actor: messages.Actor{Path: term.ID}}
		parked := func() int { return len(do(m.daemon, inspect).Waiters) }
		m.countCPU(func() {
			m.withConnections(connections, waits, func() {
				m.await("waiters", n, parked)
				m.noteMemory()
			})
			m.await("waiters", 0, parked)
		})
	}},
}

var scaleConnectionsRow = &row{
	name: "scale-connections", work: "clients connect, subscribe, ping and leave",
	method: "Each connection subscribes to every event and pings; all close once `daemon.info` counts them, and the " +
		"job ends when it counts none of them.",
	scaling: &scaling{size: 400, job: func(m *meter, n int) {
		subscribe := &messages.EventSubscribe{Topics: messages.Topics{Events: []string{"*"}}}
		m.countCPU(func() { m.withConnections(n, []messages.Envelope{{Request: subscribe}}, m.noteMemory) })
	}},
}

var scaleScrollbackRow = &row{
	name: "scale-scrollback", work: "fill a terminal's scrollback, and resize it",
	method: "With `terminal.scrollback` at the size, `cat` prints as many log lines, and the terminal is widened " +
		"once; afterwards the screen and the scrollback must hold every line.",
	scaling: &scaling{size: 100_000, setting: "terminal.scrollback", job: func(m *meter, n int) {
		var term messages.Terminal
		m.countCPU(func() {
			term = filledTerminals(m.t, m.daemon, 1, n)[0].(*session).Terminal
			do(m.daemon, &messages.TerminalResize{Terminal: term, Rows: 24, Cols: 100})
		})
		m.noteMemory()
		// The reply is too long for a lineConn.
		screen, err := client.Do(m.t.ctx, m, &messages.TerminalScreen{Terminal: term, Scrollback: n})
		m.t.check(err)
		lines := slices.DeleteFunc(append(screen.Scrollback, screen.Lines...), func(s string) bool { return s == "" })
		m.expect("lines", n, len(lines))
	}},
}

func numberedService(i int) messages.Service { return messages.Service{Name: "s" + strconv.Itoa(i)} }

func (m *meter) startService(i int, script string, ready messages.Ready, timeout *messages.Millis) {
	do(m.daemon, &messages.ServiceStart{
		Service: numberedService(i), Command: "sh", Environment: messages.Environment{Args: []string{"-c", script}},
		Ready: &ready, Timeout: timeout,
	})
}

func (m *meter) startOrphanServices(n int) {
	const script = "(setsid " + sleepCommand + " &); echo up; exec " + sleepCommand
	for i := range n {
		m.startService(i, script, messages.Ready{Pattern: "^up"}, nil)
	}
	m.awaitDescendants(2 * n)
}

// listServices requires n services in one state.
func (m *meter) listServices(n int, state messages.ServiceState) {
	listed := do(m.daemon, &messages.ServiceList{}).Services
	listed = slices.DeleteFunc(listed, func(s messages.ServiceRow) bool { return s.State != state })
	m.expect(string(state)+" services", n, len(listed))
}

// withConnections opens n connections, each of which sends the requests and then a ping. It calls meanwhile when every
// ping is answered, and returns when the daemon has seen them all close.
func (m *meter) withConnections(n int, requests []messages.Envelope, meanwhile func()) {
	others := func() int { return do(m.daemon, &messages.DaemonInfo{}).Connections - 1 }
	m.t.scope(func() {
		for range n {
			conn, err := m.Connect(m.t.ctx)
			m.t.check(err)
			m.t.cleanUp(conn.Close)
			_, err = conn.Send(m.t.ctx, requests...)
			m.t.check(err)
			_, err = client.Do(m.t.ctx, conn, &messages.Ping{})
			m.t.check(err)
		}
		m.await("connections", n, others)
		meanwhile()
	})
	m.await("connections", 0, others)
}

// awaitDescendants asks the kernel, so it costs the daemon nothing.
func (m *meter) awaitDescendants(n int) {
	m.await("processes under the daemon", n, func() int {
		found, err := m.Strays(m.server...)
		m.t.check(err)
		return len(found)
	})
}

func (m *meter) await(what string, want int, count func() int) {
	m.t.check(testdaemon.Await(m.t.ctx, func() error { return compareCount(what, want, count()) }))
}

func (m *meter) expect(what string, want, got int) { m.t.check(compareCount(what, want, got)) }

func compareCount(what string, want, got int) error {
	if got != want {
		return fmt.Errorf("there are %d %s, and should be %d", got, what, want)
	}
	return nil
}

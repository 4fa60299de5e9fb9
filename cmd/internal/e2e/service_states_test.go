package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// The states of a service: the five that a client sees, and a run that is being ended for one of two purposes.
// Each is given by the events that lead to it from "starting".
var serviceStates = map[string]string{
	"starting":   "",
	"ready":      "up",
	"stopping":   "up deaf stop",
	"restarting": "up deaf restart",
	"backoff":    "exit1 delay exit1 delay exit1", // the third lasts 800 ms
	"stopped":    "exit0",
	"failed":     "exit1",
}

var serviceEvents = []string{"up", "exit0", "exit1", "start", "stop", "restart", "crash", "kill"}

// What each event makes of each state, with the count of restarts.
// A dash stands where there is no run to have the event.
// A start or restart that is refused is "busy". The outcome of a run that is being ended is seen once it has exited.
const serviceTransitions = `
	            up          exit0       exit1       start       stop       restart     crash       kill
	starting    ready/0     stopped/0   starting/1  busy        stopped/0  starting/1  starting/0  starting/0
	ready       ready/0     stopped/0   starting/1  busy        stopped/0  starting/1  ready/0     ready/0
	stopping    stopped/0   stopped/0   stopped/0   busy        stopped/0  busy        stopped/0   stopped/0
	restarting  starting/1  starting/1  starting/1  busy        stopped/0  starting/1  starting/1  starting/1
	backoff     -           -           -           busy        stopped/2  starting/3  starting/3  starting/3
	stopped     -           -           -           starting/0  stopped/0  starting/0  stopped/0   stopped/0
	failed      -           -           -           starting/0  failed/0   starting/0  failed/0    failed/0`

// A puppet is a service whose runs do what a signal tells them. A deaf one outlasts any stop, until it is told to exit.
type puppet struct {
	*daemon
	start *messages.ServiceStart
	deaf  bool
	busy  bool // a request was refused
}

const puppetScript = `trap 'echo up' HUP; trap 'trap "" TERM; echo deaf' QUIT; trap 'exit 0' USR1; trap 'exit 1' USR2
	mkfifo idle.$$; exec <>idle.$$; echo run $$; while :; do read _; done`

// signal waits until the current run has set its traps,
// and then until it has printed the answer or, with none, has gone.
func (p *puppet) signal(sig messages.Signal, answer string) {
	var pid *int
	await(p.t, "a run", func() bool { pid = p.serviceRow(p.start.Name).Pid; return pid != nil })
	p.awaitPrinted(*pid, "^run")
	before := len(p.serviceLog(p.start.Name, "").Data)
	// The shell loses a signal that comes just before its read, until the next one.
	await(p.t, "the run to obey "+string(sig), func() bool {
		_, _ = try(p.daemon, &messages.ProcessSignal{Process: process(*pid), Signal: sig}) // it may have obeyed
		if row := p.serviceRow(p.start.Name); answer == "" {
			return row.Pid == nil || *row.Pid != *pid
		}
		return strings.Contains(p.serviceLog(p.start.Name, "").Data[before:], answer)
	})
}

func (p *puppet) ask(request messages.RequestFor[messages.ServiceRow]) {
	if _, start := request.(*messages.ServiceStart); p.deaf && !start {
		p.askDeaf(request)
	} else if _, err := try(p.daemon, request); err != nil {
		p.refused(err)
	}
}

// askDeaf returns once the request is parked or refused.
func (p *puppet) askDeaf(request messages.RequestFor[messages.ServiceRow]) {
	actor := &messages.DebugInspect{Actor: messages.Actor{Path: "services/" + p.start.Name}}
	parked, failure := len(must(p.daemon, actor).Waiters), make(chan error, 1)
	go func() {
		_, err := try(p.daemon, request)
		failure <- err
	}()
	await(p.t, "the request to arrive", func() bool {
		return len(failure) > 0 || len(must(p.daemon, actor).Waiters) > parked
	})
	p.serviceLog(p.start.Name, "") // which is behind it in the actor's mailbox
	if len(must(p.daemon, actor).Waiters) == parked {
		p.refused(<-failure)
	}
}

func (p *puppet) refused(err error) {
	p.busy = err != nil && messages.AsError(err).Code == messages.Busy
	if !p.busy {
		p.t.Fatalf("got %v; want busy", err)
	}
}

func (p *puppet) undergo(event string) {
	switch event {
	case "up":
		p.signal("HUP", "up")
	case "deaf":
		p.signal("QUIT", "deaf")
		p.deaf = true
	case "exit0":
		p.signal("USR1", "")
		p.deaf = false
	case "exit1":
		p.signal("USR2", "")
		p.deaf = false
	case "delay":
		await(p.t, "the backoff to end", func() bool {
			return p.serviceRow(p.start.Name).State != messages.ServiceBackoff
		})
	case "start":
		p.ask(p.start)
	case "stop":
		p.ask(&messages.ServiceStop{Service: p.start.Service})
	case "restart":
		p.ask(&messages.ServiceRestart{Service: p.start.Service, Timeout: millis(0)})
	case "crash":
		p.panicActor("services/" + p.start.Name)
	case "kill":
		p.killWorker()
	}
}

func TestServiceDecidesEveryEventInEveryState(t *testing.T) {
	t.Parallel()
	rows := strings.Split(strings.TrimSpace(serviceTransitions), "\n")
	expectSame(t, []any{strings.Fields(rows[0]), len(rows) - 1}, []any{serviceEvents, len(serviceStates)})
	for _, row := range rows[1:] {
		cells := strings.Fields(row)
		t.Run(cells[0], func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t, withFaults(), withConfig("process.stop_timeout_ms = 600000"))
			for i, event := range serviceEvents {
				if want := cells[i+1]; want != "-" {
					visit(d, cells[0], event, want)
				}
			}
		})
	}
}

func visit(d *daemon, state, event, want string) {
	p := &puppet{daemon: d, start: serviceOf(state+"+"+event, puppetScript)}
	p.start.Ready, p.start.Timeout = &messages.Ready{Pattern: "^up$"}, millis(0)
	if state == "failed" {
		p.start.MaxRestarts = new(0)
	}
	must(d, p.start)
	for _, step := range strings.Fields(serviceStates[state]) {
		p.undergo(step)
	}
	before := d.serviceRow(p.start.Name)
	p.undergo(event)
	if p.deaf {
		p.undergo("exit0")
	}
	if p.busy != (want == "busy") {
		d.t.Errorf("%s: refused is %v; want %s", p.start.Name, p.busy, want)
	}
	if !p.busy {
		var row messages.ServiceRow
		reached := func() bool {
			row = d.serviceRow(p.start.Name)
			return fmt.Sprint(row.State, "/", row.Restarts) == want
		}
		if !eventually(reached) {
			d.t.Errorf("%s: got %s/%d; want %s", p.start.Name, row.State, row.Restarts, want)
		}
		expectSame(d.t, d.serviceLog(p.start.Name, "").EOF, row.State.Ended())
		if row.State == before.State && row.Restarts == before.Restarts {
			row.MemoryBytes = before.MemoryBytes
			expectSame(d.t, row, before)
		}
	}
	must(d, &messages.ServiceStop{Service: p.start.Service})
	expectSame(d.t, must(d, &messages.ProcessList{Tracked: true}).Processes, []messages.ProcessRow{})
}

func TestServiceWhoseRunEndsWhileNoWorkerLivesComesBack(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	must(d, serviceOf("s", `echo run; read _ <gate; kill -KILL $(cat worker); echo bye; exit 9`))
	d.writeFile("worker", fmt.Sprint(must(d, &messages.DaemonInfo{}).WorkerPid))
	d.client.Close() // its connections are about to end
	open()
	await(t, "the next run", func() bool {
		return d.sh(`deskbrid service.read s --offset 0`).stdout ==
			`{"ok":true,"data":"run\nbye\nrun\n","eof":false,"next_offset":12,"dropped":0}`+"\n"
	})
	expectWithin(t, d.sh(`deskbrid service.list`).stdout, `"restarts":1,"exit_code":9`)
}

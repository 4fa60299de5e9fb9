package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// listenTo subscribes, and returns a function that waits for the next event.
func (d *daemon) listenTo(filters ...string) (next func() messages.Event) {
	d.t.Helper()
	conn, err := d.client.Subscribe(d.ctx(), filters...)
	check(d.t, err)
	d.t.Cleanup(func() { conn.Close() })
	return func() messages.Event {
		d.t.Helper()
		event, err := client.Decode[messages.Event](conn.NextEvent(d.ctx()))
		check(d.t, err)
		return *event
	}
}

func expectEvents(t *testing.T, next func() messages.Event, want ...messages.Event) {
	t.Helper()
	for _, event := range want {
		got := next()
		event.Time = got.Time
		if time.Since(got.Time).Abs() > patience {
			t.Errorf("%s is stamped %v", got.Event, got.Time)
		}
		expectSame(t, got, event)
	}
}

func TestEventsCarryTheirSubjectAndStatus(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	all, services := d.listenTo("*"), d.listenTo("service.*")
	mustFail(d, messages.SpawnFailed, &messages.ProcessStart{Launch: launch("no-such-program")})
	must(d, &messages.ProcessStop{Process: process(d.startOutsider("exec sleep 300"))})

	pid := d.startScript("exit 0")
	expectEvents(t, all,
		messages.Event{Event: messages.ProcessStarted, Pid: pid},
		messages.Event{Event: messages.ProcessExited, Pid: pid, ExitCode: new(0)})

	created := must(d, &messages.TerminalCreate{Command: "cat", Name: "pet"})
	expectEvents(t, all,
		messages.Event{Event: messages.TerminalCreated, ID: created.ID, Pid: created.Pid, Name: "pet"},
		messages.Event{
			Event: messages.TerminalChanged, ID: created.ID, Pid: created.Pid, Name: "pet",
			State: "input", Prompt: new(""), Secret: new(false),
		})
	must(d, &messages.TerminalKill{Terminal: terminal("pet")})
	expectEvents(t, all,
		messages.Event{Event: messages.TerminalChanged, ID: created.ID, Pid: created.Pid, Name: "pet", State: "exited"},
		messages.Event{
			Event: messages.TerminalExited, ID: created.ID, Pid: created.Pid, Name: "pet",
			ExitCode: new(129), Signal: "HUP",
		})

	start := serviceOf("s", "exec sleep 300")
	pid = *must(d, start).Pid
	must(d, &messages.ServiceStop{Service: start.Service})
	expectEvents(t, services,
		messages.Event{Event: messages.ServiceChanged, Name: "s", State: messages.ServiceStarting},
		messages.Event{Event: messages.ServiceChanged, Name: "s", State: messages.ServiceReady, Pid: pid},
		messages.Event{
			Event: messages.ServiceChanged, Name: "s", State: messages.ServiceStopped,
			ExitCode: new(143), Signal: "TERM",
		})
}

func TestSubscriptionsAddUpAndComeOff(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	c := d.raw()
	expectWithin(t, c.ask(`{"type":"event.subscribe","events":["window.*"]}`), "invalid_params")
	c.ask(`{"type":"event.subscribe","events":["process.*","process.exited"]}`)
	c.ask(`{"type":"event.subscribe","events":["terminal.created"]}`)
	expectSame(t, c.ask(`{"type":"event.unsubscribe","events":["process.started"]}`),
		`{"ok":true,"events":["process.exited","terminal.created"]}`)
	pid := d.startScript("exit 3")
	line := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`).ReplaceAllString(c.receive(), "T")
	expectSame(t, line, fmt.Sprintf(`{"event":"process.exited","time":"T","pid":%d,"exit_code":3}`, pid))

	c.ask(`{"type":"event.unsubscribe","events":["*"]}`)
	must(d, &messages.ProcessRun{Launch: launch("true")})
	c.ask(`{"type":"event.subscribe","events":["terminal.*"]}`)
	check(t, c.CloseWrite()) // as nc does
	d.createTerminal("cat")
	expectWithin(t, c.receive(), messages.TerminalCreated)
}

func TestSlowSubscriberIsToldWhatItMissedAndSlowsNobody(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	slow := d.raw()
	slow.ask(`{"type":"event.subscribe","events":["process.*"]}`)
	// A reply that is not read fills its socket, so that events must queue from the first.
	filler := must(d, &messages.ProcessRun{Launch: launch("head", "-c", "500000", "/dev/zero")}).Pid
	slow.receive()
	slow.receive()
	slow.send(fmt.Sprintf(`{"type":"process.read","pid":%d}`, filler))
	_, err := slow.lines.Peek(1)
	check(t, err)

	const runners, each = 4, 150
	next := d.listenTo("process.*")
	var running sync.WaitGroup
	defer running.Wait()
	for range runners {
		running.Go(func() {
			for range each {
				if _, err := try(d, &messages.ProcessRun{Launch: launch("true")}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	started := map[int]bool{}
	for range 2 * runners * each {
		event := next()
		want := map[bool]string{false: messages.ProcessStarted, true: messages.ProcessExited}[started[event.Pid]]
		if event.Event != want {
			t.Fatalf("got %+v; want %s", event, want)
		}
		started[event.Pid] = !started[event.Pid]
	}

	slow.receive()
	heard, event := -1, messages.Event{}
	for ; event.Event != messages.EventDropped; heard++ {
		check(t, json.Unmarshal([]byte(slow.receive()), &event))
	}
	expectSame(t, heard+event.Count, 2*runners*each)
}

func TestExitIsAnnouncedOnce(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		ended, running := must(d, &messages.ProcessRun{Launch: launch("true")}).Pid, d.startScript("exec sleep 300")
		injectFault(running)
		next := d.listenTo("*")
		if d.faults {
			d.panicActor(ended)
			d.panicActor("events")
		}
		must(d, &messages.ProcessWait{Process: process(ended)})
		status := must(d, &messages.ProcessStop{Process: process(running)}).Status
		expectSame(t, status, killedBy(syscall.SIGTERM))
		expectEvents(t, next, messages.Event{
			Event: messages.ProcessExited, Pid: running, ExitCode: status.ExitCode, Signal: status.Signal,
		})
	})
}

package supervisor

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/messages"
)

// testTree is a whole tree of actors with real children, on a manual clock and without a socket.
type testTree struct {
	*Tree
	t      *testing.T
	clock  *actortest.Clock
	client *actortest.Client
	submit func(*messages.Call)
}

func newTestTree(t *testing.T, configure func(*messages.Config)) *testTree {
	tt := &testTree{t: t, clock: actortest.NewClock()}
	tt.client = actortest.NewClient(tt.clock)
	options := Options{
		Config: messages.DefaultConfig(), AllowFaults: true, Host: actortest.NewHost(t), Keeper: tt,
		Log: zerolog.Nop(), Recorder: &actors.Recorder{Log: zerolog.Nop()},
		Front: func(_ *actors.Node, submit func(*messages.Call)) { tt.submit = submit },
	}
	options.Config.History.Enabled = false
	if configure != nil {
		configure(&options.Config)
	}
	tt.Tree = Start(actors.NewSystemOn(tt.clock, zerolog.Nop()), options)
	return tt
}

// Restart implements Keeper.
func (*testTree) Restart() error { return errors.New("this keeper has no binary") }

// Stop implements Keeper. Shutdown itself is left out, because it would end the children of every test.
func (tt *testTree) Stop() {
	for _, n := range []*actors.Node{tt.peers.root, tt.peers.processes, tt.peers.services, tt.peers.terminals} {
		n.Tell(shutdown{make(chan struct{})})
	}
	tt.Leave()
}

// send submits a request, given its action and the rest of its JSON object as a format.
func (tt *testTree) send(action, params string, args ...any) *actortest.Call {
	tt.t.Helper()
	if params != "" {
		params = "," + fmt.Sprintf(params, args...)
	}
	call := tt.client.NewCall(tt.t, `{"type":"`+action+`"`+params+`}`)
	tt.submit(call.Call)
	return call
}

// result waits for a call that has to succeed.
func result[R any](t *testing.T, call *actortest.Call) *R {
	t.Helper()
	answer := call.Await(t)
	if answer.Failure != nil {
		t.Fatalf("%s: %v", call.Action.Name, answer.Failure)
	}
	return answer.Result.(*R)
}

func (tt *testTree) expect(call *actortest.Call, outcome messages.Code) {
	tt.t.Helper()
	if answer := call.Await(tt.t); call.Outcome() != string(outcome) {
		tt.t.Fatalf("%s gave %+v, %v; want %s", call.Action.Name, answer.Result, answer.Failure, outcome)
	}
}

// start starts a script, and returns its pid once it has printed "up".
func (tt *testTree) start(script, params string) int {
	tt.t.Helper()
	start := tt.send("process.start", `"command":"sh","args":["-c",%q],"capture":true%s`, script, params)
	pid := result[messages.Started](tt.t, start).Pid
	tt.expect(tt.send("process.wait", `"pid":%d,"pattern":"up"`, pid), "ok")
	return pid
}

// awaitTimer waits until an actor has a timer, and returns how far off it is.
func (tt *testTree) awaitTimer(path any, name string) (due time.Duration) {
	tt.t.Helper()
	actortest.Await(tt.t, "the timer "+name, func() bool {
		detail := result[messages.ActorDetail](tt.t, tt.send("debug.inspect", `"path":"%v"`, path))
		for _, timer := range detail.Timers {
			if timer.Name == name {
				due = timer.DueMs.Duration()
				return true
			}
		}
		return false
	})
	return due
}

// tickUntil moves the clock in steps too small to reach any deadline, until a condition holds.
// A stop needs that, because it polls for the deaths of descendants.
func (tt *testTree) tickUntil(what string, holds func() bool) {
	tt.t.Helper()
	actortest.Await(tt.t, what, func() bool {
		tt.clock.Advance(20 * time.Microsecond)
		return holds()
	})
}

func (tt *testTree) tickUntilAnswered(call *actortest.Call) *actortest.Call {
	tt.t.Helper()
	tt.tickUntil("an answer to "+call.Action.Name, call.Answered)
	return call
}

package node

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/messages"
)

// behaviorFunc is a behavior that is one function.
type behaviorFunc func(msg any)

func (f behaviorFunc) Receive(msg any)       { f(msg) }
func (behaviorFunc) Vitals() messages.Vitals { return messages.Vitals{State: "running"} }

// spawn starts one actor under a root, on a manual clock.
func spawn(role Role, build func(*Node) Behavior) (n *Node, clock *actortest.Clock) {
	clock = actortest.NewClock()
	NewSystem(zerolog.Nop(), clock).Root("root", "root", func(root *Node) Behavior {
		n = root.Spawn("child", "child", role, build)
		return behaviorFunc(func(any) {})
	})
	return n, clock
}

func replyToAll(*Node) Behavior {
	return behaviorFunc(func(msg any) { msg.(*messages.Call).Reply(messages.Done{}) })
}

func send(t *testing.T, n *Node, client *actortest.Client, line string) *actortest.Call {
	call := client.NewCall(t, line)
	n.Tell(call.Call)
	return call
}

func expectOutcome(t *testing.T, call *actortest.Call, want string) {
	t.Helper()
	call.Await(t)
	if got := call.Outcome(); got != want {
		t.Errorf("%s got %s, want %s", call.Action.Name, got, want)
	}
}

const (
	readLine  = `{"type":"process.read","pid":1}`
	writeLine = `{"type":"process.write","pid":1,"data":"x"}`
	stopLine  = `{"type":"process.stop","pid":1}`
)

// endedPeer is a connection whose context has ended: its client is gone, or else the daemon is restarting.
type endedPeer struct {
	messages.Peer
	gone bool
}

func (p endedPeer) Gone() bool          { return p.gone }
func (endedPeer) Congested(func()) bool { return false }

func (endedPeer) Context() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestNoQueryIsWorkedOnForAClientThatLeft(t *testing.T) {
	for name, c := range map[string]struct {
		request      messages.Request
		gone, served bool
	}{
		"a queued read":           {&messages.ProcessRead{}, true, false},
		"a write":                 {&messages.ProcessWrite{}, true, true},
		"a read during a restart": {&messages.ProcessRead{}, false, true},
	} {
		var served bool
		deliver := func(a messages.Answer) { served = a.Failure == nil }
		call := messages.NewCall(c.request, endedPeer{gone: c.gone}, deliver)
		(&Node{options: Options{Role: Restartable}, behavior: replyToAll(nil)}).admit(call)
		if !call.Answered() || served != c.served {
			t.Errorf("%s: answered is %v, and served %v", name, call.Answered(), served)
		}
	}
}

func TestParkedCallEndsByTimeoutLeaveOrStopAndLeavesNothing(t *testing.T) {
	n, clock := spawn(Restartable, func(n *Node) Behavior {
		return behaviorFunc(func(msg any) {
			call := msg.(*messages.Call)
			parked := n.Park(call)
			timeOut := func() { call.Fail(messages.Timeout.Errorf("late")) }
			parked.SetTimeout(n.Now().Add(time.Second), "timeout", timeOut)
			parked.OnLeave(call.Cancel)
		})
	})
	for want, end := range map[string]func(*actortest.Client, *actortest.Call){
		"timeout":     func(*actortest.Client, *actortest.Call) { clock.Advance(time.Second) },
		"unavailable": func(client *actortest.Client, _ *actortest.Call) { client.Leave() },
		"ok":          func(_ *actortest.Client, call *actortest.Call) { call.Reply(messages.Done{}) },
	} {
		client := actortest.NewClient(clock)
		call := send(t, n, client, readLine)
		actortest.Await(t, "the timer", func() bool { return len(n.Inspect().Timers) == 1 })
		end(client, call)
		expectOutcome(t, call, want)
		if detail := n.Inspect(); len(detail.Waiters)+len(detail.Timers) > 0 {
			t.Errorf("after %s it still has %+v", want, detail)
		}
	}
	last := send(t, n, actortest.NewClient(clock), readLine)
	n.Stop()
	expectOutcome(t, last, "not_found")
}

func TestRestartRepeatsOnlyTheParkedCallsThatTheTableAllows(t *testing.T) {
	builds := 0
	n, clock := spawn(Restartable, func(n *Node) Behavior {
		builds++
		if builds > 1 {
			return replyToAll(n)
		}
		return behaviorFunc(func(msg any) { n.Park(msg.(*messages.Call)) })
	})
	client := actortest.NewClient(clock)
	read, stop, write := send(t, n, client, readLine), send(t, n, client, stopLine), send(t, n, client, writeLine)
	resize := send(t, n, client, `{"type":"terminal.resize","id":"t","rows":1,"cols":1}`)
	n.Tell("not a call") // The behavior panics on it.
	expectOutcome(t, read, "ok")
	expectOutcome(t, stop, "ok")
	expectOutcome(t, write, "internal")
	expectOutcome(t, resize, "internal")
}

func TestActorThatKeepsPanickingBacksOffAndThenOnlyTakesStops(t *testing.T) {
	n, clock := spawn(Restartable, func(n *Node) Behavior {
		if !n.GaveUp() {
			panic("broken")
		}
		return replyToAll(n)
	})
	client := actortest.NewClient(clock)
	queued := send(t, n, client, readLine)
	var pauses []time.Duration
	actortest.Await(t, "the supervisor to give up", func() bool {
		if pause := clock.Next(); pause > 0 {
			pauses = append(pauses, pause/time.Millisecond)
			clock.Advance(pause)
		}
		return n.GaveUp()
	})
	if want := []time.Duration{10, 20, 40, 80}; !slices.Equal(pauses, want) {
		t.Errorf("the pauses were %d ms, want %d", pauses, want)
	}
	expectOutcome(t, queued, "internal")
	expectOutcome(t, send(t, n, client, stopLine), "ok")
	if row := n.row(); row.State != "failed" || row.Restarts != policy.max+1 {
		t.Errorf("its row is %+v", row)
	}
}

func TestBudgetForgetsOldPanicsAndIgnoresThoseOfRequests(t *testing.T) {
	var builds atomic.Int32
	n, clock := spawn(Restartable, func(*Node) Behavior {
		builds.Add(1)
		return behaviorFunc(func(any) { panic("broken") })
	})
	client := actortest.NewClient(clock)
	for round := range int32(3 * policy.max) {
		expectOutcome(t, send(t, n, client, readLine), "internal")
		n.Tell("output")
		actortest.Await(t, "two restarts", func() bool { return builds.Load() == 2*round+3 })
		clock.Advance(policy.within + time.Second)
	}
	if n.GaveUp() {
		t.Error("the supervisor gave up")
	}
}

func TestActorThatCannotEvenBeBuiltToStopFailsItsCallsAndRests(t *testing.T) {
	n, clock := spawn(Restartable, func(*Node) Behavior { panic("broken") })
	actortest.Await(t, "the supervisor to give up", func() bool {
		clock.Advance(time.Millisecond)
		return n.GaveUp()
	})
	expectOutcome(t, send(t, n, actortest.NewClient(clock), stopLine), "internal")
	if restarts := n.row().Restarts; restarts != policy.max+2 {
		t.Errorf("it panicked %d times", restarts)
	}
}

func TestRouterResumesWithItsState(t *testing.T) {
	n, clock := spawn(Router, func(*Node) Behavior {
		seen := 0
		return behaviorFunc(func(msg any) {
			seen++
			msg.(*messages.Call).Reply(seen)
		})
	})
	for range 2 * policy.max {
		n.Tell("not a call")
	}
	if seen := send(t, n, actortest.NewClient(clock), readLine).Await(t).Result; seen != 2*policy.max+1 {
		t.Errorf("it has seen %v messages", seen)
	}
}

func TestPausedClientKeepsItsOrderWhileOthersGoAhead(t *testing.T) {
	var handled []string
	var resume func()
	n, clock := spawn(Restartable, func(n *Node) Behavior {
		return behaviorFunc(func(msg any) {
			call := msg.(*messages.Call)
			handled = append(handled, call.Action.Name)
			switch call.Action.Name {
			case "process.write":
				resume = n.Pause(call.Peer)
			case "process.info":
				resume()
			}
			call.Reply(messages.Done{})
		})
	})
	paused, other := actortest.NewClient(clock), actortest.NewClient(clock)
	send(t, n, paused, writeLine)
	send(t, n, paused, readLine)
	last := send(t, n, paused, stopLine)
	send(t, n, other, `{"type":"process.wait","pid":1}`).Await(t)
	send(t, n, other, `{"type":"process.info","pid":1}`)
	last.Await(t)
	actortest.Expect(t, handled,
		[]string{"process.write", "process.wait", "process.info", "process.read", "process.stop"})
}

func TestCheckTakesALongQueueForNoHang(t *testing.T) {
	step, checked := make(chan struct{}), make(chan struct{})
	defer close(step)
	system := NewSystem(zerolog.Nop(), actortest.NewClock())
	var root *Node
	system.Root("root", "root", func(n *Node) Behavior {
		root = n
		return behaviorFunc(func(any) { <-step; <-step })
	})
	go root.Tell("first")
	step <- struct{}{}
	root.Tell("second")
	root.Tell("third")
	system.Check(func() { close(checked) })
	select {
	case <-checked:
		t.Fatal("an actor that is stuck passed the check")
	default:
	}
	step <- struct{}{}
	within(t, "the check", func() { <-checked })
}

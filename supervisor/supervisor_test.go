package supervisor

import (
	"slices"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	sleeper  = "echo up; exec sleep 300"
	stubborn = `trap "" TERM; ` + sleeper
)

func TestLimitCountsChildrenThatAreStillBeingSpawned(t *testing.T) {
	tt := newTestTree(t, func(c *messages.Config) { c.Process.MaxTracked, c.Terminal.MaxSessions = 3, 2 })
	for action, limit := range map[string]int{"process.start": 3, "terminal.create": 2} {
		var calls []*actortest.Call
		for range 10 {
			calls = append(calls, tt.send(action, `"command":"sleep","args":["300"]`))
		}
		for _, call := range calls[:limit] {
			tt.expect(call, "ok")
		}
		for _, call := range calls[limit:] {
			tt.expect(call, messages.LimitReached)
		}
	}
	info := result[messages.Daemon](t, tt.send("daemon.info", ""))
	actortest.Expect(t, []int{info.Processes, info.Terminals}, []int{3, 2})
}

func TestOnlyTheNewestEndedRecordsAreKept(t *testing.T) {
	tt := newTestTree(t, func(c *messages.Config) { c.Process.MaxTracked = 2 })
	var pids []int
	for range 3 {
		pids = append(pids, result[messages.Ran](t, tt.send("process.run", `"command":"true"`)).Pid)
	}
	for i, outcome := range []messages.Code{messages.NotFound, "ok", "ok"} {
		tt.expect(tt.send("process.wait", `"pid":%d`, pids[i]), outcome)
	}
}

func TestNameIsFreeOnceItsTerminalHasEnded(t *testing.T) {
	tt := newTestTree(t, nil)
	const create = `"name":"t","command":"sleep","args":["300"]`
	first := result[messages.Created](t, tt.send("terminal.create", create))
	tt.expect(tt.send("terminal.create", create), messages.Busy)
	tt.expect(tt.send("process.signal", `"pid":%d,"signal":"KILL"`, first.Pid), "ok")
	tt.expect(tt.send("terminal.wait", `"id":"t"`), "ok")
	tt.expect(tt.send("terminal.create", create), "ok")

	tt.expect(tt.send("terminal.resize", `"id":"t","rows":5,"cols":7`), "ok")
	rows := result[messages.Terminals](t, tt.send("terminal.list", `"all":true`)).Sessions
	actortest.Expect(t, []any{len(rows), rows[0].ID, rows[0].Cols, rows[1].Cols}, []any{2, first.ID, 80, 7})
}

func TestStopEscalatesWhenTheGracePeriodEnds(t *testing.T) {
	tt := newTestTree(t, nil)
	pid := tt.start(stubborn, "")
	stop := tt.send("process.stop", `"pid":%d`, pid)
	tt.awaitTimer(pid, "stop")
	tt.clock.Advance(3*time.Second - time.Millisecond)
	tt.awaitTimer(pid, "stop")
	if stop.Answered() || !proc.Exists(pid) {
		t.Fatal("it was killed before the grace period had ended")
	}
	tt.clock.Advance(time.Millisecond)
	stopped := result[messages.Stopped](t, tt.tickUntilAnswered(stop))
	actortest.Expect(t, []any{stopped.Signal, stopped.Escalated}, []any{messages.Signal("KILL"), true})
}

func TestKillAfterAndTimeoutsFollowTheClock(t *testing.T) {
	tt := newTestTree(t, nil)
	pid := tt.start(sleeper, `,"kill_after":3600000`)
	short, long := tt.send("process.wait", `"pid":%d,"timeout":60000`, pid), tt.send("process.wait", `"pid":%d`, pid)
	tt.clock.Advance(tt.awaitTimer(pid, "timeout"))
	actortest.Expect(t, result[messages.Waited](t, short).Reason, messages.ReasonTimeout)
	tt.clock.Advance(tt.awaitTimer(pid, "kill_after") + time.Millisecond)
	actortest.Expect(t, result[messages.Waited](t, tt.tickUntilAnswered(long)).Reason, messages.ReasonKilled)
}

func (tt *testTree) service() messages.ServiceRow {
	return result[messages.Services](tt.t, tt.send("service.list", "")).Services[0]
}

func TestServiceBacksOffAndThenFails(t *testing.T) {
	tt := newTestTree(t, nil)
	tt.expect(tt.send("service.start", `"name":"web","command":"false","max_restarts":3`), "ok")
	for restarts, delay := range []time.Duration{200, 400, 800} {
		tt.tickUntil("the backoff", func() bool {
			row := tt.service()
			return row.State == messages.ServiceBackoff && row.Restarts == restarts
		})
		due := tt.awaitTimer("web", "backoff")
		if due > delay*time.Millisecond || due <= delay*time.Millisecond/2 {
			t.Fatalf("restart %d is due in %v", restarts+1, due)
		}
		tt.clock.Advance(due + time.Millisecond)
	}
	tt.tickUntil("the failure", func() bool { return tt.service().State == messages.ServiceFailed })
	actortest.Expect(t, tt.service().Restarts, 3)
}

func TestHoldExpiresByTheClock(t *testing.T) {
	tt := newTestTree(t, func(c *messages.Config) { c.Confirm.Actions = []string{"process.start"} })
	held := tt.send("process.run", `"command":"true"`)
	tt.clock.Advance(time.Minute - time.Millisecond)
	actortest.Expect(t, len(result[messages.Confirmations](t, tt.send("confirmation.list", "")).Pending), 1)
	tt.clock.Advance(time.Millisecond)
	tt.expect(held, messages.Denied)
}

func TestNothingStartsOrRestartsOnceTheDaemonIsStopping(t *testing.T) {
	tt := newTestTree(t, nil)
	start := tt.send("service.start", `"name":"web","command":"sleep","args":["300"],"restart":"always"`)
	pid := *result[messages.ServiceRow](t, start).Pid
	tt.expect(tt.send("daemon.stop", ""), "ok")
	for _, action := range []string{"process.start", "terminal.create"} {
		tt.expect(tt.send(action, `"command":"true"`), messages.Unavailable)
	}
	tt.expect(tt.send("process.signal", `"pid":%d,"signal":"TERM"`, pid), "ok")
	tt.tickUntil("the service to stop", func() bool { return tt.service().State == messages.ServiceStopped })
}

func TestChildWhoseActorKeepsFailingCanStillBeStopped(t *testing.T) {
	for _, c := range []struct{ start, read, stop, subject string }{
		{"terminal.create", "terminal.read", "terminal.kill", `"id":"broken"`},
		{"service.start", "service.read", "service.stop", `"name":"broken"`},
	} {
		tt := newTestTree(t, nil)
		bystander := tt.start(sleeper, "")
		tt.expect(tt.send(c.start, `"name":"broken","command":"sleep","args":["300"]`), "ok")
		var pid int
		actortest.Await(t, "its pid", func() bool {
			rows := result[messages.Actors](t, tt.send("debug.tree", "")).Actors
			if i := slices.IndexFunc(rows, func(row messages.ActorRow) bool { return row.Name == "broken" }); i >= 0 {
				pid = rows[i].Pid
			}
			return pid != 0
		})

		crash := tt.send("debug.crash", `"path":"broken","again":1000000`)
		actortest.Await(t, "the supervisor to give up", func() bool {
			tt.clock.Advance(time.Millisecond)
			return crash.Answered()
		})
		tt.expect(tt.send(c.read, c.subject), messages.Internal)
		tt.expect(tt.send("process.read", `"pid":%d`, bystander), "ok")
		tt.expect(tt.tickUntilAnswered(tt.send(c.stop, c.subject)), "ok")
		actortest.Expect(t, proc.Exists(pid), false)
	}
}

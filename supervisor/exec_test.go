package supervisor

import (
	"testing"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/messages"
)

// execOnTerminal starts a sleeper with its stdout on a terminal, and returns its pid.
func (tt *testTree) execOnTerminal(params string) int {
	tt.t.Helper()
	exec := tt.send("process.exec", `"command":"sleep","args":["300"],"tty":{"rows":24,"cols":80}%s`, params)
	return result[messages.Executed](tt.t, exec).Pid
}

func TestShutdownSendsStopSignalToAnExecOnATerminal(t *testing.T) {
	tt := newTestTree(t, nil)
	pid := tt.execOnTerminal(`,"stop_signal":"USR1"`)
	wait := tt.send("process.wait", `"pid":%d`, pid)
	tt.expect(tt.send("daemon.stop", ""), "ok")
	actortest.Expect(t, result[messages.Waited](t, wait).Signal, messages.Signal("USR1"))
}

func TestBuffersOfAnExecOnATerminalKeepTheirNames(t *testing.T) {
	tt := newTestTree(t, nil)
	inspect := tt.send("debug.inspect", `"path":"%d"`, tt.execOnTerminal(""))
	buffers := result[messages.ActorDetail](t, inspect).Buffers
	actortest.Expect(t, []string{buffers[0].Name, buffers[1].Name}, []string{"stdout", "stderr"})
}

func TestUnpulledExecDoesNotUseUpItsWorkspacesShareOfRecords(t *testing.T) {
	tt := newTestTree(t, func(c *messages.Config) { c.Process.MaxTracked = 2 })
	run := func(workspace string) int {
		return result[messages.Ran](t, tt.send("process.run", `"command":"true","workspace":%q`, workspace)).Pid
	}
	oldest := run("other")
	run("other")
	unpulled := result[messages.Executed](t, tt.send("process.exec", `"command":"true","workspace":"own"`)).Pid
	tt.expect(tt.send("process.wait", `"pid":%d`, unpulled), "ok")
	newest := run("own")
	tt.expect(tt.send("process.wait", `"pid":%d`, newest), "ok")
	tt.expect(tt.send("process.wait", `"pid":%d`, oldest), messages.NotFound)
	tt.expect(tt.send("process.pull", `"pid":%d`, unpulled), "ok")
}

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/deskbrid/deskbrid/messages"
)

func TestVerboseLogHasEachRequestAndNoPayload(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults(), withFlags("--verbose"))
	c := d.raw()
	c.ask(`{"type":"terminal.create","name":"t","command":"sh","args":["-c","echo $S; cat"],"env":{"S":"s3cret"}}`)
	c.ask(`{"type":"terminal.write","id":"t","data":"s3cret\n"}`)
	expectWithin(t, c.ask(`{"type":"terminal.read","id":"t","timeout":30000}`), "s3cret")
	for _, bad := range []string{
		`{"type":"terminal.write","id":"t","data":"s3cret`,
		`{"type":"terminal.write","id":"t","data":["s3cret"]}`,
		`{"type":"terminal.write","id":"t","data":"s3cret!","format":"base64"}`,
		`{"type":"terminal.write","id":"t","keys":["s3cret"]}`,
		`{"type":"terminal.write","id":"t","keys":"s3cret"}`,
		`{"type":"terminal.write","id":"gone","data":"s3cret"}`,
		`{"type":"terminal.write","id":"t","data":"` + strings.Repeat("s3cret", 1000) + `"}`,
		`{"type":"process.run","command":"missing","data":"s3cret","env":{"S":"s3cret"}}`,
		`{"type":"process.start","command":"true","env":{"S":["s3cret"]}}`,
		`{"type":"process.start","command":"true","env":{"S":"s3cret\u0000"}}`,
		`{"type":"process.start","command":"true","env":["S=s3cret"]}`,
		`{"type":"process.start","command":"missing","env":{"PATH":"s3cret"}}`,
	} {
		if reply := c.ask(bad); !strings.HasPrefix(reply, `{"ok":false`) || strings.Contains(reply, "s3cret") {
			t.Errorf("%.100s got %s", bad, reply)
		}
	}
	// Replies to a connection that is gone are what an actor library logs as dead letters.
	for range 20 {
		gone := d.raw()
		gone.send(`{"type":"terminal.screen","id":"t","request_id":1}`,
			`{"type":"process.run","command":"cat","data":"s3cret","request_id":2}`)
		gone.Close()
	}
	d.panicActor("t")
	must(d, &messages.TerminalKill{Terminal: terminal("t")})
	d.stop()

	log := d.log()
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "s3cret") {
			t.Errorf("the log has %s", line)
		}
	}
	expectWithin(t, log, fmt.Sprintf(`"action":"terminal.read","target":"t","peer_pid":%d,"outcome":"ok"`, os.Getpid()))
	expectWithin(t, log,
		fmt.Sprintf(`"action":"terminal.write","target":"gone","peer_pid":%d,"outcome":"not_found"`, os.Getpid()))
}

func TestLogIsQuietByDefaultAndReadableOnATerminal(t *testing.T) {
	t.Parallel()
	master, slave, err := pty.Open()
	check(t, err)
	defer master.Close()
	d := startDaemon(t, withWrapper("sh", "-c", `exec "$@" 2>"$0"`, slave.Name()))
	slave.Close()
	d.stop()
	shown, _ := io.ReadAll(master) // it ends in EIO
	text := string(shown)
	if !strings.Contains(text, "INF") || !strings.Contains(text, "listening") ||
		strings.ContainsAny(text, "{") || strings.Contains(text, "request") {
		t.Errorf("it showed %q", text)
	}
}

func TestDaemonOutlivesTheReaderOfItsLog(t *testing.T) {
	t.Parallel()
	stderrClosed := withWrapper(need(t, "bash"), "-c", `exec 2> >(:); wait $!; exec "$@"`, "bash")
	d := startDaemon(t, withFlags("--verbose"), stderrClosed)
	worker := d.daemonInfo().WorkerPid
	expectSame(t, d.daemonInfo().WorkerPid, worker)
	d.killWorker()
	d.awaitOtherWorker(worker)
}

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// loadOf returns how many requests and bytes a connection's actor holds.
func (d *daemon) loadOf(path string) (requests, bytes int64) {
	d.t.Helper()
	buffers := must(d, &messages.DebugInspect{Actor: messages.Actor{Path: path}}).Buffers
	return buffers[0].Used, buffers[1].Used
}

// pourUntilFull writes a line again and again until the daemon, which has become full, takes no more.
func (c *rawConn) pourUntilFull(line string, full func() bool) (lines int, unsent []byte) {
	c.d.t.Helper()
	batch := bytes.Repeat([]byte(line+"\n"), 1+64<<10/len(line))
	await(c.d.t, "the daemon to stop reading", func() bool {
		if len(unsent) == 0 {
			unsent, lines = batch, lines+len(batch)/(len(line)+1)
		}
		was := full()
		check(c.d.t, c.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
		n, _ := c.Write(unsent) // the deadline is the point
		unsent = unsent[n:]
		return was && n == 0
	})
	check(c.d.t, c.SetWriteDeadline(time.Time{}))
	return lines, unsent
}

func TestConnectionIsNotReadPast4096RequestsInFlight(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"catches up", "leaves"} {
		d := startDaemon(t)
		pid, c := d.startSleeper(), d.raw()
		path := c.actorPath()
		wait := fmt.Sprintf(`{"type":"process.wait","pid":%d,"request_id":1}`, pid)
		sent, unsent := c.pourUntilFull(wait, func() bool {
			requests, _ := d.loadOf(path)
			return requests >= 4096
		})
		d.awaitParked(pid, 4096)
		if ending == "leaves" {
			c.Close()
			await(t, "the connection to be dropped", func() bool { return d.daemonInfo().Connections == 1 })
			d.awaitParked(pid, 0)
			continue
		}
		must(d, &messages.ProcessStop{Process: process(pid)})
		_, err := c.Write(unsent)
		check(t, err)
		check(t, c.CloseWrite())
		expectSame(t, len(c.rest()), sent)
	}
}

func TestConnectionIsNotReadPast16MiBOfRequests(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	pid, c := d.startSleeper(), d.raw()
	path := c.actorPath()
	c.send(fmt.Sprintf(`{"type":"process.wait","pid":%d}`, pid))
	sent, _ := c.pourUntilFull(`{"type":"ping"`+strings.Repeat(" ", 1<<20)+`}`, func() bool {
		_, held := d.loadOf(path)
		return held >= 16<<20
	})
	expectSame(t, sent, 17) // the last is stuck in the kernel
}

// floodedProcess has printed one mebibyte.
func (d *daemon) floodedProcess() int {
	d.t.Helper()
	pid := d.startScript(`head -c 1048576 /dev/zero | tr '\0' x`)
	must(d, &messages.ProcessWait{Process: process(pid)})
	return pid
}

func TestClientMayWriteEverythingFirstBelow16MiB(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	c := d.raw()
	read := fmt.Sprintf(`{"type":"process.read","pid":%d,"offset":0}`+"\n", d.floodedProcess())
	c.send(strings.Repeat(read, 14) + `{"type":"terminal.create","command":"cat"}`)
	await(t, "the last request to run", func() bool { return d.daemonInfo().Terminals == 1 })
}

func TestStalledClientHoldsBoundedMemoryAndSilencesNobody(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	pid, c := d.floodedProcess(), d.raw()
	path := c.actorPath()
	before, err := d.pair().Memory()
	check(t, err)

	// A gibibyte of replies, of which it takes none.
	c.send(strings.Repeat(fmt.Sprintf(`{"type":"process.read","pid":%d,"offset":0,"request_id":1}`+"\n", pid), 1024))
	await(t, "the replies to pile up", func() bool {
		_, held := d.loadOf(path)
		return held >= 16<<20
	})
	expectSame(t, len(must(d, &messages.ProcessRead{Process: process(pid)}).Data), 1<<20)
	id := d.createTerminal("sh", "-c", "seq 50000; cat")
	d.awaitScreen(id, "^50000$")

	_, held := d.loadOf(path)
	after, err := d.pair().Memory()
	check(t, err)
	t.Logf("it holds %d KiB, and the daemon grew by %d KiB", held>>10, (after-before)>>10)
	if held > 18<<20 || after-before > 256<<20 { // the race detector multiplies the heap
		t.Error("that is too much")
	}
	// More than were waiting, so it has been taken up again.
	_, err = io.CopyN(io.Discard, c, 24<<20)
	check(t, err)
}

func TestParkedRequestsThatWakeAtOnceDoNotPileUpReplies(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := must(d, &messages.TerminalCreate{Command: "sh", Rows: 100, Cols: 1000, Environment: messages.Environment{
		Args: []string{"-c", `head -c 90000 /dev/zero | tr '\0' x; echo; echo full; exec cat`},
	}}).ID
	await(t, "the output", func() bool {
		return must(d, &messages.TerminalScreen{Terminal: terminal(id)}).NextOffset == 90_008
	})
	c := d.raw()
	path, revision := c.actorPath(), must(d, &messages.TerminalScreen{Terminal: terminal(id)}).Revision
	poll := fmt.Sprintf(`{"type":"terminal.screen","id":%q,"since":%d,"timeout":30000,"request_id":1}`+"\n",
		id, revision)
	c.send(strings.Repeat(poll, 400))
	d.awaitParked(id, 400)
	d.write(id, "y")
	d.awaitScreen(id, "^y")
	if _, held := d.loadOf(path); held > 17<<20 {
		t.Errorf("it holds %d KiB", held>>10)
	}
	for range 400 {
		c.receive()
	}
}

func TestReplyThatIsStuckWhenTheWorkerDiesConsumesNothing(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1 << 20, 40_000, 8000} {
		d := startDaemon(t)
		pid, c := d.floodedProcess(), d.raw()
		path := c.actorPath()
		read := fmt.Sprintf(`{"type":"process.read","pid":%d,"max_bytes":%d}`+"\n", pid, size)
		c.send(strings.Repeat(read, 1<<20/size))
		d.awaitActor(path, "stalled", func(a *messages.ActorDetail) bool { return a.State == "stalled" })
		d.killWorker()

		text, _ := io.ReadAll(c.lines) // it may end in a reset
		var got messages.Output
		for line := range bytes.Lines(text) {
			if bytes.HasSuffix(line, []byte("\n")) {
				check(t, json.Unmarshal(line, &got))
			}
		}
		next := must(d, &messages.ProcessRead{Process: process(pid), Read: messages.Read{MaxBytes: 4}})
		expectSame(t, next.NextOffset-4, got.NextOffset)
	}
}

package e2e

import (
	"bufio"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// stalledPipe makes a FIFO that has a reader, who reads nothing until the test does.
func (d *daemon) stalledPipe(name string) *os.File {
	d.t.Helper()
	check(d.t, syscall.Mkfifo(d.path(name), 0o600))
	pipe, err := os.OpenFile(d.path(name), os.O_RDWR, 0)
	check(d.t, err)
	d.t.Cleanup(func() { pipe.Close() })
	return pipe
}

// readUntil returns the lines of a pipe, up to the first that has text in it.
func readUntil(t *testing.T, pipe *os.File, text string) string {
	t.Helper()
	check(t, pipe.SetReadDeadline(time.Now().Add(patience)))
	var all strings.Builder
	for lines := bufio.NewReader(pipe); ; {
		line, err := lines.ReadString('\n')
		check(t, err)
		all.WriteString(line)
		if strings.Contains(line, text) {
			return all.String()
		}
	}
}

func TestStalledLogHoldsUpNothingAndCountsWhatItDrops(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withFlags("--verbose"), withWrapper("sh", "-c", `exec "$@" 2>pipe`, "sh"))
	pipe := d.stalledPipe("pipe")
	d.start()
	c := d.raw()
	overflow := func() {
		for range 6 {
			c.send(strings.TrimSpace(strings.Repeat(pingLine+"\n", 1000)))
			for range 1000 {
				expectSame(t, c.receive(), okLine)
			}
		}
	}
	overflow()
	readUntil(t, pipe, "lines were dropped")

	overflow()
	child := d.startSleeper()
	d.killWorker() // The keeper logs that, and so does the next worker.
	expectSame(t, d.raw().ask(pingLine), okLine)
	d.signal(syscall.SIGTERM)
	expectSame(t, []any{d.wait(), alive(child)}, []any{0, false})
}

// runUntilBusy makes audited requests until one is refused. Each that runs adds a line to the file "ran".
func (d *daemon) runUntilBusy() {
	d.t.Helper()
	request := &messages.ProcessRun{Launch: shScript("echo >>ran # " + strings.Repeat("x", 2000))}
	await(d.t, "the audit log to stall", func() bool {
		_, err := try(d, request)
		if err != nil {
			expectSame(d.t, messages.AsError(err).Code, messages.Busy)
			expectWithin(d.t, err.Error(), "audit.path")
		}
		return err != nil
	})
}

func TestNothingRunsUnrecordedWhileTheAuditLogIsStalled(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withConfig("audit.path = '~/pipe'"))
	pipe := d.stalledPipe("pipe")
	d.start()
	child := d.startSleeper()
	d.runUntilBusy()
	must(d, &messages.ProcessInfo{Process: process(child)})

	// A request that waits is run as soon as the log moves.
	c := d.raw()
	c.send(`{"type":"process.run","command":"echo","args":["last"]}`)
	audited := readUntil(t, pipe, "echo last")
	expectWithin(t, c.receive(), `"stdout":"last\n"`)
	expectSame(t, strings.Count(audited, "echo >>ran"), strings.Count(d.readFile("ran"), "\n"))

	d.runUntilBusy()
	d.signal(syscall.SIGTERM)
	expectSame(t, []any{d.wait(), alive(child)}, []any{0, false})
}

package e2e

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// slowPattern is within the limit on size, but a search of a million digits for it takes minutes.
var slowPattern = messages.Pattern(`(?s)\d` + strings.Repeat(".{1000}", 8) + "x")

const (
	// The first prints a million bytes in short lines, and the second in lines that are longer than slowPattern.
	manyLines = "seq 150000"
	longLines = `seq 150000 | tr -d '\n' | fold -w 20000; echo`
)

// promptly fails if f takes so long that it must have waited for the costly work. It is no measure of speed.
func promptly(t *testing.T, what string, f func()) {
	t.Helper()
	began := time.Now()
	f()
	if took := time.Since(began); took > patience/3 {
		t.Errorf("%s took %v", what, took)
	}
}

// startPrinter starts a process that prints with script and then sleeps.
func (d *daemon) startPrinter(script string) int {
	d.t.Helper()
	pid := d.startScript(script + "; echo printed; exec sleep 300")
	d.awaitPrinted(pid, "printed")
	return pid
}

func TestSlowPatternDelaysNeitherItsTimeoutNorAStop(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	pid := d.startPrinter(manyLines)
	promptly(t, "the timeout", func() {
		waited := must(d, &messages.ProcessWait{Process: process(pid), Pattern: slowPattern, Timeout: millis(100)})
		expectSame(t, waited.Reason, messages.ReasonTimeout)
	})
	begin(d, &messages.ProcessWait{Process: process(pid), Pattern: slowPattern})
	promptly(t, "a cheap pattern", func() { d.awaitPrinted(pid, "printed") })
	promptly(t, "the stop", func() { must(d, &messages.ProcessStop{Process: process(pid)}) })
}

func TestSlowPatternsOnATerminalDelayNeitherTheirTimeoutsNorAKill(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := must(d, &messages.TerminalCreate{Command: "sh", Rows: 200, Cols: 500, Environment: messages.Environment{
		Args: []string{"-c", longLines + "; echo printed; exec cat"},
	}}).ID
	d.awaitScreen(id, "^printed$")
	for _, wait := range []messages.TerminalWait{{Pattern: slowPattern, Offset: new(int64(0))}, {Screen: slowPattern}} {
		wait.Terminal, wait.Timeout = terminal(id), millis(100)
		promptly(t, "the timeout", func() { expectSame(t, must(d, &wait).Reason, messages.ReasonTimeout) })
		wait.Timeout = nil
		begin(d, &wait)
	}
	promptly(t, "the kill", func() { must(d, &messages.TerminalKill{Terminal: terminal(id)}) })
}

func TestSlowGrepDelaysNoStop(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	pid := d.startPrinter(longLines)
	grep := messages.Read{Filter: messages.Filter{Grep: slowPattern}}
	begin(d, &messages.ProcessRead{Process: process(pid), Read: grep})
	promptly(t, "the stop", func() { must(d, &messages.ProcessStop{Process: process(pid)}) })
}

func TestRunsWithSlowPatternsKeepTheirDeadlines(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	grep := messages.Budget{Filter: messages.Filter{Grep: slowPattern}}
	script := longLines + "; sleep 300"
	promptly(t, "process.run", func() {
		ran := must(d, &messages.ProcessRun{Launch: shScript(script), Budget: grep, Timeout: millis(300)})
		expectSame(t, ran.Reason, messages.ReasonTimeout)
	})

	s := d.liveShell(t, "bash").open("")
	promptly(t, "terminal.run", func() {
		s.expect(run{Command: script, Pattern: slowPattern, Timeout: millis(300)}, "timeout", anything)
	})
	promptly(t, "the kill", func() { must(d, &messages.TerminalKill{Terminal: terminal(s.id)}) })

	s = d.liveShell(t, "bash").open("")
	// The reply must wait for the search, since a match would come first. The kill does not.
	begin(d, s.request(run{Command: "sh -c 'echo $$ >" + d.path("pid") + `; seq 150000; exec sleep 300'`,
		Pattern: slowPattern, KillAfter: 1000}))
	pid := d.pidsIn("pid", 1)[0]
	promptly(t, "kill_after", func() { await(t, "the kill", func() bool { return !alive(pid) }) })
}

func TestPatternPastTheLimitIsRefusedWhereverOneIsTaken(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	c, huge := d.raw(), strings.Repeat(".{1000}", 585)
	for _, request := range []string{
		`"process.wait","pid":1,"pattern":%q`, `"process.read","pid":1,"grep":%q`,
		`"process.run","command":"true","grep":%q`, `"terminal.wait","id":"t","screen":%q`,
		`"terminal.run","id":"t","command":"true","pattern":%q`,
		`"service.start","name":"s","command":"true","ready":{"pattern":%q}`,
	} {
		expectErrorLine(t, c.ask(fmt.Sprintf(`{"type":`+request+`}`, huge)), messages.TooLarge, "the limit is 10000")
	}
}

func TestPipelinedListsLetAnotherClientsListGoAhead(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.createTerminal("cat")
	c := d.raw()
	path := c.actorPath()
	c.send(strings.Repeat(`{"type":"process.list","request_id":1}`+"\n", 4000))
	await(t, "the lists to be taken in", func() bool {
		unanswered, _ := d.loadOf(path)
		return unanswered >= 2000
	})
	expectSame(t, len(must(d, &messages.TerminalList{}).Sessions), 1)
	if unanswered, _ := d.loadOf(path); unanswered < 1000 {
		t.Errorf("the other client was answered when only %d lists were left", unanswered)
	}
}

func TestRunsOfAClientThatReadsNothingStayWithinItsLimit(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	c := d.raw()
	path := c.actorPath()
	const runs = 40
	c.send(strings.Repeat(`{"type":"process.run","command":"sh","args":["-c","yes 123456789 | head -c 1000000; `+
		`echo $$ >>ended"],"max_bytes":1000000,"request_id":1}`+"\n", runs))
	d.pidsIn("ended", runs)
	await(t, "the replies to pile up", func() bool {
		_, held := d.loadOf(path)
		return held >= 16<<20 && d.daemonInfo().Processes == 0
	})
	if _, held := d.loadOf(path); held > 19<<20 {
		t.Errorf("it holds %d KiB", held>>10)
	}
	for range runs {
		if reply := c.receive(); strings.Count(reply, `123456789\n`) != 100_000 {
			t.Fatalf("a reply is not whole: %.300s", reply)
		}
	}
}

func TestReviewOfLargeInputHoldsUpOnlyItsOwnClient(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(`confirm.patterns = ['\d.{1000}x']`))
	c := d.raw()
	path := c.actorPath()
	_, err := io.WriteString(c, `{"type":"process.run","command":"true","data":"`+strings.Repeat("7", 7<<20)+"\"}\n")
	check(t, err)
	promptly(t, "another client's run", func() {
		await(t, "the request to be taken", func() bool {
			requests, _ := d.loadOf(path)
			return requests == 1
		})
		must(d, &messages.ProcessRun{Launch: launch("true")})
	})
}

func TestRequestBehindALargeRunWithASmallReplyIsServed(t *testing.T) {
	t.Parallel()
	c := startDaemon(t).raw()
	c.send(`{"type":"process.run","command":"sh","args":["-c","yes $(seq -s, 99) | head -c 18000000"],`+
		`"grep":"none","max_bytes":20000000}`, pingLine)
	expectWithin(t, c.receive(), `"stdout":""`)
	expectSame(t, c.receive(), okLine)
}

func TestRunThatTimesOutForACongestedClientSaysSoAndBlocksNoChild(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	flooded, c := d.floodedProcess(), d.raw()
	path := c.actorPath()
	c.send(`{"type":"process.run","command":"sh","timeout":3000,"request_id":"run","args":["-c",` +
		`"echo $$ >pid; echo early; until [ -e go ]; do sleep 0.01; done; head -c 5000000 /dev/zero"]}`)
	pid := d.pidsIn("pid", 1)[0]
	read := fmt.Sprintf(`{"type":"process.read","pid":%d,"offset":0,"request_id":1}`+"\n", flooded)
	c.send(strings.Repeat(read, 24))
	await(t, "the replies to pile up", func() bool {
		_, held := d.loadOf(path)
		return held >= 16<<20
	})
	must(d, &messages.ProcessWait{Process: process(pid), Timeout: millis(3000)}) // It ends after the run's timeout.
	d.writeFile("go", "")
	expectSame(t, must(d, &messages.ProcessWait{Process: process(pid)}).Status, exitedWith(0))

	reply := c.receive()
	for !strings.Contains(reply, `"request_id":"run"`) {
		reply = c.receive()
	}
	expectWithin(t, reply, `"reason":"timeout"`)
	expectWithin(t, reply, `"stdout":"early\n"`)
}

func TestReadsOfTheSharedCursorKeepTheirOrderBehindAGrep(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	pid := must(d, &messages.ProcessRun{Launch: launch("seq", "100000")}).Pid
	c := d.raw()
	c.send(fmt.Sprintf(`{"type":"process.read","pid":%d,"grep":"^99999$","request_id":1}`, pid),
		fmt.Sprintf(`{"type":"process.read","pid":%d,"request_id":2}`, pid))
	expectWithin(t, c.receive(), `"data":"99999\n"`)
	expectWithin(t, c.receive(), `"data":""`)
}

func TestServiceThatIsReplacedFinishesTheGrepThatItHasBegun(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	must(d, serviceOf("s", "seq 100000"))
	d.awaitService("s", messages.ServiceStopped, 0)
	c := d.raw()
	c.send(`{"type":"service.read","name":"s","offset":0,"grep":"(\\d|x){0,20}99999$","request_id":1}`,
		`{"type":"service.start","name":"s","command":"sleep","args":["300"],"request_id":2}`)
	expectWithin(t, c.receive()+c.receive(), `"data":"99999\n"`)
}

func TestHundredsOfSlowWaitsOnOneTerminalKeepTheirTime(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id, c := d.createTerminal("seq", "1000000000"), d.raw()
	const waits = 300
	wait := fmt.Sprintf(`{"type":"terminal.wait","id":%q,"pattern":"(?s)1.{1000}x","timeout":100,"request_id":1}`, id)
	promptly(t, "the timeouts", func() {
		c.send(strings.Repeat(wait+"\n", waits))
		for range waits {
			expectWithin(t, c.receive(), `"reason":"timeout"`)
		}
	})
}

func TestLargeScreensAreWholeAndWaitForAClientThatIsNotReading(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := must(d, &messages.TerminalCreate{Command: "sh", Rows: 1000, Cols: 1000, Environment: messages.Environment{
		Args: []string{"-c", `printf '\033#8'; exec cat`}, // This fills the screen with E.
	}}).ID
	d.awaitScreen(id, "^E")
	c := d.raw()
	path := c.actorPath()
	const screens = 24
	c.send(strings.Repeat(fmt.Sprintf(`{"type":"terminal.screen","id":%q,"request_id":1}`+"\n", id), screens))
	await(t, "the replies to pile up", func() bool {
		_, held := d.loadOf(path)
		return held >= 16<<20
	})
	expectSame(t, len(d.screen(id)), 1000*1001-1) // This one waits behind all of those.
	if _, held := d.loadOf(path); held > 18<<20 {
		t.Errorf("it holds %d KiB", held>>10)
	}
	for range screens {
		expectSame(t, strings.Count(c.receive(), "E"), 1000*1000)
	}
}

func TestHugeParametersAreRefusedOrPassedOverQuickly(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	for range 500 {
		d.raw()
	}
	promptly(t, "the search for a long path", func() {
		long := messages.Actor{Path: strings.Repeat("x", 7<<20)}
		_ = mustFail(d, messages.NotFound, &messages.DebugInspect{Actor: long})
	})
	subscribe := `{"type":"event.subscribe","events":["*"` + strings.Repeat(`,"*"`, 1000) + `]}`
	expectErrorLine(t, d.raw().ask(subscribe), messages.InvalidParams, "the limit is 1000")
}

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

var omission = regexp.MustCompile(`(?m)^\[\.\.\. (\d+) bytes omitted \.\.\.\]\n`)

// expectExcerpt checks that got is the head and the tail of all, and returns how much it says is missing.
func expectExcerpt(t *testing.T, got, all string, limit int) int64 {
	t.Helper()
	parts := omission.Split(got, -1)
	if len(parts) != 2 || len(got) > limit || min(len(parts[0]), len(parts[1])) < limit/4 ||
		!strings.HasPrefix(all, parts[0]) || !strings.HasSuffix(all, parts[1]) {
		t.Fatalf("%d bytes that are no excerpt within %d:\n%.300s", len(got), limit, got)
	}
	missing := len(all) - len(parts[0]) - len(parts[1])
	expectSame(t, omission.FindStringSubmatch(got)[1], fmt.Sprint(missing))
	return int64(missing)
}

func TestProcessRunReturnsTextAndStatus(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	const script = `cat; printf '\033[31m1%%\r99%%\r\n\342' >&2; exit 3`
	ran := must(d, &messages.ProcessRun{Launch: launch("sh", "-c", script), Data: new("€\n")})
	ran.Waited = withoutUsage(t, ran.Waited)
	expectSame(t, *ran, messages.Ran{
		Started: ran.Started, Waited: waitedExit(exitedWith(3)), Stdout: "€\n", Stderr: "99%\n\uFFFD",
	})
	expectSame(t, must(d, &messages.ProcessRead{Process: process(ran.Pid)}).Data, "€\n")

	ran = must(d, &messages.ProcessRun{Launch: launch("cat")})
	expectSame(t, withoutUsage(t, ran.Waited), waitedExit(exitedWith(0)))
	big := new(strings.Repeat("x", 2<<20))
	expectSame(t, must(d, &messages.ProcessRun{Launch: launch("wc", "-c"), Data: big}).Stdout, "2097152\n")
	ran = must(d, &messages.ProcessRun{Launch: launch("true"), Data: big})
	expectSame(t, withoutUsage(t, ran.Waited), waitedExit(exitedWith(0)))
}

func TestProcessRunKeepsHeadAndTailWhateverTheBuffer(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(smallRings))
	run := &messages.ProcessRun{
		Launch: shScript(`seq 200000; echo FATAL; seq 200000; echo LAST`),
		Budget: messages.Budget{MaxBytes: 4096},
	}
	ran := must(d, run)
	printed := seqOutput(200000) + "FATAL\n" + seqOutput(200000) + "LAST\n"
	expectSame(t, ran.OmittedBytes, expectExcerpt(t, ran.Stdout, printed, 4096))

	run.Filter = messages.Filter{Grep: "FATAL", Context: 1}
	ran = must(d, run)
	expectSame(t, []any{ran.Stdout, ran.OmittedBytes}, []any{"200000\nFATAL\n1\n", int64(0)})

	ran = must(d, &messages.ProcessRun{Launch: shScript(`seq 10000; seq 20000 >&2`)})
	expectSame(t, ran.OmittedBytes,
		expectExcerpt(t, ran.Stdout, seqOutput(10000), 32<<10)+
			expectExcerpt(t, ran.Stderr, seqOutput(20000), 32<<10))
}

func TestProcessRunAtItsTimeoutReturnsTheOutputSoFar(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	ticker := shScript(`while :; do echo tick; sleep 0.2; done`)
	ran := must(d, &messages.ProcessRun{Launch: ticker, Timeout: millis(1000)})
	expectSame(t, ran.Waited, waitedOut)
	ticks := strings.Count(ran.Stdout, "tick\n")
	if ticks == 0 {
		t.Errorf("got %q", ran.Stdout)
	}
	d.awaitPrinted(ran.Pid, messages.Pattern(fmt.Sprintf(`(tick\n){%d}`, ticks+1)))
	expectSame(t, must(d, &messages.ProcessRun{Launch: launch("sleep", "300"), Timeout: millis(0)}).Waited, waitedOut)
}

func TestProcessRunDoesNotWaitForABackgroundChild(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	ran := must(d, &messages.ProcessRun{Launch: shScript(`sleep 60 & echo $! >pids; echo hi`), Timeout: new(longWait)})
	expectSame(t, []any{withoutUsage(t, ran.Waited), ran.Stdout}, []any{waitedExit(exitedWith(0)), "hi\n"})
	expectSame(t, must(d, &messages.ProcessInfo{Process: process(ran.Pid)}).Descendants, d.pidsIn("pids", 1))
}

func TestProcessRunOutlivesItsActor(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults(), withConfig(smallRings))
	open := d.newGate()
	// What had left the ring is lost with the actor, and the reply must say so.
	for lines, lost := range map[int]bool{10: false, 1000: true} {
		pids := fmt.Sprint("pids", lines)
		script := fmt.Sprintf(`echo $$ >%s; seq %d; read _ <gate; echo last`, pids, lines)
		running := begin(d, &messages.ProcessRun{Launch: shScript(script)})
		pid, all := d.pidsIn(pids, 1)[0], seqOutput(lines)+"last\n"
		d.awaitParked(pid, 1) // the file can tell of it before the daemon knows it
		d.awaitPrinted(pid, messages.Pattern(fmt.Sprintf("^%d\n", lines)))
		d.panicActor(pid)
		open()
		ran, missing := running.must(), 0
		if lost {
			missing = len(seqOutput(745)) // up to the first whole line of the ring
			all = fmt.Sprintf("[... %d bytes omitted ...]\n%s", missing, all[missing:])
		}
		expectSame(t, []any{ran.Stdout, ran.OmittedBytes}, []any{all, int64(missing)})
	}
}

func TestProcessRunOfAGigabyteTakesNoMoreMemory(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withoutHistory())
	small, large := 100_000_000, 1_000_000_000
	if underRace() { // which makes each byte many times as dear
		small, large = small/10, large/10
	}
	daemons := testdaemon.Group{d.pid, must(d, &messages.DaemonInfo{}).WorkerPid}
	peak := func(size int) int64 {
		ran := must(d, &messages.ProcessRun{Launch: shScript(fmt.Sprintf(`yes $(printf %%099d 0) | head -c %d`, size))})
		expectSame(t, ran.OmittedBytes+int64(len(omission.ReplaceAllString(ran.Stdout, ""))), int64(size))
		used, err := daemons.PeakMemory()
		check(t, err)
		return used
	}
	// The second run has rings of its own, and the heap may not have had its first collection.
	const slack = 16 << 20
	if before, after := peak(small), peak(large); after > before+slack {
		t.Errorf("%d bytes took %d, and %d took %d", small, before, large, after)
	}
}

func TestKillAfterStopsTheTree(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.stop_timeout_ms = 100"))
	l := shScript(escapeeScript)
	l.KillAfter = 1000
	ran := must(d, &messages.ProcessRun{Launch: l})
	expectSame(t, withoutUsage(t, ran.Waited),
		messages.Waited{Exited: true, Status: killedBy(syscall.SIGTERM), Reason: messages.ReasonKilled})
	expectGone(t, d.pidsIn("pids", 2))

	// One that ends in time was not killed, though what it left behind is.
	l = shScript(`sleep 300 & echo $! >left`)
	l.KillAfter = 1000
	ran = must(d, &messages.ProcessRun{Launch: l})
	left := d.pidsIn("left", 1)[0]
	await(t, "the rest of the tree to go", func() bool { return !alive(left) })
	expectRun(t, *must(d, &messages.ProcessWait{Process: process(ran.Pid)}), waitedExit(exitedWith(0)))
}

func TestKillAfterNeedsNoClient(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		l := shScript(`echo $$ >pids; exec sleep 300`)
		l.KillAfter = 1000
		running := begin(d, &messages.ProcessRun{Launch: l})
		pid := d.pidsIn("pids", 1)[0]
		d.awaitActor(pid, "there", func(*messages.ActorDetail) bool { return true })
		running.conn.Close()
		injectFault(pid)
		await(t, "the process to go", func() bool { return !alive(pid) })
		injectFault(pid)
		expectSame(t, must(d, &messages.ProcessWait{Process: process(pid)}).Reason, messages.ReasonKilled)
	})
}

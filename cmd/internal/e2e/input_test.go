package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// createRaw runs a script on a terminal that passes input on untouched, once it has printed setup.
func (d *daemon) createRaw(setup, script string) string {
	d.t.Helper()
	id := d.createTerminal("sh", "-c", fmt.Sprintf(`stty raw -echo; printf '%sraw'; %s`, setup, script))
	d.awaitScreen(id, "raw")
	return id
}

func typing(id, data string, timeout messages.Millis) *messages.TerminalWrite {
	return &messages.TerminalWrite{Terminal: terminal(id), Write: messages.Write{Data: data, Timeout: &timeout}}
}

func TestKeysAndPastesFollowTheProgramsModes(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		for setup, want := range map[string]string{
			"":                    "a\nb\r\t\x1b\x1b[A\x1b[15~\x03\x1bx\x00\xff",
			`\033[?1h\033[?2004h`: "\x1b[200~a\nb\x1b[201~\r\t\x1b\x1bOA\x1b[15~\x03\x1bx\x00\xff",
		} {
			id := d.createRaw(setup, fmt.Sprintf("head -c %d >typed", len(want)))
			injectFault(id)
			write := &messages.TerminalWrite{
				Terminal: terminal(id), Write: messages.Write{Data: "a\nb"},
				Paste: true, Keys: []string{"Enter", "Nope"},
			}
			expectWithin(t, mustFail(d, messages.InvalidParams, write).Message, "keys[1]")
			write.Keys = []string{"Enter", "Tab", "Escape", "Up", "F5", "C-c", "M-x"}
			expectSame(t, must(d, write).Written, len(want)-2)
			encoded := messages.Write{Data: "AP8=", Format: messages.Base64}
			expectSame(t, must(d, &messages.TerminalWrite{Terminal: terminal(id), Write: encoded}).Written, 2)
			d.lastScreen(id)
			expectSame(t, d.readFile("typed"), want)
		}
	})
}

func TestLineThatTheKernelWouldCutIsRefused(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		id := d.createTerminal("sh", "-c", "wc -c >count")
		letters := func(n int) string { return strings.Repeat("x", n) }
		mustFail(d, messages.TooLarge, typing(id, "short\n"+letters(10000)+"\n", longWait))
		d.write(id, letters(4000))
		injectFault(id)
		mustFail(d, messages.TooLarge, typing(id, letters(96), longWait))
		d.write(id, letters(95), "Enter")
		// What is erased makes room again.
		d.write(id, letters(4000), "C-u")
		d.write(id, letters(4092), "BSpace")
		mustFail(d, messages.TooLarge, typing(id, letters(5), longWait))
		d.write(id, letters(4), "Enter", "C-d")
		d.lastScreen(id)
		expectSame(t, d.readFile("count"), "8192\n")
	})
}

func TestLongLineIsFineInRawMode(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createRaw("", "head -n1 | wc -c")
	d.write(id, strings.Repeat("x", 10000)+"\n")
	expectSame(t, d.lastScreen(id), "raw10001")
}

func TestLargeWritesGoInWholeAndInTurn(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createTerminal("sh", "-c", "tee typed")
	a, b := strings.Repeat(strings.Repeat("a", 49)+"\n", 10000), strings.Repeat(strings.Repeat("b", 49)+"\n", 10000)
	writes := []inFlight[messages.Written]{begin(d, typing(id, a, longWait)), begin(d, typing(id, b, longWait))}
	for _, write := range writes {
		expectSame(t, write.must().Written, len(a))
	}
	d.write(id, "", "C-d")
	d.lastScreen(id)
	if typed := d.readFile("typed"); typed != a+b {
		t.Errorf("%d bytes arrived, and the first b at %d", len(typed), strings.Index(typed, "b"))
	}
}

func TestWriteThatIsNotTakenTimesOutAndHoldsUpNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	big := strings.Repeat("short\n", 1<<20/6)
	id := d.createRaw("", `read _ <gate; sed /END/q | wc -c; exec sleep 300`)
	written := *mustFail(d, messages.Timeout, typing(id, big, 100)).Written
	written += *mustFail(d, messages.Timeout, typing(id, big, 0)).Written
	open()
	d.write(id, "END\n")
	d.awaitScreen(id, messages.Pattern(fmt.Sprintf("^raw%d$", written+4)))

	stuck := begin(d, typing(id, big, longWait))
	d.awaitParked(id, 1)
	expectWithin(t, must(d, &messages.TerminalRead{Terminal: terminal(id)}).Data, "raw")
	must(d, &messages.TerminalKill{Terminal: terminal(id)})
	_, err := stuck.wait()
	if failure := messages.AsError(err); failure.Code != messages.Exited || *failure.Written == 0 {
		t.Errorf("got %#v", failure)
	}
}

func TestInterruptPassesAFullQueue(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	for _, timeout := range []messages.Millis{0, longWait} {
		id := d.createTerminal("sleep", "300")
		stuck := begin(d, typing(id, strings.Repeat("short\n", 1<<17), timeout))
		d.awaitScreen(id, "short")
		d.write(id, "", "C-c")
		expectSame(t, must(d, &messages.TerminalWait{Terminal: terminal(id)}).Status, killedBy(syscall.SIGINT))
		_, err := stuck.wait()
		expectSame(t, messages.AsError(err).Code, messages.Timeout)
	}
}

func TestWriteInFlightIsNotRepeatedAfterACrash(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	open := d.newGate()
	id := d.createRaw("", `read _ <gate; sed /END/q >typed`)
	all := seqOutput(100000)
	stuck := begin(d, typing(id, all, longWait))
	d.awaitParked(id, 1)
	d.panicActor(id)
	_, err := stuck.wait()
	expectSame(t, messages.AsError(err).Code, messages.Internal)
	open()
	d.write(id, "END\n")
	d.lastScreen(id)
	if typed := strings.TrimSuffix(d.readFile("typed"), "END\n"); typed == "" || !strings.HasPrefix(all, typed) {
		t.Errorf("%d bytes arrived that are not the start of the write", len(typed))
	}
}

func TestQueryIsAnsweredExactlyOnce(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		open := d.newGate()
		// The fault comes after whole queries, and inside one.
		id := d.createRaw(`\033[5;7H\033[6n\033[c\033]11;?\007`,
			`printf '\033[6'; read _ <gate; printf nasked; sed /END/q >typed`)
		await(t, "half a query", func() bool {
			printed := must(d, &messages.TerminalRead{Terminal: terminal(id), Read: fromOffset(0)}).Data
			return strings.HasSuffix(printed, "[6")
		})
		injectFault(id)
		open()
		d.awaitScreen(id, "asked")
		injectFault(id)
		d.write(id, "END\n")
		d.lastScreen(id)
		expectSame(t, d.readFile("typed"), "\x1b[5;7R\x1b[?62;22c\x1b]11;rgb:0000/0000/0000\a\x1b[5;10REND\n")
	})
}

func TestAnswerThatFoundNoRoomIsNotLost(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		open := d.newGate()
		id := d.createRaw("", `read _ <gate; printf '\033[6nasked'; read _ <gate; sed /END/q | tr -d x >typed`)
		// The kernel makes more room for a while, as it moves input on to the line discipline.
		await(t, "the queue to be full", func() bool {
			return *mustFail(d, messages.Timeout, typing(id, strings.Repeat("x", 1<<17), 50)).Written == 0
		})
		open()
		d.awaitScreen(id, "asked")
		must(d, &messages.TerminalResize{Terminal: terminal(id), Rows: 10, Cols: 40}) // which takes a snapshot
		injectFault(id)
		open()
		d.write(id, "END\n")
		d.lastScreen(id)
		expectSame(t, d.readFile("typed"), "\x1b[1;4REND\n")
	})
}

func TestQueryWhileNoWorkerLivesIsAnswered(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	worker := must(d, &messages.DaemonInfo{}).WorkerPid
	id := d.createRaw("", fmt.Sprintf(`read _ <gate; kill -KILL %d; printf '\033[6nasked'; sed /END/q >typed`, worker))
	open()
	await(t, "the worker to die", func() bool { return !alive(worker) })
	d.awaitScreen(id, "asked")
	d.write(id, "END\n")
	d.lastScreen(id)
	expectSame(t, d.readFile("typed"), "\x1b[1;4REND\n")
}

func TestProgramThatAsksAndNeverReadsBlocksNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	const script = `stty raw -echo; yes "$(printf '\033[6n')" | head -n 50000; printf done; sleep 300`
	id := d.createTerminal("sh", "-c", script)
	d.awaitScreen(id, "done")
	must(d, &messages.TerminalKill{Terminal: terminal(id)})
}

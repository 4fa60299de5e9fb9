package soak

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// costlyScenes ask for work that could delay other clients. They are played seldom in the laps, because they would
// otherwise take most of the time, and each is also played once as an episode.
var costlyScenes = []scene{
	{"wait for a slow pattern", (*user).slowWait},
	{"grep for a slow pattern", (*user).slowGrep},
	{"send an oversized pattern", (*user).oversizedPattern},
	{"leave thousands of waits", (*user).leaveWaits},
	{"leave a pipeline of lists", (*user).leaveLists},
	{"leave large replies unread", (*user).unreadRuns},
	{"run with megabytes of data", (*user).runWithMuchData},
	{"keep an actor panicking", (*user).keepPanicking},
}

const (
	slowPattern = `(?s)1.{1000}x`
	idleScript  = "sleep 1000; exit"
)

func (u *user) anyKind() kind { return pick(u, processKind, terminalKind) }

// promptly requires that f is not queued behind costly work. The limit is loose enough for a busy machine.
func (u *user) promptly(what string, f func()) {
	took := u.timeOutsideOutages(f)
	if took > 5*time.Second {
		u.failf("%s took %v", what, took)
	}
}

// startWithDigits returns a child that has printed most of a megabyte of digits, in lines so long that slowPattern is
// slow in each. It returns nil if start does.
func (u *user) startWithDigits() *child {
	const lines, digits = 110_000, 8 * 110_000
	c := u.startWith(u.anyKind(), seq(0, lines)+` | tr -d '\n' | fold -w 4000; `+idleScript, 1<<20, nil)
	for offset := int64(0); c != nil && offset < digits; {
		offset = must(u, c.read(messages.Read{Offset: &offset, Timeout: longTimeout})).NextOffset
	}
	return c
}

// slowWait requires that a wait's timeout and a stop keep their time during a slow search.
func (u *user) slowWait() {
	c := u.startWithDigits()
	if c == nil {
		return
	}
	u.promptly("a wait of 100 ms for a slow pattern, and a stop,", func() {
		conn, calls := u.begin(c.wait(slowPattern, 100))
		conn.finish()
		waited, err := checkReply[messages.Waited](u, calls[0])
		if err == nil && waited.Reason != messages.ReasonTimeout {
			u.failf("%v got %s", calls[0], calls[0].line)
		}
		c.end()
	})
}

// slowGrep requires that a stop keeps its time during a slow grep, whose client then leaves.
func (u *user) slowGrep() {
	c := u.startWithDigits()
	if c == nil {
		return
	}
	grep := messages.Read{Offset: new(int64(0)), Timeout: 100, Filter: messages.Filter{Grep: slowPattern}}
	conn, _ := u.begin(c.read(grep))
	time.Sleep(100 * time.Millisecond) // for the grep to reach the actor first
	u.promptly("a stop during a slow grep", c.end)
	conn.abandon()
}

// oversizedPattern sends a pattern that is short enough as text, and huge once compiled.
func (u *user) oversizedPattern() {
	c := u.start(u.anyKind(), idleScript)
	if c == nil {
		return
	}
	sent := u.exchange(c.wait(messages.Pattern(strings.Repeat(".{1000}", 585)), 1))
	_, err := checkReply[messages.Waited](u, sent, messages.TooLarge)
	if err == nil {
		u.failf("an oversized pattern got %s", sent.line)
	}
	c.end()
}

// leaveWaits parks thousands of waits on one child, and disconnects.
func (u *user) leaveWaits() {
	c := u.start(u.anyKind(), idleScript)
	if c == nil {
		return
	}
	conn, _ := u.begin(slices.Repeat([]messages.Request{c.wait("", longTimeout)}, 4000)...)
	conn.abandon()
	u.promptly("a stop after thousands of waits were left", c.end)
}

// leaveLists requires that nobody waits for the lists of a client that has left.
func (u *user) leaveLists() {
	conn, _ := u.begin(slices.Repeat([]messages.Request{&messages.ProcessList{}}, 4000)...)
	conn.abandon()
	u.promptly("a list after thousands were left", func() { must(u, &messages.TerminalList{}) })
}

// unreadRuns reads nothing while its runs end, and requires that the limit on unsent replies holds. Then it leaves.
func (u *user) unreadRuns() {
	const runs, size, limit = 40, 1 << 20, 16 << 20
	tag := u.tag()
	run := shellRun(fmt.Sprintf(`head -c %d /dev/zero | tr '\0' x`, size), tag)
	run.MaxBytes = size
	conn := u.dial()
	conn.send(slices.Repeat([]messages.Request{run}, runs)...)
	for range 10 {
		time.Sleep(100 * time.Millisecond)
		// The replies that are being built as the limit is reached may pass it.
		u.checkUnsent(limit + 8*size)
	}
	conn.abandon()
}

// checkUnsent requires that no connection holds more than so many bytes.
func (u *user) checkUnsent(most int64) {
	for _, row := range must(u, &messages.DebugTree{}).Actors {
		if row.Kind != "connection" {
			continue
		}
		detail, err := ask(u, &messages.DebugInspect{Actor: messages.Actor{Path: row.Path}}, messages.NotFound)
		if err == nil && slices.ContainsFunc(detail.Buffers, func(b messages.Buffer) bool { return b.Used > most }) {
			u.failf("%s holds %+v", row.Path, detail.Buffers)
		}
	}
}

// runWithMuchData gives confirm.patterns megabytes to search.
func (u *user) runWithMuchData() {
	tag, data := u.tag(), strings.Repeat("some harmless input\n", 100_000)
	run := shellRun("wc -c; exit", tag)
	run.Data = &data
	ran, err := ask(u, run, messages.LimitReached)
	if client.Interrupted(err) {
		u.stopByTag(processKind, tag)
	}
	if err == nil && strings.TrimSpace(ran.Stdout) != fmt.Sprint(len(data)) {
		u.failf("wc of %d bytes gave %.600s", len(data), messages.AppendLine(nil, ran))
	}
}

// keepPanicking requires that the daemon gives up on an actor, and that its child can still be stopped.
func (u *user) keepPanicking() {
	// An outage gives the child a new actor, and another debug.crash would end the panics.
	u.injecting.Lock()
	defer u.injecting.Unlock()
	u.disconnect() // an earlier outage may have ended the connection
	c := u.start(u.anyKind(), idleScript)
	if c == nil {
		return
	}
	u.crashed.Store(c.actorPath(), true)
	must(u, &messages.DebugCrash{Actor: messages.Actor{Path: c.actorPath()}, Again: 1000})
	read := u.exchange(c.read(messages.Read{}))
	if !bytes.Contains(read.line, []byte(`"code":"internal"`)) || !u.daemon.Runs(c.pid) {
		u.failf("%d should run and take only a stop, but %v got %s", c.pid, read, read.line)
	}
	stop := u.exchange(c.stop())
	if stop.err != nil || u.daemon.Runs(c.pid) {
		u.failf("%d should have ended, but %v got %s", c.pid, stop, stop.line)
	}
}

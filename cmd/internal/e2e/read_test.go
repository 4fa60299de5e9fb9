package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// printer is a script that runs as a process, on a terminal or as a service, whose reads must work alike.
type printer struct {
	d       *daemon
	actor   string
	request func(messages.Read) messages.RequestFor[messages.Output]
}

var printers = map[string]func(d *daemon, script string) printer{
	"process": func(d *daemon, script string) printer {
		pid := d.startScript(script)
		return printer{d, fmt.Sprint(pid), func(r messages.Read) messages.RequestFor[messages.Output] {
			return &messages.ProcessRead{Process: process(pid), Read: r}
		}}
	},
	"terminal": func(d *daemon, script string) printer {
		id := d.createTerminal("sh", "-c", "stty -opost; "+script)
		return printer{d, id, func(r messages.Read) messages.RequestFor[messages.Output] {
			return &messages.TerminalRead{Terminal: terminal(id), Read: r}
		}}
	},
	"service": func(d *daemon, script string) printer {
		name := fmt.Sprint("printer", len(must(d, &messages.ServiceList{}).Services))
		start := serviceOf(name, script)
		must(d, start)
		return printer{d, "services/" + name, func(r messages.Read) messages.RequestFor[messages.Output] {
			return &messages.ServiceRead{Service: start.Service, Read: r}
		}}
	},
}

const smallRings = "process.buffer_size = 1024\nterminal.buffer_size = 1024"

// forEachPrinter runs a test for each kind of printer, one after the other on one daemon.
func forEachPrinter(t *testing.T, d *daemon, test func(start func(script string) printer)) {
	for kind, start := range printers {
		t.Log(kind)
		test(func(script string) printer { return start(d, script) })
	}
}

func (p printer) expect(r messages.Read, want messages.Output) {
	p.d.t.Helper()
	if got := *must(p.d, p.request(r)); want.Dropped > 0 {
		expectRun(p.d.t, got, want)
	} else {
		expectSame(p.d.t, got, want)
	}
}

// awaitOffset waits until n bytes are printed, and consumes none.
func (p printer) awaitOffset(n int) printer {
	p.d.t.Helper()
	p.d.awaitActor(p.actor, fmt.Sprint("at offset ", n), func(a *messages.ActorDetail) bool {
		return a.OutputBytes >= int64(n)
	})
	return p
}

func (p printer) awaitEOF() printer {
	p.d.t.Helper()
	await(p.d.t, "eof", func() bool { return must(p.d, p.request(messages.Read{Offset: new(int64(-1))})).EOF })
	return p
}

func fromOffset(offset int64) messages.Read { return messages.Read{Offset: &offset} }

func TestReadMovesTheCursorUnlessItHasAnOffset(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	forEachPrinter(t, d, func(start func(string) printer) {
		p := start(`printf 0123456789; read _ <gate; printf end`).awaitOffset(10)
		p.expect(fromOffset(2), messages.Output{Data: "23456789", NextOffset: 10})
		p.expect(fromOffset(-3), messages.Output{Data: "789", NextOffset: 10})
		p.expect(fromOffset(-99), messages.Output{Data: "0123456789", NextOffset: 10})
		p.expect(fromOffset(10), messages.Output{NextOffset: 10})
		expectWithin(t, mustFail(d, messages.InvalidParams, p.request(fromOffset(11))).Message, `"offset"`)

		p.expect(messages.Read{MaxBytes: 4}, messages.Output{Data: "0123", NextOffset: 4})
		p.expect(messages.Read{}, messages.Output{Data: "456789", NextOffset: 10})
		p.expect(messages.Read{}, messages.Output{NextOffset: 10})
		p.expect(fromOffset(0), messages.Output{Data: "0123456789", NextOffset: 10})

		open()
		p.awaitEOF()
		p.expect(messages.Read{Offset: new(int64(0)), MaxBytes: 12},
			messages.Output{Data: "0123456789en", NextOffset: 12})
		p.expect(messages.Read{}, messages.Output{Data: "end", NextOffset: 13, EOF: true})
		p.expect(messages.Read{Timeout: 2 * longWait}, messages.Output{NextOffset: 13, EOF: true})
	})
}

func TestReadWaitsForDataOrTheEnd(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	forEachPrinter(t, d, func(start func(string) printer) {
		p := start(`read _ <gate; printf one; read _ <gate`)
		began := time.Now()
		p.expect(messages.Read{Timeout: 50}, messages.Output{})
		if waited := time.Since(began); waited < 50*time.Millisecond {
			t.Errorf("a read gave up after %v", waited)
		}

		abandoned := begin(d, p.request(messages.Read{Timeout: longWait}))
		d.awaitParked(p.actor, 1)
		abandoned.conn.Close()
		d.awaitParked(p.actor, 0)

		first := begin(d, p.request(messages.Read{Timeout: longWait}))
		second := begin(d, p.request(messages.Read{Timeout: longWait}))
		follow := messages.Read{Timeout: longWait, Offset: new(int64(0))}
		followers := []inFlight[messages.Output]{begin(d, p.request(follow)), begin(d, p.request(follow))}
		d.awaitParked(p.actor, 4)
		open()
		for _, reader := range append(followers, first) {
			expectSame(t, *reader.must(), messages.Output{Data: "one", NextOffset: 3})
		}
		open()
		expectSame(t, *second.must(), messages.Output{NextOffset: 3, EOF: true})
	})
}

func TestReadCountsWhatWasOverwritten(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(smallRings))
	all := seqOutput(20000)
	end := int64(len(all))
	forEachPrinter(t, d, func(start func(string) printer) {
		p := start(`seq 20000`).awaitEOF()
		kept := messages.Output{Data: all[end-1024:], NextOffset: end, EOF: true}
		for r, dropped := range map[messages.Read]int64{
			{}: end - 1024, fromOffset(100): end - 1124, fromOffset(-1030): 6, fromOffset(-1024): 0,
		} {
			kept.Dropped = dropped
			p.expect(r, kept)
		}
		p.expect(messages.Read{}, messages.Output{NextOffset: end, EOF: true})

		// The ring begins in the last byte of a character.
		p = start(`printf €%.0s $(seq 1000)`).awaitEOF()
		p.expect(messages.Read{},
			messages.Output{Data: strings.Repeat("€", 341), NextOffset: 3000, Dropped: 3000 - 1023, EOF: true})
	})
}

func TestReadNeverSplitsACharacter(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	forEachPrinter(t, d, func(start func(string) printer) {
		p := start(`printf '\342\202'; read _ <gate; printf '\254€€\377'; read _ <gate; printf '\342'`).awaitOffset(2)
		p.expect(messages.Read{}, messages.Output{})
		p.expect(messages.Read{Format: messages.Text}, messages.Output{})
		p.expect(messages.Read{Format: messages.Base64, Offset: new(int64(0))},
			messages.Output{Data: "4oI=", NextOffset: 2})
		waiting := begin(d, p.request(messages.Read{Timeout: longWait, MaxBytes: 5}))
		open()
		expectSame(t, *waiting.must(), messages.Output{Data: "€", NextOffset: 3})
		p.awaitOffset(10).expect(messages.Read{}, messages.Output{Data: "€€\uFFFD", NextOffset: 10})
		p.expect(fromOffset(-5), messages.Output{Data: "€\uFFFD", NextOffset: 10})
		open()
		p.awaitEOF().expect(messages.Read{}, messages.Output{Data: "\uFFFD", NextOffset: 11, EOF: true})
	})
}

func TestReadFormats(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	const printed = "\x1b[1mbold\x1b[0m\r\n10%\r100%\nab\bc\x1b]0;title\a\n\x00\xff\x1b[3"
	d.writeFile("printed", printed)
	end := int64(len(printed))
	forEachPrinter(t, d, func(start func(string) printer) {
		p := start(`cat printed; read _ <gate; printf 1mred`).awaitOffset(len(printed))
		p.expect(fromOffset(0), messages.Output{Data: strings.ToValidUTF8(printed, "\uFFFD"), NextOffset: end})
		p.expect(messages.Read{Offset: new(int64(0)), Format: messages.Base64},
			messages.Output{Data: base64.StdEncoding.EncodeToString([]byte(printed)), NextOffset: end})
		p.expect(messages.Read{Format: messages.Text},
			messages.Output{Data: "bold\n100%\nac\n\x00\uFFFD", NextOffset: end - 3})
		open()
		p.awaitEOF().expect(messages.Read{Format: messages.Text},
			messages.Output{Data: "red", NextOffset: end + 5, EOF: true})
	})
}

func TestReadGrep(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	forEachPrinter(t, d, func(start func(string) printer) {
		p := start(`seq 9; read _ <gate; printf 'a\nb\nc\n'; read _ <gate; ` +
			`printf '\033[31mFATAL\033[m\nd\ne\n'; read _ <gate`).awaitOffset(18)
		p.expect(messages.Read{Offset: new(int64(0)), Filter: messages.Filter{Grep: "^[27]$"}},
			messages.Output{Data: "2\n7\n", NextOffset: 18})
		p.expect(messages.Read{Filter: messages.Filter{Grep: "[45]", Context: 1}},
			messages.Output{Data: "3\n4\n5\n6\n", NextOffset: 18})

		// Lines that do not match end no wait, and are still the context of one that does.
		fatal := messages.Filter{Grep: "^FATAL$", Context: 2}
		waiting := begin(d, p.request(messages.Read{Timeout: longWait, Filter: fatal}))
		d.awaitParked(p.actor, 1)
		open()
		p.awaitOffset(24)
		open()
		expectSame(t, *waiting.must(), messages.Output{Data: "b\nc\nFATAL\nd\ne\n", NextOffset: 42})
		open()
		p.awaitEOF()
	})
}

func TestReadReturnsAMebibyteByDefault(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	l := shScript(`head -c 1500000 /dev/zero | tr '\0' x`)
	l.BufferSize = 2 << 20
	pid := must(d, &messages.ProcessRun{Launch: l}).Pid
	read := &messages.ProcessRead{Process: process(pid)}
	expectSame(t, *must(d, read), messages.Output{Data: strings.Repeat("x", 1<<20), NextOffset: 1 << 20})
	expectSame(t, *must(d, read),
		messages.Output{Data: strings.Repeat("x", 1500000-1<<20), NextOffset: 1500000, EOF: true})
}

func TestPipeEndsOnlyAfterItsProcessAndItsLastWriter(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	read := func(pid int, timeout messages.Millis) messages.Output {
		return *must(d, &messages.ProcessRead{Process: process(pid), Read: messages.Read{Timeout: timeout}})
	}
	pid := must(d, &messages.ProcessRun{Launch: shScript(`(read _ <gate; printf late) &`)}).Pid
	expectSame(t, read(pid, 0), messages.Output{})
	open()
	expectSame(t, read(pid, longWait).Data, "late")
	expectSame(t, read(pid, longWait), messages.Output{NextOffset: 4, EOF: true})

	pid = d.startScript(`exec >&-; echo closed >&2; read _ <gate`)
	d.awaitPrinted(pid, "closed")
	expectSame(t, read(pid, 20), messages.Output{})
	open()
	expectSame(t, read(pid, longWait), messages.Output{EOF: true})
}

func TestTerminalEndsWithItsOwnProcess(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	p := printers["terminal"](d, `trap '' HUP; sleep 300 & printf last`).awaitEOF()
	p.expect(messages.Read{}, messages.Output{Data: "last", NextOffset: 4, EOF: true})
}

func TestNoTailIsLostAtAFastExit(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	printed := strings.Repeat("0123456789abcdef", 1280)
	file := d.writeFile("printed", printed)
	for round := range 500 {
		read := &messages.TerminalRead{
			Terminal: terminal(d.createTerminal("cat", file)), Read: messages.Read{Timeout: longWait},
		}
		got := ""
		for out := new(messages.Output); !out.EOF; got += out.Data {
			out = must(d, read)
		}
		if got != printed {
			t.Fatalf("round %d gave %d of %d bytes", round, len(got), len(printed))
		}
	}
}

func TestUnreadFloodsTakeFlatMemory(t *testing.T) { floodUnread(t) }

func TestUnreadFloodsTakeFlatMemoryWithoutHolePunching(t *testing.T) {
	floodUnread(t, withoutHolePunching())
}

func floodUnread(t *testing.T, options ...option) {
	t.Parallel()
	d := startDaemon(t, append(options, withoutHistory())...)
	daemons := testdaemon.Group{d.pid, must(d, &messages.DaemonInfo{}).WorkerPid}
	const flood = `yes $(printf %078d 0)`
	for kind, volume := range map[string]int{"process": 256 << 20, "terminal": 32 << 20} {
		p := printers[kind](d, flood).awaitOffset(volume / 8)
		before, err := daemons.Memory()
		check(t, err)
		expectSame(t, must(d, &messages.ProcessRun{Launch: launch("echo", "unhindered")}).Stdout, "unhindered\n")
		p.awaitOffset(volume)
		after, err := daemons.Memory()
		check(t, err)
		if after-before > int64(volume/2) {
			t.Errorf("a %s that printed %d bytes took the daemon from %d to %d", kind, volume, before, after)
		}
		out := must(d, p.request(messages.Read{}))
		if out.Dropped < int64(volume/2) || out.Dropped+int64(len(out.Data)) != out.NextOffset {
			t.Errorf("%s: %d dropped and %d returned, up to offset %d",
				kind, out.Dropped, len(out.Data), out.NextOffset)
		}
		pid := must(d, &messages.DebugInspect{Actor: messages.Actor{Path: p.actor}}).Pid
		must(d, &messages.ProcessStop{Process: process(pid)})
	}
}

func TestReadsCarryOn(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		open := d.newGate()
		all := seqOutput(1000)
		end := int64(len(all))
		forEachPrinter(t, d, func(start func(string) printer) {
			p := start(`seq 1000; printf '\342'; read _ <gate; printf '\202\254'`).awaitOffset(len(all) + 1)
			p.expect(messages.Read{MaxBytes: 10},
				messages.Output{Data: all[end-1023:][:10], NextOffset: end - 1013, Dropped: end - 1023})
			injectFault(p.actor)
			p.expect(messages.Read{}, messages.Output{Data: all[end-1013:], NextOffset: end})
			open()
			p.awaitEOF().expect(messages.Read{}, messages.Output{Data: "€", NextOffset: end + 3, EOF: true})
			injectFault(p.actor)
			p.expect(messages.Read{}, messages.Output{NextOffset: end + 3, EOF: true})
		})
	}, withConfig(smallRings))
}

// A request that is right behind a crash reaches the new actor before any news of its child does.
func TestAnEndIsNotForgottenForAMoment(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	forEachPrinter(t, d, func(start func(string) printer) {
		p, conn := start(`true`).awaitEOF(), d.connect()
		for range 20 {
			crash := &messages.DebugCrash{Actor: messages.Actor{Path: p.actor}}
			sent, err := conn.Send(d.ctx(), messages.Envelope{Request: crash},
				messages.Envelope{Request: p.request(messages.Read{})})
			check(t, err)
			if !(inFlight[messages.Output]{d, conn, sent[1]}).must().EOF {
				t.Fatal("eof was true, and now is not")
			}
		}
	})
}

func TestParkedReadOutlivesItsActor(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	open := d.newGate()
	forEachPrinter(t, d, func(start func(string) printer) {
		p := start(`read _ <gate; printf one`)
		waiting := begin(d, p.request(messages.Read{Timeout: longWait}))
		d.awaitParked(p.actor, 1)
		d.panicActor(p.actor)
		open()
		expectSame(t, waiting.must().Data, "one")
	})
}

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func cell(row, col int) *messages.Click { return &messages.Click{Row: &row, Col: &col} }

func clicking(id string, click *messages.Click) *messages.TerminalWrite {
	return &messages.TerminalWrite{Terminal: terminal(id), Click: click}
}

func TestANewlineInARunIsEnter(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	const raw, pasting = "stty raw -echo", `stty raw -echo; printf '\033[?2004h'`
	for _, c := range []struct {
		setup string
		input run
		want  string
	}{
		{raw, run{Data: "a\nb\r\n", Keys: []string{"C-j"}}, "a\rb\r\n"},
		{"stty -icrnl", run{Data: "a\r\nb\n"}, "a\r\nb\n"},
		{raw, run{Data: "a\r\nb\n", Paste: true}, "a\r\nb\n"},
		{pasting, run{Data: "a\n", Paste: true, Keys: []string{"Enter"}}, "\x1b[200~a\n\x1b[201~\r"},
	} {
		script := fmt.Sprintf("%s; echo ready; head -c %d >typed", c.setup, len(c.want))
		c.input.ID = d.createTerminal("sh", "-c", script)
		d.awaitScreen(c.input.ID, "ready")
		must(d, &c.input)
		d.lastScreen(c.input.ID)
		expectSame(t, d.readFile("typed"), c.want)
	}
}

func TestLinesReachNanoAsLines(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createTerminal(need(t, "nano"), "--ignorercfiles", "--nonewlines", "note")
	d.awaitScreen(id, "Exit")
	must(d, &run{Terminal: terminal(id), Data: "one\ntwo\n", Keys: []string{"C-s", "C-x"}})
	d.lastScreen(id)
	expectSame(t, d.readFile("note"), "one\ntwo\n")
}

func TestClick(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		const want = "\x1b[<0;11;4M\x1b[<0;11;4m" + "\x1b[<0;7;2M\x1b[<0;7;2mx\r"
		id := d.createRaw(`\033[?1000;1006hhunter2 ooo\r\n日本 [OK] hunter2 `,
			fmt.Sprintf("head -c %d >typed", len(want)))
		injectFault(id)
		for cause, click := range map[string]*messages.Click{
			"more than once":   {Text: "hunter2"},
			"more than once; ": {Text: "oo"},
			"in no row":        {Text: "hunter3"},
			"rows 0 to 23":     cell(24, 0),
			"columns 0 to 79":  cell(0, 80),
		} {
			message := mustFail(d, messages.InvalidParams, clicking(id, click)).Message
			expectWithin(t, message, cause)
			expectSame(t, strings.Contains(message, "hunter"), false)
		}
		expectSame(t, d.sh("deskbrid terminal.write "+id+" --click-row 3 --click-col 10").status, 0)
		must(d, &run{Terminal: terminal(id), Click: &messages.Click{Text: "OK"}})
		must(d, &run{Terminal: terminal(id), Data: "x", Keys: []string{"Enter"}})
		d.lastScreen(id)
		expectSame(t, d.readFile("typed"), want)

		id = d.createRaw("", "exec cat")
		expectWithin(t, mustFail(d, messages.InvalidParams, clicking(id, cell(0, 0))).Message, "has not asked for")
	})
}

func TestAClickIsHeldAsAWriteIs(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("confirm.actions = ['terminal.write']\n"))
	id := d.createRaw(`\033[?9h`, "head -c 6 >typed")
	d.hold(`{"type":"terminal.run","id":%q,"click":{"row":5,"col":5},"keys":["a"]}`, id).deny()
	d.hold(`{"type":"terminal.write","id":%q,"click":{"row":5,"col":5}}`, id).deny()
	d.hold(`{"type":"terminal.write","id":%q,"click":{"text":"raw"}}`, id).confirm()
	d.lastScreen(id)
	expectSame(t, d.readFile("typed"), "\x1b[M !!")
}

func TestKeysKeepTheirModifiers(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		for setup, want := range map[string]string{
			`\033[>1u\033[?1000;1006h`:            "\x1b[13;2u\x1b[9;5u\x1b[27u\x1b[<65;4;1M",
			`\033[>4;2m\033[?1000;1006h\033[?25l`: "\x1b[27;2;13~\x1b[27;5;9~\x1b\x1b[<65;41;13M",
		} {
			id := d.createRaw(setup, fmt.Sprintf("head -c %d >typed", len(want)))
			injectFault(id)
			d.write(id, "", "S-Enter", "C-Tab", "Escape", "WheelDown")
			d.lastScreen(id)
			expectSame(t, d.readFile("typed"), want)
		}
	})
}

func TestCtrlCInterruptsInLineModeWhateverWasAskedFor(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createTerminal("sh", "-c", `printf '\033[>8uready'; exec cat`)
	d.awaitScreen(id, "ready")
	d.write(id, "", "C-c")
	expectSame(t, must(d, &messages.TerminalWait{Terminal: terminal(id)}).Status, killedBy(syscall.SIGINT))
}

func TestPatternsSeeALineHoweverItsKeysAreEncoded(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	id := d.createRaw(`\033[>10u`, "exec cat >/dev/null")
	d.write(id, "", "t", "o", "u", "x", "BSpace", "c", "h", "Space")
	d.write(id, "a")
	for _, enter := range []string{
		`"type":"terminal.write","keys":["Enter"]`,
		`"type":"terminal.write","data":"\u001b[13u"`,
		`"type":"terminal.run","data":"\n"`,
	} {
		held := d.hold(`{"id":%q,%s}`, id, enter)
		expectWithin(t, held.Summary, "ch a")
		held.deny()
	}
}

func TestAttachPassesOnAKeyProtocolAndStillDetaches(t *testing.T) {
	t.Parallel()
	for setup, want := range map[string]string{`\033[>5u`: "\x1b[13;2u", `\033[>4;2m`: "\x1b[27;2;13~"} {
		d := startDaemon(t)
		d.watched(fmt.Sprintf(`stty raw -echo; printf '%s\033[5 qraw'; head -c %d >typed; exec cat`, setup, len(want)))
		d.awaitScreen("work", "raw")
		viewer := d.viewer(24, 80, "--write")
		await(t, "the same modes", func() bool { return *d.styled(viewer).Modes == *d.styled("work").Modes })
		d.write(viewer, "", "S-Enter", "C-]")
		d.awaitRestored(viewer, `\[work: detached\]\nstatus 0`)
		d.awaitFile("typed", want)
	}
}

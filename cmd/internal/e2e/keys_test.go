package e2e

import (
	"fmt"
	"strings"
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
		c.input.ID = d.createTerminal("sh", "-c", fmt.Sprintf("%s; echo ready; head -c %d >typed", c.setup, len(c.want)))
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
		id := d.createRaw(`\033[?1000;1006hhunter2 ooo\r\n日本 [OK] hunter2 `, fmt.Sprintf("head -c %d >typed", len(want)))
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
		must(d, &run{Terminal: terminal(id), Click: &messages.Click{Text: "OK"}, Data: "x", Keys: []string{"Enter"}})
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

package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

func (d *daemon) taken(id string) bool {
	d.t.Helper()
	return must(d, &messages.TerminalList{ID: id}).Sessions[0].Taken
}

func TestATakenTerminalRefusesOnlyWhatWouldDisturbThePerson(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(audited), withFaults())
	d.namedShell("bash", "--norc")
	d.prompted(`read -p "Name? " name; echo "hello, $name"`)
	it, person := terminal("t"), d.raw()
	expectSame(t, person.ask(`{"type":"terminal.take","id":"t"}`), okLine)
	d.panicActor("t")
	expectSame(t, d.taken("t"), true)
	for _, request := range []messages.Request{
		&messages.TerminalWrite{Terminal: it, Keys: []string{"C-c"}}, &run{Terminal: it, Command: "true"},
		&run{Terminal: it, Data: "Bob\n"}, &run{Terminal: it, Keys: []string{"C-c"}},
		&messages.TerminalResize{Terminal: it, Rows: 9, Cols: 9},
		&messages.TerminalTake{Terminal: it}, &messages.TerminalRelease{Terminal: it},
	} {
		_, err := d.connect().Call(d.ctx(), messages.Envelope{Request: request})
		if !errors.Is(err, messages.Busy) || !strings.Contains(err.Error(), "a person has taken over t") {
			t.Errorf("%+v got %v", request, err)
		}
	}
	waiting := begin(d, &run{Terminal: it, OnInput: new(false)})
	like(t, person.ask(`{"type":"terminal.write","id":"t","data":"Ada\n"}`), `{"ok":true…`)
	expectSame(t, waiting.must().Output, "Ada\nhello, Ada\n")
	expectWithin(t, d.screen("t"), "hello, Ada")

	expectSame(t, person.ask(`{"type":"terminal.release","id":"t"}`), okLine)
	must(d, &run{Terminal: it, Command: "true"})
	expectSame(t, person.ask(`{"type":"terminal.take","id":"t"}`), okLine)
	person.Close()
	must(d, &run{Terminal: it, Command: "true"})
	await(t, "the list to say that it is free", func() bool { return !d.taken("t") })

	expectSame(t, d.raw().ask(`{"type":"terminal.take","id":"t"}`), okLine)
	must(d, &messages.TerminalKill{Terminal: it})
	for _, action := range []string{"terminal.take", "terminal.release"} {
		expectWithin(t, d.readFile("audit.jsonl"), `"action":"`+action+`","target":"t","outcome":"ok"`)
	}
}

func TestTakingOverRefusesTheInputThatIsHeld(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	d.namedShell("bash", "--norc")
	held := d.hold(`{"type":"terminal.run","id":"t","command":"touch made"}`)
	person := d.connect()
	_, err := client.Do(d.ctx(), person, &messages.TerminalTake{Terminal: terminal("t")})
	check(t, err)
	held.failsWith(messages.Busy)
	_, err = client.Do(d.ctx(), person, &run{Terminal: terminal("t"), Command: "true"})
	check(t, err)
	expectSame(t, []any{len(d.pending()), d.exists("made")}, []any{0, false})
}

func TestAttachTakesOverUntilItDetaches(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.watched(`exec cat`)
	viewer := d.viewer(25, 80, "--take --resize")
	d.awaitScreen(viewer, "taken over")
	await(t, "the resize", func() bool { return d.styled("work").Rows == 25 })
	d.killWorker()
	await(t, "it to be taken again", func() bool { return d.taken("work") })
	mustFail(d, messages.Busy, &messages.TerminalWrite{Terminal: terminal("work"), Keys: []string{"x"}})
	d.write(viewer, "mine")
	d.awaitScreen("work", `\Amine$`)
	d.write(viewer, "", "C-]")
	d.awaitRestored(viewer, `\[work: detached\]\nstatus 0`)
	d.write("work", "x")
}

func TestAttachShowsAHoldAndDropsWhatIsTypedBehindADenial(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	d.watched(`cd /; stty -echo; echo ready; exec cat`)
	d.awaitScreen("work", "ready")
	viewer := d.viewer(25, 160, "--write")
	d.awaitScreen(viewer, "detaches")
	// The Enter goes alone, or the viewer's own terminal would hold the line.
	d.write(viewer, "touch ")
	d.write(viewer, "made")
	own := begin(d, &messages.TerminalWrite{Terminal: terminal(viewer), Keys: []string{"Enter"}})
	must(d, confirmOf(d.nextHold().ConfirmationID))
	own.must()
	d.awaitScreen(viewer, "input is held for confirmation")
	held := d.nextHold()
	expectSame(t, []any{held.Cwd, held.ID}, []any{"/", must(d, &messages.TerminalList{ID: "work"}).Sessions[0].ID})

	// The run returns once attach has read the keys, and waits for more.
	must(d, &run{Terminal: terminal(viewer), Data: "\x03behind\n"})
	deny := denyOf(held.ConfirmationID)
	deny.Reason = "not there"
	must(d, deny)
	d.awaitScreen(viewer, "was denied: not there; what you typed after it was dropped")
	d.write(viewer, "\x15after\n")
	d.awaitScreen("work", `\A(ready)\nafter$`)
}

func TestAHeldStartNamesItsFolder(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	for cwd, want := range map[string]string{"": d.home, ".config": d.path(".config"), "/": "/"} {
		held := d.hold(`{"type":"process.run","command":"touch","args":["made"],"cwd":%q}`, cwd)
		expectSame(t, held.Cwd, want)
		held.deny()
	}
}

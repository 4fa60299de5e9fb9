package e2e

import (
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

const beginUpdate, endUpdate = `\033[?2026h`, `\033[?2026l`

func TestAProgramThatIsAlwaysUpdatingGivesWholeFrames(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	// Each write ends one frame and draws half of the next.
	id := d.createRaw("", `n=0; while head -c1 >/dev/null; do
		printf "$n`+endUpdate+beginUpdate+`\033[H\033[J$((n += 1)) is "; done`)
	halfDrawn := begin(d, &messages.TerminalWait{Terminal: terminal(id), Screen: `is$|4 is 4`})
	screen := must(d, &messages.TerminalScreen{Terminal: terminal(id)})
	for _, want := range []string{"raw0", "1 is 1", "2 is 2", "3 is 3"} {
		d.write(id, "x")
		screen = must(d, &messages.TerminalScreen{Terminal: terminal(id), Since: &screen.Revision, Timeout: longWait})
		expectSame(t, screen.Lines[0], want)
	}
	d.write(id, "x")
	expectSame(t, halfDrawn.must().Match, "4 is 4")
}

func TestAnUpdateThatNeverEndsIsShownInTheEnd(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		id := d.createTerminal("sh", "-c", `printf 'whole`+beginUpdate+` half'; exec sleep 300`)
		must(d, &messages.TerminalWait{Terminal: terminal(id), Pattern: "half"})
		injectFault(id)
		d.awaitScreen(id, "whole half")
		injectFault(id)
		expectSame(t, strings.TrimSpace(d.screen(id)), "whole half")

		id = d.createTerminal("sh", "-c", `printf '`+beginUpdate+`last words'`)
		expectSame(t, d.lastScreen(id), "last words")
	})
}

func TestARunReturnsAWholeFrame(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createRaw(`\033[?1049h`, `head -c1 >/dev/null; printf ' whole`+beginUpdate+` half'; exec cat`)
	expectSame(t, must(d, &run{Terminal: terminal(id), Data: "x", Pattern: "half"}).Lines[0], "raw whole")
}

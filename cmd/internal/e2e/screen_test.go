package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

func wholeScreen(id string) *messages.TerminalScreen {
	return &messages.TerminalScreen{Terminal: terminal(id), Scrollback: 10000, Styles: true}
}

func TestScreenReply(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("terminal.scrollback = 3"))
	const printed = "1\r\n2\r\n3\r\n4\r\n5\r\n\x1b]2;menu\a\x1b[1;31mbold\x1b[m 日本   \r\n" +
		"\x1b[7;48;2;1;2;3;38;5;0mitem\x1b[m\x1b[?25l"
	id := must(d, &messages.TerminalCreate{Command: "sh", Rows: 3, Cols: 20, Environment: messages.Environment{
		Args: []string{"-c", `stty -opost; printf %s "$0"`, printed},
	}}).ID
	d.lastScreen(id)
	want := messages.Screen{
		Lines: []string{"5", "bold 日本", "item"}, Cursor: messages.Cursor{Row: 2, Col: 4},
		Rows: 3, Cols: 20, Title: "menu",
		NextOffset: int64(len(printed)), Revision: int64(len(printed)), Exited: true,
	}
	expectSame(t, *must(d, &messages.TerminalScreen{Terminal: terminal(id)}), want)
	expectSame(t, must(d, &messages.TerminalScreen{Terminal: terminal(id), Scrollback: 2}).Scrollback,
		[]string{"3", "4"})
	want.Scrollback, want.Modes, want.Styles = []string{"2", "3", "4"}, &messages.Modes{}, []messages.Span{
		{Row: 1, Len: 4, Bold: true, Fg: messages.PaletteColor(1)},
		{Row: 2, Len: 4, Inverse: true, Fg: messages.PaletteColor(0), Bg: messages.RGBColor(1, 2, 3)},
	}
	want.ScrollbackStyles = []messages.Span{}
	expectSame(t, *must(d, wholeScreen(id)), want)
	expectWithin(t, d.raw().ask(`{"type":"terminal.screen","styles":true,"id":"`+id+`"}`),
		`{"row":2,"col":0,"len":4,"fg":0,"bg":"#010203","inverse":true}`)
	expectSame(t, must(d, &messages.TerminalRead{Terminal: terminal(id)}).Data, printed)
}

func TestScreenSinceWaitsForAChange(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createTerminal("cat")
	since := &messages.TerminalScreen{Terminal: terminal(id), Since: new(int64(0)), Timeout: 2 * longWait}
	for _, change := range []func(){
		func() { d.write(id, "x") },
		func() { must(d, &messages.TerminalResize{Terminal: terminal(id), Rows: 2, Cols: 2}) },
	} {
		waiting := begin(d, since)
		d.awaitParked(id, 1)
		change()
		screen := waiting.must()
		expectSame(t, []any{screen.Lines[0], screen.Revision}, []any{"x", *since.Since + 1})
		since.Since = &screen.Revision
	}
}

// The emulator's recordings go through a real terminal here, with a fault before each resize and at the end.
func TestRecordingsMatchTmuxOnARealTerminal(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		testdata, err := filepath.Abs(filepath.Join(moduleRoot, "actors/internal/screen/testdata"))
		check(t, err)
		var recordings []struct {
			Name       string
			Rows, Cols int
			Resizes    []struct{ Offset, Rows, Cols int }
			Cursor     struct{ Row, Col int }
			AltScreen  bool `json:"alt_screen"`
			AppCursor  bool `json:"app_cursor_keys"`
		}
		check(t, json.Unmarshal([]byte(d.readFile(filepath.Join(testdata, "index.json"))), &recordings))
		open := d.newGate()
		for _, r := range recordings {
			file := filepath.Join(testdata, r.Name)
			script, at := `stty raw -echo; exec <"$0"`, 0
			for _, size := range r.Resizes {
				script, at = fmt.Sprintf("%s; head -c %d; read _ <gate", script, size.Offset-at), size.Offset
			}
			id := must(d, &messages.TerminalCreate{
				Command: "sh", Name: r.Name, Rows: r.Rows, Cols: r.Cols, BufferSize: 1024,
				Environment: messages.Environment{Args: []string{"-c", script + "; cat", file + ".bytes"}},
			}).ID
			for _, size := range r.Resizes {
				printer{d: d, actor: id}.awaitOffset(size.Offset)
				must(d, &messages.TerminalResize{Terminal: terminal(id), Rows: size.Rows, Cols: size.Cols})
				injectFault(id)
				open()
			}
			d.lastScreen(id)
		}
		for i, r := range recordings {
			if i == 0 || d.faults {
				injectFault(r.Name)
			}
			got := must(d, wholeScreen(r.Name))
			gotLines := strings.Join(got.Lines, "\n") + "\n"
			wantLines := d.readFile(filepath.Join(testdata, r.Name+".screen"))
			expectSame(t,
				[]any{r.Name, got.Cursor.Row, got.Cursor.Col, got.AltScreen, got.Modes.AppCursor, got.Stale, gotLines},
				[]any{r.Name, r.Cursor.Row, r.Cursor.Col, r.AltScreen, r.AppCursor, false, wantLines})
		}
	}, withConfig("terminal.max_sessions = 100"))
}

func TestScreenOutlastsAFloodThatLeftTheRing(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		open := d.newGate()
		id := d.createTerminal("sh", "-c",
			`printf '\033]2;title\007\033[7mheader\033[m\033[2;20r\033[20H'; seq -f %060g 30000; printf '\033[1m\342'
			read _ <gate; printf '\202\254'; read x`)
		d.awaitScreen(id, `[1-3]\d{4}$`)
		injectFault(id)
		d.awaitScreen(id, "0030000")
		await(t, "half a character", func() bool {
			lastByte := messages.Read{Offset: new(int64(-1)), Format: messages.Base64}
			return must(d, &messages.TerminalRead{Terminal: terminal(id), Read: lastByte}).Data == "4g=="
		})
		before := must(d, wholeScreen(id))
		expectSame(t, []any{before.Title, before.Lines[0], before.Lines[1], before.Stale},
			[]any{"title", "header", fmt.Sprintf("%060d", 29983), false})
		injectFault(id)
		expectSame(t, must(d, wholeScreen(id)), before)
		open()
		d.awaitScreen(id, "^€$")
		expectSame(t, must(d, wholeScreen(id)).Styles,
			[]messages.Span{{Len: 6, Inverse: true}, {Row: 19, Len: 1, Bold: true}})
	})
}

func TestScreenThatCannotBeRebuiltSaysSo(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		id := d.createTerminal("cat")
		d.write(id, "before")
		d.awaitScreen(id, "before")
		must(d, &messages.TerminalResize{Terminal: terminal(id), Rows: 5, Cols: 30}) // which takes a snapshot
		spoilSnapshot(d)
		injectFault(id)
		d.write(id, " after")
		d.awaitScreen(id, `\A after$`)
		injectFault(id)
		screen := must(d, wholeScreen(id))
		expectSame(t, []any{screen.Stale, screen.Rows, screen.Cols, screen.Lines[0]}, []any{true, 5, 30, " after"})
		expectSame(t, must(d, &messages.TerminalRead{Terminal: terminal(id)}).Data, "before after")
	})
}

// spoilSnapshot overwrites the start of the emulator's state in the only ledger,
// as a snapshot of an unknown version would differ.
func spoilSnapshot(d *daemon) {
	files, err := testdaemon.Descriptors(d.pid)
	check(d.t, err)
	for path, target := range files {
		if strings.HasPrefix(target, "/memfd:deskbrid-ledger") {
			ledger, err := os.OpenFile(path, os.O_RDWR, 0)
			check(d.t, err)
			defer ledger.Close()
			page := make([]byte, 4096)
			_, _ = ledger.ReadAt(page, 0) // the file may be shorter
			// One word, stale, lies between the size and the state.
			const size = "\x05\x00\x00\x00\x00\x00\x00\x00\x1e\x00\x00\x00\x00\x00\x00\x00"
			_, err = ledger.WriteAt([]byte("spoilt"), int64(strings.Index(string(page), size)+len(size)+8))
			check(d.t, err)
		}
	}
}

func TestEditAndSaveInVim(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.writeFile("notes", "first\nsecond\n")
	id := d.createTerminal(need(t, "vim"), "-u", "NONE", "-N", "-n", "notes")
	d.awaitScreen(id, `\Afirst\nsecond\n~`)
	expectSame(t, must(d, wholeScreen(id)).AltScreen, true)
	d.write(id, "", "Down", "o")
	d.awaitScreen(id, "INSERT")
	d.killWorker()
	must(d, &messages.TerminalWrite{
		Terminal: terminal(id), Write: messages.Write{Data: "日本\n\tfourth"}, Paste: true, Keys: []string{"Escape"},
	})
	d.awaitScreen(id, `^日本\n +fourth$`)
	must(d, &messages.TerminalResize{Terminal: terminal(id), Rows: 6, Cols: 40})
	d.write(id, "ggdd:w", "Enter")
	d.awaitScreen(id, `\Asecond\n日本\n +fourth\n~\n~\n.*\z`)
	d.write(id, ":q", "Enter")
	expectSame(t, must(d, &messages.TerminalWait{Terminal: terminal(id)}).Status, exitedWith(0))
	expectSame(t, d.readFile("notes"), "second\n日本\n\tfourth\n")
}

func TestPageThroughLess(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createTerminal(need(t, "less"), d.writeFile("numbers", seqOutput(1000)))
	d.awaitScreen(id, `\A1\n(.*\n){21}23\n.*numbers`)
	d.write(id, "", "PageDown")
	d.awaitScreen(id, `\A24\n(.*\n){21}46\n:`)
	d.write(id, "", "Up")
	d.awaitScreen(id, `\A23\n(.*\n){22}:`)
	d.write(id, "/500", "Enter")
	d.awaitScreen(id, `\A500\n(.*\n){21}522\n:`)
	expectSame(t, must(d, wholeScreen(id)).Styles, []messages.Span{{Len: 3, Inverse: true}})
	d.write(id, "q")
	expectSame(t, d.lastScreen(id), "")
}

package e2e

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// A viewer is a terminal of the same daemon in which attach runs, so that its screen is what a person would see.

// watched opens the terminal named work on a script.
func (d *daemon) watched(script string) {
	d.t.Helper()
	args := messages.Environment{Args: []string{"-c", script}}
	must(d, &messages.TerminalCreate{Name: "work", Command: "sh", Environment: args})
}

// viewer attaches to work. Afterwards it reports the exit status and whether the line settings are as they were.
func (d *daemon) viewer(rows, cols int, flags string) string {
	d.t.Helper()
	script := `echo before; was=$(stty -g); deskbrid attach work ` + flags + `; echo "status $?"
		[ "$was" = "$(stty -g)" ] && echo restored; exec sleep 300`
	return must(d, &messages.TerminalCreate{
		Command: "sh", Environment: messages.Environment{Args: []string{"-c", script}}, Rows: rows, Cols: cols,
	}).ID
}

func (d *daemon) styled(id string) *messages.Screen {
	d.t.Helper()
	return must(d, &messages.TerminalScreen{Terminal: terminal(id), Styles: true})
}

// awaitMirror waits until a viewer shows work's text, styles and cursor.
func (d *daemon) awaitMirror(viewer string) {
	d.t.Helper()
	var got, want *messages.Screen
	if !eventually(func() bool {
		got, want = d.styled(viewer), d.styled("work")
		return slices.Equal(got.Lines, want.Lines) && slices.Equal(got.Styles, want.Styles) && got.Cursor == want.Cursor
	}) {
		d.t.Fatalf("the viewer shows\n%+v\nin place of\n%+v", got, want)
	}
}

func (d *daemon) awaitRestored(viewer string, message messages.Pattern) {
	d.t.Helper()
	d.awaitScreen(viewer, `\Abefore\n`+message+`\nrestored$`)
	screen := d.styled(viewer)
	if screen.AltScreen || !screen.Cursor.Visible ||
		*screen.Modes != (messages.Modes{}) || len(screen.Styles) > 0 {
		d.t.Errorf("the viewer was left with %+v, %+v", screen, screen.Modes)
	}
}

const allModes = `\033[?1h\033=\033[?2004h\033[?1002h\033[?1006h\033[?1004h\033[?25l`

func TestAttachMirrorsTheScreenAndChangesNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.watched(`printf 'plain \033[1;31m日本é\033[m\302\255\033[48;2;1;2;3m\033[K\033[m\n` + allModes +
		`\033[24;80Hx\033[3Hready'; exec sleep 300`)
	d.awaitScreen("work", "ready")
	same, small := d.viewer(24, 80, ""), d.viewer(5, 8, "")
	d.awaitMirror(same)
	d.awaitScreen(small, `\Aplain 日\n\nready$`)
	if modes := *d.styled(same).Modes; modes != (messages.Modes{}) {
		t.Errorf("a read-only viewer took on %+v", modes)
	}

	d.write(same, "typed")
	d.awaitScreen(same, "is read-only")
	d.write("work", "\n\n\n\nlive")
	d.awaitScreen(small, `\A(ready)\n\n\n\nlive$`)
	d.write(same, "", "C-]")
	d.awaitRestored(same, `\[work: detached\]\nstatus 0`)

	if screen := d.styled("work"); screen.Rows != 24 || screen.Cols != 80 {
		t.Errorf("it was resized to %dx%d", screen.Cols, screen.Rows)
	}
	data := must(d, &messages.TerminalRead{Terminal: terminal("work")}).Data
	if !strings.HasPrefix(data, "plain") || strings.Contains(data, "typed") {
		t.Errorf("the shared cursor gives %q", data)
	}
}

func TestAttachWritesAndResizes(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.watched(`stty raw -echo; printf '` + allModes + `ready '; exec cat -v`)
	d.awaitScreen("work", "ready")
	viewer := d.viewer(30, 100, "--write --resize")
	await(t, "the modes", func() bool { return reflect.DeepEqual(d.styled(viewer).Modes, d.styled("work").Modes) })
	d.write(viewer, "é", "Up", "C-c", "C-z")
	must(d, &messages.TerminalWrite{Terminal: terminal(viewer), Write: messages.Write{Data: "p"}, Paste: true})
	d.awaitScreen(viewer, `^ready \Q`+`M-CM-)^[OA^C^Z^[[200~p^[[201~`+`\E$`)
	d.awaitMirror(viewer)

	must(d, &messages.TerminalResize{Terminal: terminal(viewer), Rows: 20, Cols: 60})
	await(t, "the resize", func() bool { screen := d.styled("work"); return screen.Rows == 20 && screen.Cols == 60 })
	d.awaitMirror(viewer)

	d.write(viewer, "last", "C-]")
	d.awaitRestored(viewer, `\[work: detached\]\nstatus 0`)
	d.awaitScreen("work", `201~last$`)
}

func TestAttachRelaysNoQueryAndNoClipboard(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.watched(`echo ready; read go; stty raw -echo; ` +
		`printf '\033[6n\033]52;c;c2VjcmV0\007\033]0;title\007'; exec cat -v`)
	viewer := d.viewer(24, 80, "--write")
	d.awaitScreen(viewer, "ready")
	d.write(viewer, "", "Enter")
	d.awaitScreen(viewer, `;1R`)
	// A second answer would be ahead of this key in the viewer's input.
	d.write(viewer, "x")
	d.awaitScreen("work", `^\^\[\[3;1Rx$`)
	data := must(d, &messages.TerminalRead{Terminal: terminal(viewer)}).Data
	if strings.Contains(data, "\x1b]") || strings.Contains(data, "[6n") {
		t.Errorf("the viewer got %q", data)
	}
}

func TestAttachCatchesUpAndSurvivesTheWorker(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.watched(`echo ready; read go; seq 30000; exec cat`)
	viewer := d.viewer(24, 80, "--write")
	d.awaitScreen(viewer, "ready")
	pid := d.attachPid(viewer)
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	d.write("work", "\n")
	d.awaitScreen("work", "^30000$")
	check(t, syscall.Kill(pid, syscall.SIGCONT))
	d.awaitMirror(viewer)

	d.killWorker()
	d.write(viewer, "after")
	d.awaitScreen(viewer, "^30000\nafter$")
}

func (d *daemon) attachPid(viewer string) int {
	d.t.Helper()
	rows := must(d, &messages.TerminalList{}).Sessions
	shell := rows[slices.IndexFunc(rows, func(row messages.TerminalRow) bool { return row.ID == viewer })].Pid
	children := must(d, &messages.ProcessInfo{Process: process(shell)}).Descendants
	if len(children) != 1 || !d.owns(children[0]) {
		d.t.Fatalf("the viewer's shell has the children %v", children)
	}
	return children[0]
}

func TestAttachRestoresTheViewerHoweverItEnds(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.watched(`printf '` + allModes + `ready'; read go; exit 7`)
	attach := func() string {
		viewer := d.viewer(24, 80, "--write")
		d.awaitScreen(viewer, "ready")
		return viewer
	}
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT} {
		viewer := attach()
		check(t, syscall.Kill(d.attachPid(viewer), sig))
		farewell := fmt.Sprintf(`deskbrid: detached by SIG%s\nstatus 1`, messages.SignalOf(sig))
		d.awaitRestored(viewer, messages.Pattern(farewell))
	}
	viewer := attach()
	d.write(viewer, "", "Enter")
	d.awaitRestored(viewer, `ready\n\[work: ended with exit code 7\]\nstatus 0`)

	d.watched(`printf '` + allModes + `ready'; exec cat`)
	viewer = attach()
	must(d, &messages.TerminalKill{Terminal: terminal("work")})
	d.awaitRestored(viewer, `(ready\n)?\[work: (killed|ended.*)\]\nstatus 0`)

	// This viewer has to outlive the daemon that it watches.
	other := startDaemon(t)
	other.watched(`printf '` + allModes + `ready'; exec cat`)
	viewer = d.viewer(24, 200, "--write --socket "+other.socket)
	d.awaitScreen(viewer, "ready")
	must(other, &messages.DaemonStop{})
	d.awaitRestored(viewer, `(?s:.*)status [03]`)
}

func TestAttachRefuses(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.awaitRestored(d.viewer(24, 120, ""), `deskbrid: cannot attach to "work": no such terminal.*\nstatus 1`)
	d.watched(`deskbrid attach work; exec cat`)
	d.awaitScreen("work", "cannot attach to work from inside it")
	if got := d.sh("deskbrid attach work"); got.status != 2 || !strings.Contains(got.stderr, "needs a terminal") {
		t.Errorf("without a terminal: %+v", got)
	}
}

func TestAttachDetachesFromAHeldWriteAndSaysSo(t *testing.T) {
	t.Parallel()
	d, guarded := startDaemon(t), startDaemon(t, withConfig(`confirm.actions = ["terminal.write"]`))
	guarded.watched(`echo ready; exec cat`)
	viewer := d.viewer(24, 120, "--write --socket "+guarded.socket)
	d.awaitScreen(viewer, "ready")
	d.write(viewer, "x")
	await(t, "the key to be held", func() bool { return len(must(guarded, &messages.ConfirmationList{}).Pending) == 1 })
	d.write(viewer, "", "C-]")
	d.awaitRestored(viewer, `deskbrid: some of your input may not have arrived.*\n\[work: detached\]\nstatus 0`)
}

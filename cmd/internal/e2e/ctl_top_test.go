package e2e

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// topWindow is deskbrid-ctl top in a terminal of the host daemon.
type topWindow struct {
	host *daemon
	id   string
}

func openTop(host, watched *daemon, cols, rows int, flags ...string) topWindow {
	host.t.Helper()
	args := messages.Environment{Args: append(flags, "top", "--interval", "200ms", "--socket", watched.socket)}
	create := &messages.TerminalCreate{Command: "deskbrid-ctl", Environment: args, Rows: rows, Cols: cols}
	w := topWindow{host, must(host, create).ID}
	w.shows(`^q quit`)
	return w
}

// watch opens top from another daemon, since a daemon's own descendants cannot confirm.
func watch(d *daemon, cols, rows int) topWindow { return openTop(startDaemon(d.t), d, cols, rows) }

func (w topWindow) shows(patterns ...string) {
	w.host.t.Helper()
	for _, pattern := range patterns {
		w.host.awaitScreen(w.id, messages.Pattern(pattern))
	}
}

func (w topWindow) press(keys ...string) {
	w.host.t.Helper()
	w.host.write(w.id, "", keys...)
}

func (w topWindow) exits(want int) {
	w.host.t.Helper()
	if got := must(w.host, &messages.TerminalWait{Terminal: terminal(w.id)}); *got.ExitCode != want {
		w.host.t.Fatalf("top ended with %d:\n%s", *got.ExitCode, w.host.screen(w.id))
	}
}

func (d *daemon) startCaptured(script string) int {
	d.t.Helper()
	start := &messages.ProcessStart{Launch: launch("sh", "-c", script)}
	start.Capture = new(true)
	return must(d, start).Pid
}

func TestTopPreviewsConsumeNothingAndOutliveTheWorker(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	shell := func(script string) messages.Environment { return messages.Environment{Args: []string{"-c", script}} }
	must(d, &messages.TerminalCreate{
		Name: "work", Command: "sh", Environment: shell(`printf '\033[31mred %s\033[m\n' 1; cat`),
	})
	web := *must(d, &messages.ServiceStart{
		Service: messages.Service{Name: "web"}, Command: "sh", Environment: shell(`echo serving; sleep 300`),
	}).Pid
	pid := d.startCaptured(`printf 'out\t%s\302\233\n' 2; echo oops >&2; sleep 300`)
	top := watch(d, 80, 24)
	top.press("t")
	top.shows(`terminals 1  services 1`, `^│ └ work +running +[\d.]+ +[\d.]+[KM] .* sh -c`, `^actor +root`)

	top.press("Down", "Down")
	top.shows(`^── terminals/work .*80x24.*\nred 1$`)
	screen := must(top.host, &messages.TerminalScreen{Terminal: terminal(top.id), Styles: true})
	painted := fmt.Sprint(messages.Span{Row: 15, Len: 5, Fg: messages.PaletteColor(1)})
	if !strings.Contains(fmt.Sprint(screen.Styles), painted) {
		t.Errorf("the preview lost its colour: %+v", screen.Styles)
	}
	top.press("j", "j")
	top.shows(`^── services/web .*\nserving$`)
	top.shows(`^│ └ web +ready +[\d.]+ +[\d.]+M`, fmt.Sprintf(`^│ . %d +running +[\d.]+ +[\d.]+M`, web))
	top.press("j", "j", "j")
	top.shows(fmt.Sprintf(`^── processes/%d .*\nout {5}2.*\n┄ stderr\noops$`, pid))
	top.press("i")
	top.shows(`^buffers +stdout`)
	top.press("i", "k", "k", "k", "k", "k", "Enter")
	top.shows(`\Adeskbrid.*\n── terminals/work .*\nred 1$`)

	d.killWorker()
	d.write("work", "later\n")
	top.shows(`^red 1\nlater\nlater$`, fmt.Sprintf(`\A.*worker %d\b`, must(d, &messages.DaemonInfo{}).WorkerPid))
	for want, request := range map[string]messages.RequestFor[messages.Output]{
		"\x1b[31mred 1": &messages.TerminalRead{Terminal: terminal("work")},
		"serving":       &messages.ServiceRead{Service: messages.Service{Name: "web"}},
		"out\t2":        &messages.ProcessRead{Process: process(pid)},
		"oops":          &messages.ProcessRead{Process: process(pid), Streamed: messages.Streamed{Stream: "stderr"}},
	} {
		if got := must(d, request).Data; !strings.HasPrefix(got, want) {
			t.Errorf("after the preview, a read gave %q; want %q", got, want)
		}
	}

	must(d, &messages.DaemonStop{})
	top.shows(`\A retrying: no daemon answers`)
	d.wait()
	d.start()
	top.shows(`\Adeskbrid  terminals 0`)
	top.press("q")
	top.exits(0)
	if must(top.host, &messages.TerminalScreen{Terminal: terminal(top.id)}).AltScreen {
		t.Error("top left the alternate screen on")
	}
}

func TestTopFindsTheBusyChildAmong200(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	for range 199 {
		must(d, &messages.ProcessStart{Launch: launch("sleep", "300")})
	}
	// The work is a grandchild's, and its command line would retitle and clear the window.
	busy := d.startCaptured(": \x1b]0;owned\a\x1b[2J; (while :; do echo tick; sleep 0.01; done); :")
	must(d, &messages.DebugCrash{Actor: messages.Actor{Path: fmt.Sprint(busy)}})
	top := watch(d, 160, 50)
	top.press("t")
	top.shows(`processes 200`, `^ACTOR +STATE +CPU% +MEM +OUT/s +MBOX +RST +HANDLED +PID +COMMAND$`)
	top.press("s", "s", "s")
	top.shows(`sort: output`, fmt.Sprintf(
		`^├ processes .*\n│ ├ %d +running +[\d.]+ +[\d.]+M +[\d.]+[BK] +\d+ +1 +\d+ +%[1]d  `+
			`sh -c ': \\x1b\]0;owned\\a\\x1b\[2J`, busy))
	if title := must(top.host, &messages.TerminalScreen{Terminal: terminal(top.id)}).Title; title != "" {
		t.Errorf("a command line set the title to %q", title)
	}
	top.press("End")
	top.shows(`^└ \w+ `, `^── .*\nactor `)
	top.press("Home", "j", "j", "j", "Left")
	top.shows(`^├ processes \+200 .*\n├ workspaces`)

	must(top.host, &messages.TerminalResize{Terminal: terminal(top.id), Rows: 24, Cols: 80})
	top.shows(`^ACTOR +STATE +CPU% +MEM +OUT/s +MBOX +RST +COMMAND$`, `^q quit.* 4/\d+\z`)
	top.press("C-c")
	top.exits(0)
}

// holdTouch asks for a file to be made, and returns once that is held.
func (d *daemon) holdTouch(file string) inFlight[messages.Ran] {
	d.t.Helper()
	before := len(must(d, &messages.ConfirmationList{}).Pending)
	conn := d.connect()
	touch := &messages.ProcessRun{Launch: launch("touch", file)}
	sent, err := conn.Send(d.ctx(), messages.Envelope{Request: touch, RequireConfirmation: true})
	check(d.t, err)
	await(d.t, "the request to be held", func() bool {
		return len(must(d, &messages.ConfirmationList{}).Pending) > before
	})
	return inFlight[messages.Ran]{d, conn, sent[0]}
}

// opens waits until the confirmation to make this file can be answered.
func (w topWindow) opens(file string) {
	w.host.t.Helper()
	w.shows(fmt.Sprintf(`^ CONFIRM process.run from pid %d.*\n┃ .*touch %s\n(┣ .*\n)*┗ y approve`,
		os.Getpid(), regexp.QuoteMeta(file)))
}

func TestTopAnswersTheConfirmationThatItShows(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	top := watch(d, 80, 24)
	first, second, third := d.holdTouch("first"), d.holdTouch("second"), d.holdTouch("third")
	top.opens("first")
	top.shows(`^  then process.run: .*touch second`)
	top.press("Tab")
	top.opens("second")
	top.press("y", "y", "y")
	second.must()

	top.opens("first")
	first.conn.Close()
	top.shows(`touch first\n┣ no longer pending`)
	top.press("y")
	top.opens("third")
	top.press("n")
	if _, err := third.wait(); !errors.Is(err, messages.Denied) {
		t.Errorf("the third request ended with %v", err)
	}
	top.shows(`\A.*\nWORKSPACE`)
	for file, want := range map[string]bool{"first": false, "second": true, "third": false} {
		if _, err := os.Stat(d.path(file)); (err == nil) != want {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestTopInsideTheDaemonCannotApprove(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	top, held := openTop(d, d, 80, 24), d.holdTouch("file")
	top.opens("file")
	top.press("y")
	top.shows(`^[┣┗] cannot confirm`)
	d.killWorker()
	if _, err := held.wait(); !client.Interrupted(err) {
		t.Errorf("the request ended with %v", err)
	}
}

func TestTopNeedsADaemonToStart(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	top := topWindow{d, d.createTerminal("deskbrid-ctl", "top", "--socket", "absent.sock")}
	top.exits(3)
	top.shows(`no daemon answers`)
}

package bench

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
)

// tmuxHost is a private tmux server and its one control-mode client. The client
// is sent all the output of its session, so background programs go in another.
type tmuxHost struct {
	*lineConn
	socket    string
	processes testdaemon.Group
	followed  *pane // the one whose output is kept
	result    []byte
}

func startTmux(t *trial) *tmuxHost {
	dir, err := os.MkdirTemp(t.dir, "")
	t.check(err)
	socket := filepath.Join(dir, "tmux")
	server := t.start(t.command("tmux", "-S", socket, "-f", "/dev/null", "-D"))
	t.check(testdaemon.Await(t.ctx, func() error {
		conn, err := net.Dial("unix", socket)
		if err != nil {
			return err
		}
		return conn.Close()
	}))

	// The client hands its pipes to the server, and relays nothing.
	control := t.command("tmux", "-S", socket, "-N", "-C", "new-session", "-s", "followed", "cat", "-")
	stdin, out := blockingPipe(t)
	in, stdout := blockingPipe(t)
	defer stdin.Close()
	defer stdout.Close()
	t.cleanUp(out.Close)
	t.cleanUp(in.Close)
	control.Stdin, control.Stdout = stdin, stdout
	h := &tmuxHost{lineConn: newLineConn(t, out, in), processes: testdaemon.Group{server, t.start(control)}}
	h.socket = socket
	h.finish()
	h.command("new-session -d -s background cat -\n")
	return h
}

// blockingPipe is os.Pipe without the poller.
func blockingPipe(t *trial) (r, w *os.File) {
	var ends [2]int
	t.check(unix.Pipe2(ends[:], unix.O_CLOEXEC))
	return os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe")
}

// command returns what a command printed, which is valid until the next.
func (h *tmuxHost) command(format string, args ...any) []byte {
	h.sendf(format, args...)
	return h.finish()
}

// finish reads to the end of a command's block.
func (h *tmuxHost) finish() []byte {
	for !bytes.HasPrefix(h.notification(), []byte("%begin ")) {
	}
	h.result = h.result[:0]
	for {
		switch line := h.receive(); {
		case bytes.HasPrefix(line, []byte("%end ")):
			return h.result
		case bytes.HasPrefix(line, []byte("%error ")):
			h.t.failf("tmux answered %s", h.result)
		default:
			h.result = append(append(h.result, line...), '\n')
		}
	}
}

// notification reads a line outside a block.
func (h *tmuxHost) notification() []byte {
	line := h.receive()
	if p := h.followed; p != nil && bytes.HasPrefix(line, p.prefix) {
		p.output = append(p.output, line[len(p.prefix):]...)
	}
	return line
}

func (h *tmuxHost) group() testdaemon.Group { return h.processes }

func (h *tmuxHost) open(argv ...string) terminal {
	h.followed = h.window("followed", argv)
	return h.followed
}

func (h *tmuxHost) background(argv ...string) terminal { return h.window("background", argv) }

// window opens a pane. argv needs two words or more, because tmux would start a shell to run a single word.
func (h *tmuxHost) window(session string, argv []string) *pane {
	p := &pane{h: h}
	created := h.command("new-window -d -t %s: -P -F '#{pane_id} #{pane_pid}' %s\n", session, quote(argv...))
	_, err := fmt.Sscan(string(created), &p.id, &p.leader)
	h.t.check(err)
	p.prefix = []byte("%output " + p.id + " ")
	return p
}

func quote(words ...string) (line string) {
	for _, word := range words {
		line += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return line
}

// pane is one of tmux's terminals.
type pane struct {
	h      *tmuxHost
	id     string
	prefix []byte // of the lines that hold its output
	leader int
	output unreadOutput
}

func (p *pane) pid() int { return p.leader }

func (p *pane) sendAndAwait(input, want string) {
	if text, enter := strings.CutSuffix(input, "\r"); enter {
		p.h.command("send-keys -t %s%s Enter\n", p.id, quote(text))
	} else if text != "" {
		p.h.command("send-keys -t %s%s\n", p.id, quote(text))
	}
	for !p.output.take(want) {
		p.h.notification()
	}
}

func (p *pane) shows(text string) bool {
	return bytes.Contains(p.h.command("capture-pane -p -t %s\n", p.id), []byte(text))
}

func (p *pane) kill() { p.h.command("kill-pane -t %s\n", p.id) }

func (p *pane) screenCommand() []string {
	return []string{"tmux", "-S", p.h.socket, "capture-pane", "-p", "-t", p.id}
}

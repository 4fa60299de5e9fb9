package cli

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// split returns the words that bash makes of a line.
func split(t *testing.T, line string) []string {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal("bash is not installed")
	} else if err != nil {
		t.Skip("bash is not installed")
	}
	bash := exec.Command("bash", "-c", `printf '%s\0' `+line)
	bash.Dir = t.TempDir() // nothing for a bracket to match
	out, err := bash.Output()
	check(t, err)
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

// mock stands in for the daemon. It gives its replies in turn and repeats the last. An empty one hangs up.
type mock struct {
	socket string

	mu       sync.Mutex
	replies  []string
	requests []string
}

func newMock(t *testing.T, replies ...string) *mock {
	dir, err := os.MkdirTemp("", "cli") // a socket's path must be short
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	m := &mock{socket: filepath.Join(dir, "s"), replies: replies}
	listener, err := net.Listen("unix", m.socket)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go m.serve(conn)
		}
	}()
	return m
}

func (m *mock) serve(conn net.Conn) {
	defer conn.Close()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		m.mu.Lock()
		reply := m.replies[min(len(m.requests), len(m.replies)-1)]
		m.requests = append(m.requests, lines.Text())
		m.mu.Unlock()
		if reply == "" {
			return
		}
		if _, err := conn.Write([]byte(reply + "\n")); err != nil {
			return
		}
	}
}

func (m *mock) received() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.requests, "\n")
}

type outcome struct {
	stdout, stderr string
	status         int
}

// run runs a command line with its output piped.
func (m *mock) run(words ...string) outcome {
	var stdout, stderr strings.Builder
	status := m.execute(&stdout, &stderr, words)
	return outcome{stdout.String(), stderr.String(), status}
}

// onTerminal returns what a command line prints, on either stream, on a terminal of 80 columns.
func (m *mock) onTerminal(t *testing.T, words ...string) string {
	master, slave, err := pty.Open()
	check(t, err)
	defer master.Close()
	check(t, pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 80}))
	_, err = term.MakeRaw(int(slave.Fd()))
	check(t, err)
	printed := make(chan []byte)
	go func() {
		text, _ := io.ReadAll(master) // it ends with EIO
		printed <- text
	}()
	m.execute(slave, slave, words)
	slave.Close()
	return string(<-printed)
}

func (m *mock) execute(stdout, stderr io.Writer, words []string) int {
	root := NewRoot("deskbrid", "A test")
	root.AddCommand(Events())
	AddActions(root)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetArgs(append([]string{"--socket", m.socket}, words...))
	return Execute(root)
}

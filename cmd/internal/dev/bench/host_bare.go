package bench

import (
	"bytes"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/creack/pty"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
)

// bareHost is the lower bound: the client holds each PTY itself, with no server and no emulator.
type bareHost struct{ t *trial }

func (bareHost) group() testdaemon.Group { return testdaemon.Group{os.Getpid()} }

func (h bareHost) open(argv ...string) terminal { return h.spawn(argv) }

func (h bareHost) background(argv ...string) terminal {
	p := h.spawn(argv)
	p.draining.Go(p.drain)
	return p
}

func (h bareHost) spawn(argv []string) *bareTerminal {
	cmd := h.t.command(argv...)
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	h.t.check(err)
	p := &bareTerminal{t: h.t, cmd: cmd, master: master, buf: make([]byte, 16<<10)}
	h.t.cleanUp(func() error { p.kill(); return nil })
	return p
}

type bareTerminal struct {
	t        *trial
	cmd      *exec.Cmd
	master   *os.File
	buf      []byte
	output   unreadOutput
	draining sync.WaitGroup

	mu   sync.Mutex
	tail []byte // the end of what was drained, in place of a screen
}

func (p *bareTerminal) pid() int { return p.cmd.Process.Pid }

func (p *bareTerminal) sendAndAwait(input, want string) {
	if input != "" {
		_, err := p.master.WriteString(input)
		p.t.check(err)
	}
	for !p.output.take(want) {
		n, err := p.master.Read(p.buf)
		p.t.check(err)
		p.output = append(p.output, p.buf[:n]...)
	}
}

// drain reads until the program is gone, and answers a query for the cursor as a terminal would.
func (p *bareTerminal) drain() {
	const kept = 256
	for {
		n, err := p.master.Read(p.buf)
		if err != nil {
			return
		}
		p.mu.Lock()
		p.tail = append(p.tail[max(0, len(p.tail)-kept):], p.buf[max(0, n-kept):n]...)
		asked := bytes.HasSuffix(p.tail, []byte("\x1b[6n"))
		p.mu.Unlock()
		if asked {
			_, _ = p.master.WriteString("\x1b[1;1R") // if it fails, so does the next read
		}
	}
}

func (p *bareTerminal) shows(text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes.Contains(p.tail, []byte(text))
}

func (p *bareTerminal) kill() {
	if p.cmd.ProcessState != nil {
		return
	}
	_ = p.cmd.Process.Signal(syscall.SIGHUP) // it may have ended
	_ = p.cmd.Wait()                         // its status only reflects that signal
	p.draining.Wait()
	p.master.Close()
}

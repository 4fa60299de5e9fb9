package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"os"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
)

// host is something that runs programs on 80x24 terminals.
type host interface {
	// open runs a program whose output the client follows.
	open(argv ...string) terminal
	// background runs a program whose output is taken in, but not sent to the client.
	background(argv ...string) terminal
	// group returns the processes that the host consists of.
	group() testdaemon.Group
}

// terminal is a program on a host.
type terminal interface {
	pid() int
	// sendAndAwait types input, which may be empty or end in \r, and reads until want has been printed.
	// want must be plain enough to need no escaping in any host's protocol.
	sendAndAwait(input, want string)
	// shows fetches the screen and looks for text, which must be as plain.
	shows(text string) bool
	kill()
}

// hosts starts each kind of host. config is for deskbrid, whose limits some rows must raise.
var hosts = map[string]func(t *trial, config string) host{
	ours:    func(t *trial, config string) host { return startDaemon(t, config) },
	tmux:    func(t *trial, _ string) host { return startTmux(t) },
	barePTY: func(t *trial, _ string) host { return bareHost{t} },
}

// onHosts returns the sides that do the same work on each of the named hosts.
func onHosts(work func(*trial, host) sampler, names ...string) (sides []side) {
	for _, name := range names {
		sides = append(sides, side{name, func(t *trial) sampler { return work(t, hosts[name](t, "")) }})
	}
	return sides
}

// onFreshHosts is onHosts for a row in which each sample has a host to itself.
func onFreshHosts(config string, work func(*trial, host) float64, names ...string) (sides []side) {
	for _, name := range names {
		sides = append(sides, side{name, func(t *trial) sampler {
			return t.scoped(func() float64 { return work(t, hosts[name](t, config)) })
		}})
	}
	return sides
}

// awaitScreen polls, so it is only for what is not timed.
func awaitScreen(t *trial, term terminal, text string) {
	t.check(testdaemon.Await(t.ctx, func() error {
		if !term.shows(text) {
			return fmt.Errorf("the screen does not show %q", text)
		}
		return nil
	}))
}

// lineConn carries lines to deskbrid and to tmux at the same small cost: one
// blocking write, blocking reads, no allocation and no parser.
type lineConn struct {
	t       *trial
	out     *os.File
	in      *bufio.Reader
	request []byte
}

func newLineConn(t *trial, out, in *os.File) *lineConn {
	return &lineConn{t: t, out: out, in: bufio.NewReaderSize(in, 16<<20)}
}

func (w *lineConn) sendf(format string, args ...any) {
	w.request = fmt.Appendf(w.request[:0], format, args...)
	_, err := w.out.Write(w.request)
	w.t.check(err)
}

// receive returns the next line, which is valid until the next call.
func (w *lineConn) receive() []byte {
	line, err := w.in.ReadSlice('\n')
	w.t.check(err)
	return line[:len(line)-1]
}

// unreadOutput is the output that a terminal has printed and nobody has asked for yet.
type unreadOutput []byte

// take consumes the output up to the end of want, if that is there.
func (s *unreadOutput) take(want string) bool {
	_, rest, found := bytes.Cut(*s, []byte(want))
	if found {
		*s = append((*s)[:0], rest...)
	}
	return found
}

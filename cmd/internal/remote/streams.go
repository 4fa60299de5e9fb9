// Package remote reaches the daemon of another machine. A Host runs `deskbrid proxy` there, and carries all of a
// client's connections over that command's stdin and stdout.
//
// The two ends may be of different releases, so what they say to each other must not change.
package remote

import (
	"bufio"
	"errors"
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"
)

// A proxy whose first line of input is hello answers with welcome. From then on both ends speak yamux, with one
// stream for each connection to the daemon.
const (
	hello   = `{"type":"proxy.multiplex"}` + "\n"
	welcome = `{"ok":true,"multiplex":"yamux"}` + "\n"
)

// A stream begins with one byte from the client, the opcode, which says what the proxy is to do.
const (
	connect         = 'c'
	startAndConnect = 's'
)

// The proxy answers with one byte. After refused come the reason and the end of the stream.
const (
	connected = '+'
	refused   = '-'
)

// stdio is a pipe in each direction, as one connection.
type stdio struct {
	*bufio.Reader
	io.WriteCloser
	input io.Closer
}

func newStdio(input io.ReadCloser, output io.WriteCloser) stdio {
	return stdio{bufio.NewReader(input), output, input}
}

func (s stdio) Close() error { return errors.Join(s.WriteCloser.Close(), s.input.Close()) }

// muxConfig lets either end notice within 45 seconds that the other has gone silent.
func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval, config.ConnectionWriteTimeout = 15*time.Second, 30*time.Second
	config.LogOutput = io.Discard
	return config
}

// join copies both ways until either side ends, and then hangs up on the other. That is the only kind of end, because
// the Go client never shuts just its sending side.
func join(socket *net.UnixConn, stream *yamux.Stream) {
	defer socket.Close()
	go func() {
		defer stream.Close()
		_, _ = io.Copy(stream, socket)
	}()
	_, _ = io.Copy(socket, stream)
	// If the socket's peer has left, the other end may still be writing, and would wait for room for ever.
	_, _ = io.Copy(io.Discard, stream)
}

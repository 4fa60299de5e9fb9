package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/hashicorp/yamux"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/ondemand"
)

// Proxy returns `deskbrid proxy`.
func Proxy() *cobra.Command {
	return &cobra.Command{
		Use:   "proxy",
		Short: "Join stdin and stdout to this machine's daemon",
		Long: "Join stdin and stdout to the socket of this machine's daemon, and start a daemon\n" +
			"if none answers. This is what --host runs on the other machine.",
		Example: `  echo '{"type":"ping"}' | ssh build deskbrid proxy`,
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return proxy{cmd.Flag("socket").Value.String()}.run(cmd.Context())
		},
	}
}

type proxy struct{ socket string }

func (p proxy) run(ctx context.Context) error {
	if _, err := ondemand.Start(ctx, p.socket); err != nil {
		return err
	}
	conn := newStdio(io.NopCloser(stdin{}), os.Stdout)
	if !beginsWith(conn.Reader, hello) {
		return p.relay(conn)
	}
	_, _ = conn.Discard(len(hello)) // it has been peeked at
	if _, err := os.Stdout.WriteString(welcome); err != nil {
		return err
	}
	session, err := yamux.Server(conn, muxConfig())
	if err != nil {
		return err
	}
	for {
		stream, err := session.AcceptStream()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the connection to the client broke: %w", err)
		}
		go p.serve(ctx, stream)
	}
}

// beginsWith looks at one byte more each time, so that it never waits for more than a short request has.
func beginsWith(input *bufio.Reader, line string) bool {
	for n := range len(line) {
		if begun, _ := input.Peek(n + 1); string(begun) != line[:n+1] {
			return false
		}
	}
	return true
}

// relay serves a client that speaks plain lines, until the daemon closes the connection or the client hangs up.
func (p proxy) relay(input io.Reader) error {
	socket, err := client.OpenSocket(p.socket)
	if err != nil {
		return err
	}
	defer socket.Close()
	go func() {
		// Whichever of these fails, the copy below ends too.
		_, _ = io.Copy(socket, input)
		_ = socket.CloseWrite()
		awaitStdio(-1)
		_ = socket.CloseRead()
	}()
	_, err = io.Copy(os.Stdout, socket)
	if errors.Is(err, unix.ECONNRESET) {
		return client.ErrLost
	}
	return err
}

// serve gives one stream a connection of its own.
func (p proxy) serve(ctx context.Context, stream *yamux.Stream) {
	defer stream.Close()
	socket, err := p.open(ctx, stream)
	if err != nil {
		_, _ = fmt.Fprintf(stream, "%c%s", refused, err) // the client may have left
		return
	}
	_, _ = stream.Write([]byte{connected}) // if it fails, join ends at once
	join(socket, stream)
}

func (p proxy) open(ctx context.Context, stream io.Reader) (*net.UnixConn, error) {
	var opcode [1]byte
	_, err := io.ReadFull(stream, opcode[:])
	if err == nil && opcode[0] == startAndConnect {
		_, err = ondemand.Start(ctx, p.socket)
	}
	if err != nil {
		return nil, err
	}
	return client.OpenSocket(p.socket)
}

// stdin also ends when nobody reads stdout any more, but only after what the client has already sent.
type stdin struct{}

func (stdin) Read(p []byte) (int, error) {
	if !awaitStdio(unix.Stdin) {
		return 0, io.EOF
	}
	return os.Stdin.Read(p)
}

// awaitStdio waits until input can be read or stdout has lost its reader, and reports the first. An input of -1 is
// never ready.
func awaitStdio(input int) (readable bool) {
	fds := []unix.PollFd{{Fd: int32(input), Events: unix.POLLIN}, {Fd: int32(unix.Stdout)}}
	for {
		if _, err := unix.Poll(fds, -1); !errors.Is(err, unix.EINTR) {
			return fds[0].Revents != 0
		}
	}
}

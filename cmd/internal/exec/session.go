package exec

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/messages"
)

// session is the connection that a command belongs to. After a restart of the worker it is a new one.
type session struct {
	stdio
	daemon  *client.Client
	process messages.Process
	closed  [2]atomic.Bool // nobody reads our stdout, or our stderr
	// interrupted says that Ctrl-C or INT has been passed on.
	interrupted atomic.Bool

	mu   sync.Mutex
	conn *client.Conn
}

func (s *session) start(ctx context.Context, request messages.Envelope) error {
	r := request.Request.(*messages.ProcessExec)
	r.Merge, r.TTY = s.merge, s.tty
	if !s.background && (s.tty == nil || !s.tty.Stdin) {
		// With our own stdin, the command takes only as much of it as it reads. If this fails, so does the call.
		_ = s.conn.PassFile(unix.Stdin)
	}
	stopNote := cli.NoteHold(ctx, s.daemon, os.Stderr, func(row messages.ConfirmationRow) bool {
		return row.Action == "process.exec" && strings.Contains(row.Summary, r.Command)
	})
	started, err := client.Decode[messages.Executed](s.conn.Call(ctx, request))
	stopNote()
	if err != nil {
		return err
	}
	s.process.Pid = started.Pid
	if !started.TakesInput {
		s.input = nil
		os.Stdin.Close() // Whoever writes there then notices when the command closes it.
	}
	return nil
}

func (s *session) current() *client.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn
}

func (s *session) close() { s.current().Close() }

// Call implements client.Caller. It repeats an interrupted request on a new connection, if that can do no harm.
func (s *session) Call(ctx context.Context, request messages.Envelope) ([]byte, error) {
	for {
		conn := s.current()
		reply, err := conn.Call(ctx, request)
		if !client.Interrupted(err) {
			return reply, err
		}
		if err := s.reconnect(ctx, conn); err != nil {
			return nil, fmt.Errorf("lost the command: %w", err)
		}
		if !repeatable(request.Request) {
			return nil, err
		}
	}
}

// repeatable is false for most signals, since many programs take a second INT or TERM for "skip the clean-up".
func repeatable(request messages.Request) bool {
	switch r := request.(type) {
	case *messages.ProcessWrite:
		return false
	case *messages.ProcessControl:
		return slices.Contains([]messages.Signal{"", "STOP", "CONT", "WINCH"}, r.Signal)
	}
	return true
}

func (s *session) reconnect(ctx context.Context, lost *client.Conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != lost {
		return nil
	}
	// The old worker must be the one to hang up, or it would take the command for abandoned.
	_, _ = lost.NextEvent(ctx)
	if _, err := client.Retry(ctx, s.daemon, &messages.Ping{}); err != nil {
		return err
	}
	conn, err := s.daemon.Connect(ctx)
	if err != nil {
		return err
	}
	s.conn = conn
	if _, err := client.Do(ctx, conn, s.state()); !client.Interrupted(err) {
		return err
	}
	return nil
}

// state is all that the daemon must know of our side.
func (s *session) state() *messages.ProcessControl {
	state := &messages.ProcessControl{
		Process: s.process, CloseStdout: s.closed[stdout].Load(), CloseStderr: s.closed[stderr].Load(),
	}
	if s.tty != nil {
		state.Size = new(s.size())
	}
	return state
}

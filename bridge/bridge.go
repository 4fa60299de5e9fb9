// Package bridge turns the lines on a Unix socket into calls, and their answers into lines.
//
// The bridge is an actor with one child for each connection. It knows no other actor: it is given a place in the
// tree, and a function that takes calls.
//
// This package is part of the daemon. Its released names keep working, but programs should use messages and
// bridge/client.
package bridge

import (
	"errors"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	v2 "github.com/deskbrid/deskbrid/bridge/internal/v2"
	"github.com/deskbrid/deskbrid/bridge/internal/wire"
	"github.com/deskbrid/deskbrid/messages"
)

const maxConnections = 4096

// Actor is one of the bridge's actors. It runs in its sender's goroutine, and resumes after a panic.
type Actor interface {
	Receive(msg any)
	Vitals() messages.Vitals
}

// Node is an actor's place in the tree.
type Node interface {
	// Spawn starts a child. Only the actor itself may call it.
	Spawn(name, kind string, build func(Node) Actor)
	Tell(msg any)
	// Idle reports whether no message is waiting.
	Idle() bool
	Stop()
}

// Bridge is the actor that owns the connections.
type Bridge struct {
	// OutOfDescriptors, if it is set before Serve, is called while a client cannot be accepted.
	OutOfDescriptors func()

	node   Node
	submit func(*messages.Call)
	log    zerolog.Logger

	listeners map[string]*net.UnixListener // by dialect
	accepting sync.WaitGroup

	conns   map[*conn]struct{}
	serial  int
	drained chan struct{} // set once it is closing
}

type (
	accepted struct {
		socket  *net.UnixConn
		dialect wire.Dialect
	}
	closed   struct{ conn *conn }
	draining struct {
		reason *messages.Error
		done   chan struct{}
	}
)

// New starts a bridge below parent. It listens nowhere yet.
func New(parent Node, submit func(*messages.Call), log zerolog.Logger) *Bridge {
	b := &Bridge{
		submit: submit, log: log,
		conns: map[*conn]struct{}{}, listeners: map[string]*net.UnixListener{}, OutOfDescriptors: func() {},
	}
	parent.Spawn("bridge", "bridge", func(n Node) Actor {
		b.node = n
		return b
	})
	return b
}

// Serve takes over a listening socket, in place of any that it was given before.
func (b *Bridge) Serve(fd int) error {
	return b.serve("native", fd, func() wire.Dialect { return wire.Native{} })
}

// ServeV2 is Serve for a socket whose clients speak deskbrid-v2, and are told this version.
func (b *Bridge) ServeV2(fd int, version string) error {
	return b.serve("v2", fd, func() wire.Dialect { return &v2.Dialect{Version: version} })
}

func (b *Bridge) serve(name string, fd int, dialect func() wire.Dialect) error {
	file := os.NewFile(uintptr(fd), "listener")
	defer file.Close()
	l, err := net.FileListener(file)
	if err != nil {
		return err
	}
	listener := l.(*net.UnixListener)
	if old := b.listeners[name]; old != nil {
		old.Close()
	}
	b.listeners[name] = listener
	b.accepting.Go(func() { b.accept(listener, dialect) })
	return nil
}

func (b *Bridge) accept(listener *net.UnixListener, dialect func() wire.Dialect) {
	for failing := false; ; {
		socket, err := listener.AcceptUnix()
		switch {
		case err == nil:
			b.node.Tell(accepted{socket, dialect()})
		case errors.Is(err, net.ErrClosed):
			return
		default:
			// The daemon is out of descriptors. The client waits in the kernel's queue until one is free.
			if !failing {
				b.log.Error().Err(err).Msg("cannot accept a connection")
			}
			if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
				b.OutOfDescriptors()
			}
			time.Sleep(20 * time.Millisecond)
		}
		failing = err != nil
	}
}

// StopAccepting leaves new connections to the next worker, if there is one.
func (b *Bridge) StopAccepting() {
	for _, listener := range b.listeners {
		listener.Close()
	}
	b.accepting.Wait()
}

// closeGrace is how long a closing bridge waits for a client that has just connected to send a request, and for
// requests that change something to finish. Reads and waits end at once.
const closeGrace = 250 * time.Millisecond

// Close ends every connection, after StopAccepting. Requests that are left fail with reason.
func (b *Bridge) Close(reason *messages.Error) {
	done := make(chan struct{})
	b.node.Tell(draining{reason, done})
	<-done
}

// Vitals implements Actor.
func (b *Bridge) Vitals() messages.Vitals {
	if b.drained != nil {
		return messages.Vitals{State: "closing"}
	}
	return messages.Vitals{State: "listening"}
}

// Receive implements Actor.
func (b *Bridge) Receive(msg any) {
	switch msg := msg.(type) {
	case accepted:
		b.admit(msg.socket, msg.dialect)
		return
	case closed:
		delete(b.conns, msg.conn)
	case draining:
		b.drained = msg.done
		for c := range b.conns {
			c.node.Tell(closing{msg.reason})
		}
	}
	if b.drained != nil && len(b.conns) == 0 {
		close(b.drained)
	}
}

func (b *Bridge) admit(socket *net.UnixConn, dialect wire.Dialect) {
	peer, err := messages.PeerCredentials(socket)
	switch {
	case err != nil:
		socket.Close()
	case peer.Uid != 0 && int(peer.Uid) != os.Geteuid():
		b.log.Warn().Uint32("peer_uid", peer.Uid).Int32("peer_pid", peer.Pid).Msg("refused another user")
		reject(socket, dialect, messages.Forbidden.Errorf("this daemon serves only uid %d and root", os.Geteuid()))
	case len(b.conns) >= maxConnections:
		reject(socket, dialect, messages.LimitReached.Errorf("%d connections are open; close one", maxConnections))
	default:
		b.serial++
		b.node.Spawn("conn-"+strconv.Itoa(b.serial), "connection", func(n Node) Actor {
			c := newConn(n, b, socket, peer, dialect)
			b.conns[c] = struct{}{}
			return c
		})
	}
}

// reject sends the reason and closes the socket. The write cannot block, because the socket is still empty.
func reject(socket *net.UnixConn, dialect wire.Dialect, reason *messages.Error) {
	defer socket.Close()
	dialect.Refuse(reason).Start(refusal{socket: socket})
}

// refusal is the wire.Exchange of a rejected connection. It only writes the reply, and submits no call.
type refusal struct {
	wire.Exchange
	socket *net.UnixConn
}

func (r refusal) Finish(reply wire.Reply) { _, _ = r.socket.Write(reply.Line) } // the client may have left

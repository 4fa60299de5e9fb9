package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/deskbrid/deskbrid/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// serve stands in for a daemon, to misbehave on cue. It handles one request at
// a time on each connection, and hangs up when handle returns false.
func serve(t *testing.T, handle func(conn net.Conn, env messages.Envelope) bool) *Client {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				for lines := bufio.NewScanner(conn); lines.Scan(); {
					if env, _ := messages.Decode(lines.Bytes()); !handle(conn, env) {
						return
					}
				}
			}()
		}
	}()
	c := New(socket)
	t.Cleanup(func() { c.Close(); listener.Close() })
	return c
}

func reply(conn net.Conn, env messages.Envelope, result any) bool {
	_, err := conn.Write(messages.AppendReply(nil, env.ID, result, nil))
	return err == nil
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func connect(t *testing.T, c *Client) *Conn {
	conn, err := c.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func read(id string) *messages.TerminalRead {
	return &messages.TerminalRead{Terminal: messages.Terminal{ID: id}}
}

func echoID(conn net.Conn, env messages.Envelope) bool {
	return reply(conn, env, messages.Output{Data: env.Request.(*messages.TerminalRead).ID})
}

func TestLongRepliesUnknownFieldsAndEventsAreTolerated(t *testing.T) {
	long := strings.Repeat("x", 3<<20)
	c := serve(t, func(conn net.Conn, env messages.Envelope) bool {
		fmt.Fprintf(conn, `{"event":"new.kind","extra":[]}`+"\n"+
			`{"ok":true,"novel":{},"data":%q,"request_id":%s}`+"\r\n",
			long, env.ID)
		return true
	})
	conn := connect(t, c)
	if out, err := Do(deadline(t), conn, read("a")); err != nil || out.Data != long {
		t.Fatal(err)
	}
	if event, err := Decode[messages.Event](conn.NextEvent(deadline(t))); err != nil || event.Event != "new.kind" {
		t.Fatal(event, err)
	}
}

func TestAFailureHasItsCodeAndWhatWasAchieved(t *testing.T) {
	c := serve(t, func(conn net.Conn, _ messages.Envelope) bool {
		fmt.Fprintln(conn, `{"ok":false,"error":{"code":"timeout","message":"slow"},"written":7}`)
		return true
	})
	_, err := Do(deadline(t), c, &messages.Ping{})
	failure, ok := errors.AsType[*messages.Error](err)
	if !ok || !errors.Is(err, messages.Timeout) || *failure.Written != 7 {
		t.Fatalf("got %#v", err)
	}
}

func TestRepliesFindTheirCallersInAnyOrder(t *testing.T) {
	const callers = 50
	var held []messages.Envelope
	conn := connect(t, serve(t, func(conn net.Conn, env messages.Envelope) bool {
		held = append(held, env)
		if len(held) == callers {
			for i := range held {
				echoID(conn, held[callers-1-i])
			}
		}
		return true
	}))
	var group sync.WaitGroup
	for i := range callers {
		group.Go(func() {
			if out, err := Do(deadline(t), conn, read(fmt.Sprint(i))); err != nil || out.Data != fmt.Sprint(i) {
				t.Errorf("caller %d got %v, %v", i, out, err)
			}
		})
	}
	group.Wait()
}

func TestABatchLargerThanTheSocketsBuffersDoesNotDeadlock(t *testing.T) {
	batch := make([]messages.Envelope, 2000)
	for i := range batch {
		batch[i].Request = read(fmt.Sprintf("%1000d", i))
	}
	ctx := deadline(t)
	sent, err := connect(t, serve(t, echoID)).Send(ctx, batch...)
	if err != nil || len(sent) != len(batch) {
		t.Fatal(err)
	}
	for i, p := range sent {
		out, err := Decode[messages.Output](p.Wait(ctx))
		if err != nil || strings.TrimSpace(out.Data) != fmt.Sprint(i) {
			t.Fatal(i, err)
		}
	}
}

func TestCancellingACallHangsUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	hungUp := make(chan error, 1)
	c := serve(t, func(conn net.Conn, _ messages.Envelope) bool {
		cancel()
		_, _ = io.Copy(io.Discard, conn)
		_, err := conn.Write([]byte("\n")) // would succeed after a half-close
		hungUp <- err
		return false
	})
	if _, err := Do(ctx, c, read("a")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if <-hungUp == nil {
		t.Error("the daemon could still have replied")
	}
}

func TestAReplyThatBeatsTheCancellationIsKept(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	conn := connect(t, serve(t, func(conn net.Conn, env messages.Envelope) bool {
		defer cancel()
		return echoID(conn, env)
	}))
	sent, err := conn.Send(t.Context(), messages.Envelope{Request: read("kept")})
	if err != nil {
		t.Fatal(err)
	}
	<-ctx.Done()
	conn.hangUp()
	if out, err := Decode[messages.Output](sent[0].Wait(ctx)); err != nil || out.Data != "kept" {
		t.Fatal(out, err)
	}
}

func TestAnIdleConnectionThatClosedIsReplaced(t *testing.T) {
	closed := make(chan struct{}, 1)
	c := serve(t, func(conn net.Conn, env messages.Envelope) bool {
		echoID(conn, env)
		conn.Close()
		closed <- struct{}{}
		return false
	})
	for range 3 {
		if _, err := Do(deadline(t), c, read("a")); err != nil {
			t.Fatal(err)
		}
		<-closed
	}
}

func TestOnlyRetryRepeatsARequestThatMayHaveRun(t *testing.T) {
	var seen atomic.Int32
	c := serve(t, func(conn net.Conn, env messages.Envelope) bool {
		n := seen.Add(1)
		return (n == 1 || n == 5) && echoID(conn, env)
	})
	if _, err := Do(deadline(t), c, read("a")); err != nil {
		t.Fatal(err)
	}
	if _, err := Do(deadline(t), c, read("a")); !errors.Is(err, ErrLost) || seen.Load() != 2 {
		t.Fatalf("got %v after %d requests", err, seen.Load())
	}
	if _, err := Retry(deadline(t), c, read("a")); err != nil || seen.Load() != 5 {
		t.Fatalf("got %v after %d requests", err, seen.Load())
	}
}

func TestEventsThatNobodyTakesAreCounted(t *testing.T) {
	c := serve(t, func(conn net.Conn, env messages.Envelope) bool {
		fmt.Fprint(conn, strings.Repeat(`{"event":"process.started"}`+"\n", maxEvents+10))
		return !reply(conn, env, messages.Subscription{})
	})
	conn, err := c.Subscribe(deadline(t), "*")
	if err != nil {
		t.Fatal(err)
	}
	var events []*messages.Event
	for event, end := range conn.Events(deadline(t)) {
		events, err = append(events, event), end
	}
	if len(events) != maxEvents+2 || events[maxEvents].Count != 10 || !errors.Is(err, ErrLost) {
		t.Fatalf("%d events, then %v", len(events), err)
	}
}

func TestARequestThatWouldBeMangledIsNotSent(t *testing.T) {
	c := serve(t, echoID)
	for id, want := range map[string]error{
		"\xff": messages.InvalidParams, "\\\xff": messages.InvalidParams, `\ufffd`: nil, "\ufffd": nil,
		strings.Repeat("x", messages.MaxLine): messages.TooLarge,
	} {
		if _, err := Do(deadline(t), c, read(id)); !errors.Is(err, want) {
			t.Errorf("%.20q: got %v, want %v", id, err, want)
		}
	}
}

func TestNoDaemon(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	_, err := Dial(t.Context(), socket)
	if !errors.Is(err, ErrNoDaemon) || Interrupted(err) || !strings.Contains(err.Error(), socket) {
		t.Fatal(err)
	}
}

func TestWhoIsTrusted(t *testing.T) {
	for _, c := range []struct {
		server, self int
		named, want  bool
	}{
		{1000, 1000, false, true}, {0, 1000, false, true},
		{1001, 1000, true, false}, {1000, 0, false, false}, {1000, 0, true, true},
	} {
		if trusted(c.server, c.self, c.named) != c.want {
			t.Errorf("wrong for %+v", c)
		}
	}
}

func TestCloseHangsUpThoughAChildHasACopyOfTheSocket(t *testing.T) {
	accepted := make(chan net.Conn, 1)
	conn := connect(t, serve(t, func(conn net.Conn, env messages.Envelope) bool {
		accepted <- conn
		return echoID(conn, env)
	}))
	if _, err := Do(deadline(t), conn, read("a")); err != nil {
		t.Fatal(err)
	}
	copied, err := conn.socket.File()
	if err != nil {
		t.Fatal(err)
	}
	defer copied.Close()
	conn.Close()
	if _, err := (<-accepted).Write([]byte("\n")); err == nil {
		t.Error("the daemon can still write")
	}
}

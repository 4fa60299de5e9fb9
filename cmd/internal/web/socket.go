package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// maxCalls bounds the requests that one page has in flight, since most take a connection to the daemon each.
	maxCalls = 256
	// changeEvery is the least time between two notices that something has changed.
	changeEvery = 100 * time.Millisecond
	// pingEvery bounds how long a page that has silently dropped off the network keeps a terminal's keyboard.
	pingEvery = 20 * time.Second
)

// fromPage is a request, or without one the cancellation of an earlier request with the same ID.
type fromPage struct {
	ID      int64           `json:"id"`
	Request json.RawMessage `json:"request"`
	// LastRows cuts a terminal.screen down to a preview.
	LastRows int `json:"last_rows"`
}

// toPage has one of: the settings, a reply with its ID, a notice that the lists may have changed, or why the daemon
// cannot be reached.
type toPage struct {
	Settings *settings       `json:"settings,omitempty"`
	ID       int64           `json:"id,omitempty"`
	Reply    json.RawMessage `json:"reply,omitempty"`
	Changed  bool            `json:"changed,omitempty"`
	Down     string          `json:"down,omitempty"`
}

// session is one page's WebSocket. It ends with its connection to the daemon, and the page then opens another.
type session struct {
	*server
	socket *websocket.Conn
	// conn has the events, and is the one that takes terminals over.
	conn *client.Conn

	mu    sync.Mutex
	calls map[int64]context.CancelFunc
}

func (s *server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if !s.guard.admitsSocket(r) {
		http.Error(w, "The cookie alone is not enough; open the address with its token.", http.StatusUnauthorized)
		return
	}
	// The guard has checked the origin, and more strictly than the library would.
	socket, err := websocket.Accept(w, r,
		&websocket.AcceptOptions{Subprotocols: []string{s.guard.key}, InsecureSkipVerify: true})
	if err != nil {
		return // Accept has replied.
	}
	defer socket.Close(websocket.StatusNormalClosure, "")
	socket.SetReadLimit(messages.MaxLine)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	session := &session{server: s, socket: socket, calls: map[int64]context.CancelFunc{}}
	if session.conn, err = s.daemon.Subscribe(ctx, "*"); err != nil {
		session.send(ctx, toPage{Down: err.Error()})
		return
	}
	defer session.conn.Close()
	session.send(ctx, toPage{Settings: &s.settings})
	changes := make(chan struct{}, 1)
	go func() { defer cancel(); session.awaitEvents(ctx, changes) }()
	go func() { defer cancel(); session.notify(ctx, changes) }()
	session.read(ctx)
}

func (s *session) send(ctx context.Context, message toPage) {
	_ = wsjson.Write(ctx, s.socket, message) // A failure closes the socket, which ends read.
}

func (s *session) awaitEvents(ctx context.Context, changes chan<- struct{}) {
	for {
		if _, err := s.conn.NextEvent(ctx); err != nil {
			return
		}
		select {
		case changes <- struct{}{}:
		default:
		}
	}
}

// notify tells the page of changes, and returns once the page no longer answers a ping.
func (s *session) notify(ctx context.Context, changes <-chan struct{}) {
	for pings := time.Tick(pingEvery); ctx.Err() == nil; {
		select {
		case <-changes:
			s.send(ctx, toPage{Changed: true})
			time.Sleep(changeEvery)
		case <-pings:
			within, cancel := context.WithTimeout(ctx, pingEvery)
			err := s.socket.Ping(within)
			cancel()
			if err != nil {
				return
			}
		case <-ctx.Done():
		}
	}
}

func (s *session) read(ctx context.Context) {
	for {
		var message fromPage
		if wsjson.Read(ctx, s.socket, &message) != nil {
			return
		}
		s.cancel(message.ID)
		if message.Request == nil {
			continue
		}
		callCtx, err := s.begin(ctx, message.ID)
		if err != nil {
			s.send(ctx, toPage{ID: message.ID, Reply: failureLine(err)})
			continue
		}
		go func() {
			reply, err := s.call(ctx, callCtx, message)
			s.cancel(message.ID)
			if err != nil {
				reply = failureLine(err)
			}
			s.send(ctx, toPage{ID: message.ID, Reply: reply})
		}()
	}
}

func (s *session) begin(ctx context.Context, id int64) (context.Context, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.calls) >= maxCalls {
		return nil, messages.LimitReached.Errorf("this page has %d requests in flight already", maxCalls)
	}
	ctx, s.calls[id] = context.WithCancel(ctx)
	return ctx, nil
}

func (s *session) cancel(id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.calls[id]; cancel != nil {
		cancel()
		delete(s.calls, id)
	}
}

// call makes one request for the page. Cancelling a call closes its connection, so the calls on the session's own
// connection use sessionCtx, and cannot be cancelled singly.
func (s *session) call(sessionCtx, ctx context.Context, message fromPage) ([]byte, error) {
	env, err := messages.Decode(message.Request)
	if err != nil {
		return nil, err
	}
	env = messages.Envelope{Request: env.Request} // The page does not choose whom it speaks for.
	kind, err := s.permit(env.Request)
	if err != nil {
		return nil, err
	}
	if kind == typing {
		return s.conn.Call(sessionCtx, env)
	}
	request, isScreen := env.Request.(*messages.TerminalScreen)
	if !isScreen {
		return s.daemon.Call(ctx, env)
	}
	request.Styles = true
	screen, err := client.Do(ctx, s.daemon, request)
	if err != nil {
		return nil, err
	}
	return messages.AppendReply(nil, nil, frameOf(screen, message.LastRows), nil), nil
}

func failureLine(err error) []byte {
	failure, fromDaemon := errors.AsType[*messages.Error](err)
	if !fromDaemon {
		failure = messages.Unavailable.Errorf("%s", strings.TrimSpace(err.Error()))
	}
	return messages.AppendReply(nil, nil, nil, failure)
}

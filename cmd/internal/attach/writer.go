package attach

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// holdCheckEvery is how long a write is left unanswered before attach asks whether it waits for confirmation.
const holdCheckEvery = 200 * time.Millisecond

// call sends a write or a resize. After a takeover, only the connection that has the keyboard may do that.
func (s *session) call(ctx context.Context, request messages.Request) error {
	var caller client.Caller = s.client
	if conn := s.taken.Load(); conn != nil {
		caller = conn
	}
	_, err := caller.Call(ctx, messages.Envelope{Request: request})
	return err
}

// takeOver takes the terminal's keyboard, on a new connection.
func (s *session) takeOver(ctx context.Context) error {
	conn, err := s.client.Connect(ctx)
	if err != nil {
		return err
	}
	s.handBack()
	s.taken.Store(conn)
	return s.call(ctx, &messages.TerminalTake{Terminal: s.terminal})
}

// keepTaken takes the keyboard again after each restart of the worker. It reports if somebody else was quicker; the
// other failures end watch too.
func (s *session) keepTaken(ctx context.Context, updates chan<- update) {
	for conn := s.taken.Load(); conn != nil; conn = s.taken.Load() {
		_, _ = conn.NextEvent(ctx) // It has subscribed to nothing, so this returns when it closes.
		_, err := client.Retry(ctx, s.client, &messages.Ping{})
		if err == nil {
			err = s.takeOver(ctx)
		}
		if errors.Is(err, messages.Busy) {
			select {
			case updates <- update{err: err}:
			case <-ctx.Done():
			}
		}
		if err != nil && !client.Interrupted(err) {
			return
		}
	}
}

func (s *session) handBack() {
	if conn := s.taken.Swap(nil); conn != nil {
		conn.Close()
	}
}

// send writes keys, and meanwhile reports on held whether they wait for a confirmation. A write is never retried:
// keys that arrive twice do more harm than keys that are reported lost.
func (s *session) send(ctx context.Context, keys []byte, held chan bool) error {
	written := make(chan error, 1)
	go func() {
		written <- s.call(ctx, &messages.TerminalWrite{
			Terminal: s.terminal,
			Write:    messages.Write{Data: base64.StdEncoding.EncodeToString(keys), Format: messages.Base64},
		})
	}()
	for check := time.After(holdCheckEvery); ; {
		select {
		case err := <-written:
			if check == nil {
				sendLatest(held, false)
			}
			return err
		case <-check:
			check = time.After(holdCheckEvery)
			if s.isHeld(ctx) {
				check = nil
				sendLatest(held, true)
			}
		}
	}
}

// isHeld reports whether the terminal's input waits for a confirmation, which may be of somebody else's line.
func (s *session) isHeld(ctx context.Context) bool {
	list, err := client.Do(ctx, s.client, &messages.ConfirmationList{})
	return err == nil && slices.ContainsFunc(list.Pending, func(row messages.ConfirmationRow) bool {
		return row.ID == s.terminal.ID
	})
}

package client

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// maxEvents bounds the events that are queued when calls read them and nobody calls NextEvent.
const maxEvents = 4096

type eventQueue struct {
	lines   [][]byte
	dropped int // how many events were dropped after the last of lines
	arrived chan struct{}
}

func (q *eventQueue) push(line []byte) {
	if len(q.lines) == maxEvents || q.dropped > 0 {
		q.dropped++
		return
	}
	q.lines = append(q.lines, line)
	select {
	case q.arrived <- struct{}{}:
	default:
	}
}

func (q *eventQueue) pop() (line []byte) {
	if len(q.lines) > 0 {
		line, q.lines = q.lines[0], q.lines[1:]
	} else if q.dropped > 0 {
		event := messages.Event{Event: messages.EventDropped, Time: messages.Timestamp(time.Now()), Count: q.dropped}
		line = messages.AppendLine(nil, event)
		line, q.dropped = line[:len(line)-1], 0
	}
	return line
}

// Subscribe opens a connection that receives the events that the filters match: exact names, prefix.* or *.
func (c *Client) Subscribe(ctx context.Context, filters ...string) (*Conn, error) {
	conn, err := c.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := Do(ctx, conn, &messages.EventSubscribe{Topics: messages.Topics{Events: filters}}); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// NextEvent waits for an event and returns its line, without the newline.
// One goroutine at a time may take events.
func (c *Conn) NextEvent(ctx context.Context) ([]byte, error) {
	defer c.hangUpOn(ctx)()
	for {
		c.mu.Lock()
		line, failure := c.events.pop(), c.failure
		c.mu.Unlock()
		if line != nil {
			return line, nil
		}
		if failure != nil {
			return nil, cmp.Or(ctx.Err(), failure)
		}
		c.readUntil(c.events.arrived)
	}
}

// Events yields events, those of unknown names included, and at last the error that ended them.
func (c *Conn) Events(ctx context.Context) iter.Seq2[*messages.Event, error] {
	return func(yield func(*messages.Event, error) bool) {
		for {
			event, err := Decode[messages.Event](c.NextEvent(ctx))
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

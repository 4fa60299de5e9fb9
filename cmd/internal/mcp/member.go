package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// joinWait is how long the server's start waits for the membership, which a slow ssh can delay.
	joinWait = 2 * time.Second
	// leaveWait is how long the server's exit waits for the workspace to stop. The stop carries on without it.
	leaveWait = 10 * time.Second
)

// membership is the connection by which the daemon knows that this server works in its workspace. The daemon sees
// that connection close even if the server is killed.
type membership struct {
	client     *client.Client
	stopOnExit bool
	// remote says that the connection can drop while the server lives. It then asks for the stop only as it leaves.
	remote bool

	// number tells this member from the others. It is 0 until it has joined.
	number atomic.Int64

	mu   sync.Mutex
	conn *client.Conn // nil while it is no member
	left bool
}

// join becomes a member, unless this server is one. A failure is left for the next call to meet and report.
func (m *membership) join(ctx context.Context) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn != nil || m.left {
		return
	}
	conn, err := m.client.Connect(ctx)
	if err != nil {
		return
	}
	request := &messages.WorkspaceJoin{StopOnExit: m.stopOnExit && !m.remote, Number: int(m.number.Load())}
	joined, err := client.Do(ctx, conn, request)
	if err != nil {
		conn.Close()
		return
	}
	m.number.Store(int64(joined.Number))
	m.conn = conn
	go m.rejoin(conn)
}

// rejoin waits until the connection is lost, and joins again if a restart of the worker was the cause.
func (m *membership) rejoin(conn *client.Conn) {
	ctx := context.Background()
	_, _ = conn.NextEvent(ctx) // No event comes, so this returns when the connection ends.
	m.mu.Lock()
	m.conn = nil
	m.mu.Unlock()
	if _, err := client.Retry(ctx, m.client, &messages.Ping{}); err == nil {
		m.join(ctx)
	}
}

// leave ends the membership, and waits for the stop that this may cause.
func (m *membership) leave() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), leaveWait)
	defer cancel()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.left = true
	if m.conn != nil {
		err = m.leaveOn(ctx, m.conn)
	}
	// A worker that is killed forgets its members, so the next one has to be told.
	for lost := m.conn == nil || client.Interrupted(err); lost && m.stopOnExit; lost = client.Interrupted(err) {
		var conn *client.Conn
		if _, err = client.Retry(ctx, m.client, &messages.Ping{}); err == nil {
			conn, err = m.client.Connect(ctx)
		}
		if err != nil {
			break
		}
		err = m.leaveOn(ctx, conn)
	}
	switch {
	case errors.Is(err, client.ErrNoDaemon): // It has stopped everything.
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer in %v; deskbrid confirmation.list shows whether the stop is held", leaveWait)
	}
	return err
}

func (m *membership) leaveOn(ctx context.Context, conn *client.Conn) error {
	defer conn.Close()
	_, err := client.Do(ctx, conn, &messages.WorkspaceJoin{StopOnExit: m.stopOnExit})
	if err == nil {
		_, err = client.Do(ctx, conn, &messages.WorkspaceLeave{})
	}
	return err
}

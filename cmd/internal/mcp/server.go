package mcp

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deskbrid/deskbrid/cmd/internal/version"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// maxCalls bounds the calls in flight. Each has a connection, and the daemon must have some left for other clients.
	maxCalls      = 1024
	progressEvery = 3 * time.Second
)

// server is what both sets of tools do around each call.
type server struct {
	*sdk.Server
	daemon   *daemon
	inFlight atomic.Int32
}

func newServer(d *daemon, instructions string) *server {
	onlyTools := &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}
	return &server{daemon: d, Server: sdk.NewServer(
		&sdk.Implementation{Name: "deskbrid", Version: version.String()},
		&sdk.ServerOptions{Instructions: instructions, Capabilities: onlyTools},
	)}
}

// begin counts a call, and reports its progress until end is called, which is due even after an error.
func (s *server) begin(ctx context.Context, request *sdk.CallToolRequest) (end func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	end = func() {
		cancel()
		s.inFlight.Add(-1)
	}
	if s.inFlight.Add(1) > maxCalls {
		return end, messages.LimitReached.Errorf("%d calls are in flight; wait for one", maxCalls)
	}
	if token := request.Params.GetProgressToken(); token != nil {
		go reportProgress(ctx, request.Session, token)
	}
	return end, s.daemon.news.begin(ctx)
}

// reportProgress counts seconds, since nobody knows how much of a command is done.
func reportProgress(ctx context.Context, session *sdk.ServerSession, token any) {
	for began, ticks := time.Now(), time.Tick(progressEvery); ; {
		select {
		case <-ticks:
			waited := time.Since(began).Round(time.Second)
			// If the client has gone, so does the call.
			_ = session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
				ProgressToken: token, Progress: time.Since(began).Seconds(), Message: fmt.Sprint("waited for ", waited),
			})
		case <-ctx.Done():
			return
		}
	}
}

// clientName returns the MCP client's name, made fit for a request's client.
func clientName(request *sdk.CallToolRequest) string {
	const maxName = 96
	if info := request.ClientInfo(); info != nil {
		return messages.Clip(messages.Printable(info.Name), maxName)
	}
	return ""
}

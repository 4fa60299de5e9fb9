// Package mcp offers the daemon's actions to a model, as the tools of an MCP server on stdio.
package mcp

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/version"
	"github.com/deskbrid/deskbrid/messages"
)

const instructions = `Runs processes and terminals that outlive this session. Choose by the job:
- One command that asks nothing: process_run. For pipes or globs, set shell.
- A shell that keeps its state, or a program that may ask questions: terminal_create, then terminal_run.
- An editor, pager or menu: terminal_run with keys, and terminal_screen to look.
- A server or watcher: service_start with ready, then service_read.
- Output that was left out, or an earlier run: history_read with grep. Do not run it again.
Never sleep or poll: process_wait, terminal_wait and terminal_run return when something happens.
Times are milliseconds. A timeout stops only the waiting, never the program; kill_after stops the program.
End what you started with terminal_kill, process_stop or service_stop.`

// Command returns `deskbrid mcp`.
func Command() *cobra.Command {
	var remote, stopOnExit bool
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the actions as MCP tools on stdin and stdout",
		Long: "Serve the actions as MCP tools on stdin and stdout. An MCP client runs this command.\n" +
			"If no daemon answers a call, a detached one is started, which outlives the client.",
		Example: "  claude mcp add deskbrid -- deskbrid mcp --workspace .",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, err := newDaemon(cmd, remote)
			if err != nil {
				return err
			}
			defer d.client.Close()
			if d.workspace() != "" {
				return d.serveAsMember(cmd.Context(), stopOnExit)
			} else if stopOnExit {
				return cli.Usagef("--stop-on-exit needs --workspace, since everybody shares the unnamed one")
			}
			return d.serve(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&remote, "remote", false,
		"the socket is forwarded from another machine: never start a daemon, and let commands begin in its directory")
	cmd.Flags().BoolVar(&stopOnExit, "stop-on-exit", false, "stop the workspace when its last server leaves")
	return cmd
}

func (d *daemon) serve(ctx context.Context) error {
	return newServer(d).Run(ctx, &sdk.StdioTransport{})
}

// serveAsMember starts the daemon at once if there is none, because this server must count from its start.
func (d *daemon) serveAsMember(ctx context.Context, stopOnExit bool) error {
	d.membership = &membership{client: d.client, stopOnExit: stopOnExit, remote: d.cwd == ""}
	joined := make(chan struct{})
	go func() {
		defer close(joined)
		_, _ = d.ensureRunning(ctx) // The first call meets the same failure, and reports it.
	}()
	select {
	case <-joined:
	case <-time.After(joinWait):
	}
	err := d.serve(ctx)
	if failure := d.membership.leave(); failure != nil && stopOnExit {
		return fmt.Errorf("the workspace may not have stopped: %w", failure)
	}
	return err
}

// maxCalls bounds the calls in flight. Each has a connection, and the daemon must have some left for other clients.
const maxCalls = 1024

func newServer(d *daemon) *sdk.Server {
	text := instructions
	if name := d.workspace(); name != "" {
		text += fmt.Sprintf("\nYou work in the workspace %q. Lists show other agents' too; leave those alone. "+
			"workspace_stop with that name ends all that you started.", name)
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "deskbrid", Version: version.String()}, &sdk.ServerOptions{
		Instructions: text,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	var inFlight atomic.Int32
	for _, action := range messages.Actions() {
		if !action.Is(messages.Agent) {
			continue
		}
		t := newTool(action)
		handle := func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			c := &call{daemon: d, tool: t, client: clientName(request)}
			defer inFlight.Add(-1)
			if inFlight.Add(1) > maxCalls {
				return c.failure(messages.LimitReached.Errorf("%d calls are in flight; wait for one", maxCalls)), nil
			}
			reply, err := c.run(ctx, request.Params.Arguments)
			if err != nil {
				return c.failure(err), nil
			}
			return c.success(reply), nil
		}
		server.AddTool(t.describe(), handle)
	}
	return server
}

// clientName returns the MCP client's name, made fit for a request's client.
func clientName(request *sdk.CallToolRequest) string {
	const maxName = 96
	if info := request.ClientInfo(); info != nil {
		return messages.Clip(messages.Printable(info.Name), maxName)
	}
	return ""
}

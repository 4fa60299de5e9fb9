// Package mcp offers the daemon to a model, as the tools of an MCP server on stdio. The full set has a tool for each
// action that an agent may use. The core set, in the files named core*.go, has six that are made of those.
package mcp

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/messages"
)

var toolSets = map[string]func(*daemon) *sdk.Server{"core": newCoreServer, "full": newFullServer}

// Command returns `deskbrid mcp`.
func Command() *cobra.Command {
	var remote, stopOnExit bool
	var tools string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve MCP tools on stdin and stdout",
		Long: "Serve MCP tools on stdin and stdout. An MCP client runs this command.\n" +
			"If no daemon answers a call, a detached one is started, which outlives the client.",
		Example: "  claude mcp add deskbrid -- deskbrid mcp --tools core",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			newServer := toolSets[strings.ToLower(tools)]
			if newServer == nil {
				return cli.Usagef("--tools takes core or full, not %.64q", tools)
			}
			named := cmd.Flag("workspace").Changed || os.Getenv(messages.WorkspaceVar) != ""
			if strings.EqualFold(tools, "core") && !named {
				_ = cmd.Flags().Set("workspace", ".") // The flag takes any text.
			}
			d, err := newDaemon(cmd, remote)
			if err != nil {
				return err
			}
			defer d.client.Close()
			serve := func() error { return newServer(d).Run(cmd.Context(), &sdk.StdioTransport{}) }
			if d.workspace() != "" {
				return d.asMember(cmd.Context(), stopOnExit, serve)
			} else if stopOnExit {
				return cli.Usagef("--stop-on-exit needs --workspace, since everybody shares the unnamed one")
			}
			return serve()
		},
	}
	cmd.Flags().StringVar(&tools, "tools", "full",
		"the `set` to offer: core, six tools in this folder's workspace, or full, one for each action")
	// Registering cannot fail: the flag exists and has no completion yet.
	_ = cmd.RegisterFlagCompletionFunc("tools",
		cobra.FixedCompletions([]string{"core", "full"}, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().BoolVar(&remote, "remote", false,
		"the socket is forwarded from another machine: never start a daemon, and let commands begin in its directory")
	cmd.Flags().BoolVar(&stopOnExit, "stop-on-exit", false, "stop the workspace when its last server leaves")
	return cmd
}

// asMember starts the daemon at once if there is none, because this server must count from its start.
func (d *daemon) asMember(ctx context.Context, stopOnExit bool, serve func() error) error {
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
	err := serve()
	if failure := d.membership.leave(); failure != nil && stopOnExit {
		return fmt.Errorf("the workspace may not have stopped: %w", failure)
	}
	return err
}

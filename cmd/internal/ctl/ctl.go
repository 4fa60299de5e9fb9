// Package ctl is the deskbrid-ctl command: the debug actions, laid out for a person.
package ctl

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/ctl/outline"
	"github.com/deskbrid/deskbrid/cmd/internal/web"
	"github.com/deskbrid/deskbrid/messages"
)

// Root returns the command with its subcommands.
func Root() *cobra.Command {
	root := cli.NewRoot("deskbrid-ctl", "See what a deskbrid daemon is doing")
	commands := []*cobra.Command{treeCommand(), inspectCommand(), traceCommand(), crashCommand(), profileCommand()}
	for _, cmd := range commands {
		cmd.Flags().Bool("json", false, "print the daemon's lines of JSON")
		root.AddCommand(cmd)
	}
	root.AddCommand(topCommand(), web.Command())
	root.AddCommand(topTools()...)
	return root
}

func wantsJSON(cmd *cobra.Command) bool { return cmd.Flag("json").Value.String() == "true" }

// callAndShow sends a request and has show present the reply, unless --json asks for the reply itself.
func callAndShow[R any](cmd *cobra.Command, request messages.RequestFor[R], show func(*R) error) error {
	daemon := cli.Client(cmd)
	defer daemon.Close()
	switch r := any(request).(type) {
	case *messages.DebugInspect:
		r.Path = resolve(cmd.Context(), daemon, r.Path)
	case *messages.DebugCrash:
		r.Path = resolve(cmd.Context(), daemon, r.Path)
	}
	line, err := daemon.Call(cmd.Context(), messages.Envelope{Request: request})
	if wantsJSON(cmd) && line != nil {
		return printRawReply(cmd, line, err)
	}
	reply, err := client.Decode[R](line, err)
	if err != nil {
		return err
	}
	return show(reply)
}

// printRawReply prints a reply as it came. A failure has then been reported, and only sets the exit status.
func printRawReply(cmd *cobra.Command, line []byte, failure error) error {
	if err := printLines(cmd, string(line)); err != nil || failure == nil {
		return err
	}
	return cli.Exit(1)
}

func printLines(cmd *cobra.Command, lines ...string) error {
	_, err := fmt.Fprintln(cmd.OutOrStdout(), strings.Join(lines, "\n"))
	return err
}

const pathHelp = "PATH is an actor's path, such as worker/terminals, " +
	"or just a pid, a terminal's id, or a terminal's or service's name, such as work or shop/work."

// resolve returns the path of the terminal or service that a name stands for in its workspace, since the debug actions
// match names across all of them. It returns any other text as it is.
func resolve(ctx context.Context, daemon *client.Client, text string) string {
	workspace, name, full := messages.SplitName(text)
	if !full {
		workspace, name = daemon.Origin.Workspace, text
	}
	if name == "" || !full && workspace == "" {
		return text
	}
	tree, err := client.Do(ctx, daemon, &messages.DebugTree{})
	if err != nil {
		return text // The caller's own request reports it.
	}
	for _, row := range outline.Build(tree.Actors).Rows(nil) {
		if row.Name == name && outline.Workspace(row.Path) == workspace {
			return row.Path
		}
	}
	return text
}

// completePath offers the paths of the living actors.
func completePath(cmd *cobra.Command, args []string, _ string) (paths []cobra.Completion, _ cobra.ShellCompDirective) {
	daemon := cli.Client(cmd)
	defer daemon.Close()
	ctx, cancel := context.WithTimeout(cmd.Root().Context(), cli.CompletionWait)
	defer cancel()
	if tree, err := client.Do(ctx, daemon, &messages.DebugTree{}); err == nil && len(args) == 0 {
		for _, actor := range tree.Actors {
			paths = append(paths, messages.Printable(actor.Path))
		}
	}
	return paths, cobra.ShellCompDirectiveNoFileComp
}

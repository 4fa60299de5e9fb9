// Package ctl is the deskbrid-ctl command: the debug actions, laid out for a person.
package ctl

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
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
	root.AddCommand(topCommand())
	return root
}

func wantsJSON(cmd *cobra.Command) bool { return cmd.Flag("json").Value.String() == "true" }

// callAndShow sends a request and has show present the reply, unless --json asks for the reply itself.
func callAndShow[R any](cmd *cobra.Command, request messages.RequestFor[R], show func(*R) error) error {
	daemon := cli.Client(cmd)
	defer daemon.Close()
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
	"or just a pid, a terminal's id, or a terminal's or service's name."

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

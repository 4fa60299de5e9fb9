package ctl

import (
	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/ctl/outline"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

func treeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "tree",
		Short: "Draw the actor tree",
		Long: "Draw the actor tree, with each actor's state, the messages waiting in its mailbox, " +
			"those it has handled, and its restarts.",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return callAndShow(cmd, &messages.DebugTree{}, func(tree *messages.Actors) error {
				width, _ := view.Terminal(cmd.OutOrStdout())
				workspace, _ := cli.Workspace(cmd) // A bad name has already failed the call.
				return printLines(cmd, treeLines(outline.Narrow(tree.Actors, workspace), width)...)
			})
		},
	}
}

func treeLines(actors []messages.ActorRow, width int) []string {
	table := view.NewTable(
		view.Column{Title: "ACTOR"}, view.Column{Title: "STATE"}, view.Column{Title: "MBOX", Right: true},
		view.Column{Title: "HANDLED", Right: true}, view.Column{Title: "RESTARTS", Right: true},
		view.Column{Title: "CHILD", Elastic: true},
	)
	for _, row := range outline.Build(actors).Rows(nil) {
		child := row.Command
		if row.Name != "" && row.Name != row.Base() {
			child = row.Name + ": " + child
		}
		table.Add(row.Branch+row.Base(), row.State, row.Mailbox, row.Processed, row.Restarts, child)
	}
	return table.Lines(width)
}

func inspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "inspect PATH",
		Short:   "Show one actor's waiters, timers, buffer use and last failure",
		Long:    "Show one actor's waiters, timers, buffer use and last failure.\n\n" + pathHelp,
		Example: "  deskbrid-ctl inspect worker/terminals\n  deskbrid-ctl inspect 12345",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: completePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			request := &messages.DebugInspect{Actor: messages.Actor{Path: args[0]}}
			return callAndShow(cmd, request, func(actor *messages.ActorDetail) error {
				return printLines(cmd, append([]string{messages.Printable(actor.Path)}, outline.Detail(actor)...)...)
			})
		},
	}
}

func crashCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "crash PATH",
		Short:   "Make an actor panic",
		Long:    "Make an actor panic, to watch it recover. The daemon must run with --allow-faults.\n\n" + pathHelp,
		Example: "  deskbrid-ctl crash worker/processes",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: completePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			request := &messages.DebugCrash{Actor: messages.Actor{Path: args[0]}}
			return callAndShow(cmd, request, func(*messages.Done) error {
				return printLines(cmd, "crashed "+messages.Printable(args[0]))
			})
		},
	}
}

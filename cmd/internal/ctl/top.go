package ctl

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/ctl/top"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
)

const shortestInterval = 100 * time.Millisecond

func topCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch the actors and their children, and answer confirmations",
		Long: "Watch the actor tree with each child's CPU, memory and output, and answer confirmations. " +
			"It consumes no output.\n\n" + top.Keys,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	interval := cmd.Flags().DurationP("interval", "n", time.Second, "the time between refreshes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *interval < shortestInterval {
			return cli.Usagef("--interval must be at least %v", shortestInterval)
		}
		if _, ok := view.Terminal(cmd.OutOrStdout()); !ok {
			return cli.Usagef("top needs a terminal; for a pipe or a file use tree")
		}
		daemon := cli.Client(cmd)
		defer daemon.Close()
		return top.Run(cmd.Context(), daemon, *interval)
	}
	return cmd
}

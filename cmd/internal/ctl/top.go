package ctl

import (
	"os/exec"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deskbrid/deskbrid/cmd/internal/answer"
	"github.com/deskbrid/deskbrid/cmd/internal/attach"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/ctl/top"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
)

const shortestInterval = 100 * time.Millisecond

func topCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch each workspace's terminals and services, and answer questions and confirmations",
		Long: "Watch what runs in each workspace and what waits for a person, or else the actor tree, " +
			"and answer questions and confirmations. It consumes no output.\n\n" + top.Keys,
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
		return top.Run(cmd.Context(), daemon, *interval, func(args ...string) *exec.Cmd {
			cmd.Flags().Visit(func(flag *pflag.Flag) {
				if cmd.InheritedFlags().Lookup(flag.Name) != nil {
					args = append(args, "--"+flag.Name+"="+flag.Value.String())
				}
			})
			return exec.Command("/proc/self/exe", args...)
		})
	}
	return cmd
}

// topTools are the commands that top runs. Each takes a process of its own, because one that has ended may still be
// reading the keyboard, and would take a key from top.
func topTools() []*cobra.Command {
	tools := []*cobra.Command{attach.Command(), answer.Command()}
	for _, cmd := range tools {
		cmd.Hidden = true
	}
	return tools
}

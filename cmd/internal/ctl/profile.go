package ctl

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

func profileCommand() *cobra.Command {
	kinds := []string{"cpu", "heap", "goroutine"}
	cmd := &cobra.Command{
		Use:     "profile [" + strings.Join(kinds, "|") + "]",
		Short:   "Take a pprof profile of the worker",
		Long:    "Take a profile of the worker, by default of its CPU use, and save it for go tool pprof.",
		Example: "  deskbrid-ctl profile --duration 30s\n  deskbrid-ctl profile heap -o heap.pprof",
		Args:    cobra.MaximumNArgs(1), ValidArgs: kinds,
	}
	duration := cmd.Flags().DurationP("duration", "d", 5*time.Second, "how long a CPU profile samples")
	output := cmd.Flags().StringP("output", "o", "",
		"the `file` to write, or - for standard output (default deskbrid-KIND-TIME.pprof)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kind := cmp.Or(strings.ToLower(strings.Join(args, "")), kinds[0])
		_, onTerminal := view.Terminal(cmd.OutOrStdout())
		switch {
		case !slices.Contains(kinds, kind):
			return cli.Usagef("there is no %q profile; the kinds are %s", kind, strings.Join(kinds, ", "))
		case *duration < time.Millisecond:
			return cli.Usagef("--duration must be at least 1ms")
		case *output != "" && wantsJSON(cmd):
			return cli.Usagef("--json prints the profile as base64, so it cannot go with --output")
		case *output == "-" && onTerminal:
			return cli.Usagef("a profile is binary: redirect standard output, or name a file")
		}
		// A mistyped folder should not come to light only after minutes of sampling.
		if _, err := os.Stat(filepath.Dir(*output)); err != nil {
			return fmt.Errorf("cannot save the profile: %w", err)
		}
		request := &messages.DebugProfile{Kind: kind, Duration: messages.MillisOf(*duration)}
		return callAndShow(cmd, request, func(reply *messages.Profile) error {
			defaultName := "deskbrid-" + kind + time.Now().Format("-20060102-150405.pprof")
			return save(cmd, cmp.Or(*output, defaultName), reply.Profile)
		})
	}
	return cmd
}

func save(cmd *cobra.Command, file string, profile []byte) error {
	if file == "-" {
		_, err := cmd.OutOrStdout().Write(profile)
		return err
	}
	if err := os.WriteFile(file, profile, 0o644); err != nil {
		return fmt.Errorf("cannot save the profile: %w", err)
	}
	command := messages.CommandLine("go", []string{"tool", "pprof", file})
	return printLines(cmd, "saved; open it with: "+messages.Printable(command))
}

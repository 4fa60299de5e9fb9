// Package cli is the command line.
//
// Every deskbrid tool shares what is in root.go, host.go and workspace.go: NewRoot gives
// --socket, --host, --workspace and --version, Client reaches the daemon that they name, and
// Execute turns errors into messages and exit statuses. The rest is the deskbrid
// command's own: a subcommand for each row of the action table.
package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/remote"
	"github.com/deskbrid/deskbrid/cmd/internal/version"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
)

// The exit statuses other than 0.
const (
	statusFailed   = 1
	statusUsage    = 2
	statusNoDaemon = 3
)

// Exit is an error that only sets the exit status, for a command that has already reported its failure.
type Exit int

func (e Exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

type usageError struct{ error }

// Usagef returns an error for wrong usage that a command finds once it runs.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// NewRoot returns a tool's root command. Its persistent flag "socket" is empty unless it was given.
func NewRoot(name, summary string) *cobra.Command {
	root := &cobra.Command{
		Use: name, Short: summary, Version: version.String(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.PersistentFlags().String("socket", "",
		"the daemon's socket, a `path` (default $DESKBRID_SOCKET, else $XDG_RUNTIME_DIR/deskbrid.sock)")
	addHostFlag(root)
	addWorkspaceFlag(root)
	cobra.AddTemplateFunc("flagUsages", func(flags *pflag.FlagSet) string {
		width, _ := view.Terminal(root.OutOrStdout())
		return flags.FlagUsagesWrapped(width)
	})
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages |", " | flagUsages |"))
	return root
}

// Execute runs the command line, reports its error, and returns the exit status:
// 0, 1 for a failure, 2 for wrong usage, or 3 when no daemon answers.
func Execute(root *cobra.Command) int {
	// Cobra's own errors have no type, but they all come before a command runs.
	var ran bool
	onRun(root, func() { ran = true })
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[Exit](err); ok {
		return int(status)
	}
	root.PrintErrf("%s: %s\n", root.Name(), view.Text(strings.TrimSpace(err.Error())))
	switch _, usage := errors.AsType[usageError](err); {
	case usage || !ran:
		root.PrintErrf("See '%s --help'.\n", cmd.CommandPath())
		return statusUsage
	case errors.Is(err, client.ErrNoDaemon) && !Remote(cmd):
		root.PrintErrln("Start one with 'deskbrid daemon --detach'.")
		return statusNoDaemon
	case errors.Is(err, client.ErrNoDaemon), errors.Is(err, remote.ErrUnreachable),
		errors.Is(err, client.ErrLost), errors.Is(err, client.ErrUntrusted):
		return statusNoDaemon
	}
	return statusFailed
}

// onRun makes cmd and the commands below it call f as they start to run.
func onRun(cmd *cobra.Command, f func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			f()
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		onRun(sub, f)
	}
}

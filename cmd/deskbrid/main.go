// Command deskbrid is the daemon and its command line.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/cmd/internal/answer"
	"github.com/deskbrid/deskbrid/cmd/internal/attach"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/daemon"
	"github.com/deskbrid/deskbrid/cmd/internal/exec"
	"github.com/deskbrid/deskbrid/cmd/internal/mcp"
	"github.com/deskbrid/deskbrid/cmd/internal/remote"
	"github.com/deskbrid/deskbrid/cmd/internal/sdk"
	"github.com/deskbrid/deskbrid/cmd/internal/share"
	"github.com/deskbrid/deskbrid/cmd/internal/skill"
)

func main() {
	root := cli.NewRoot("deskbrid", "Run processes and terminals for AI agents")
	// Building every subcommand would take a third of a call's time, so the frequent calls get only their own.
	switch {
	case len(os.Args) > 1 && os.Args[1] == "exec":
		root.AddCommand(exec.Command())
	case len(os.Args) < 2 || !cli.AddNamedAction(root, os.Args[1]):
		addCommands(root)
	}
	os.Exit(cli.Execute(root))
}

func addCommands(root *cobra.Command) {
	root.AddCommand(cli.Local(daemon.Command()))
	root.AddCommand(cli.Local(daemon.Doctor()))
	root.AddCommand(exec.Command())
	root.AddCommand(attach.Command())
	root.AddCommand(answer.Command())
	root.AddCommand(cli.Events())
	root.AddCommand(cli.History())
	root.AddCommand(mcp.Command())
	root.AddCommand(skill.Command())
	root.AddCommand(cli.Local(remote.Proxy()))
	root.AddCommand(sdk.Command())
	root.AddCommand(share.Command())
	cli.AddActions(root)
}

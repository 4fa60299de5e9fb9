// Command deskbrid is the daemon and its command line.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/mcp"
	"github.com/deskbrid/deskbrid/cmd/internal/share"
)

func main() {
	root := cli.NewRoot("deskbrid", "Run processes and terminals for AI agents")
	root.AddCommand([]*cobra.Command{
		// One line a subcommand.
		mcp.Command(),
		share.Command(),
	}...)
	os.Exit(cli.Execute(root))
}

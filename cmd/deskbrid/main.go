// Command deskbrid is the daemon and its command line.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
)

func main() {
	root := cli.NewRoot("deskbrid", "Run processes and terminals for AI agents")
	root.AddCommand([]*cobra.Command{
		// One line a subcommand.
	}...)
	os.Exit(cli.Execute(root))
}

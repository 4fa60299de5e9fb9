// Command deskbrid-ctl shows what a deskbrid daemon is doing.
package main

import (
	"os"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/ctl"
	"github.com/deskbrid/deskbrid/cmd/internal/share"
)

func main() {
	root := ctl.Root()
	root.AddCommand(share.Command())
	os.Exit(cli.Execute(root))
}

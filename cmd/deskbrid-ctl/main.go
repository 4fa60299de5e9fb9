// Command deskbrid-ctl shows what a deskbrid daemon is doing.
package main

import (
	"os"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/ctl"
)

func main() { os.Exit(cli.Execute(ctl.Root())) }

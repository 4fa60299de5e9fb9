// Package daemon is `deskbrid daemon`: it wires the keeper, the tree of actors and the bridge together.
package daemon

import (
	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/messages"
)

// The names under which the keeper holds the listening sockets.
const (
	mainListener = "main"
	v2Listener   = "v2"
)

type options struct {
	socket, v2Socket, config     string
	verbose, detach, allowFaults bool
	worker, detached, onDemand   bool
}

// Command returns the daemon subcommand.
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Run the daemon",
		Long: "Run the daemon until SIGTERM, SIGINT or daemon.stop, which stop everything that it started.\n" +
			"SIGHUP and daemon.restart move it to the binary and the config now on disk, and its children carry on.",
		Example: "  deskbrid daemon --verbose\n  deskbrid daemon --detach",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.socket = cmd.Flag("socket").Value.String()
			if o.socket == "" {
				o.socket = messages.DefaultSocket()
			}
			switch {
			case o.worker:
				return o.runWorker()
			case o.detach && !o.detached:
				return o.startDetached(cmd.OutOrStdout())
			}
			return o.runKeeper()
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.config, "config", "",
		"the TOML `file` of settings (default $XDG_CONFIG_HOME/deskbrid/config.toml, if it exists)")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "log each request, without its payload")
	flags.BoolVar(&o.detach, "detach", false, "run in the background; return once the socket answers")
	flags.BoolVar(&o.allowFaults, "allow-faults", false, "allow debug.crash")
	flags.StringVar(&o.v2Socket, "v2-socket", "", "also speak the deskbrid-v2 dialect, on a socket at this `path`")
	// These flags must stay, because an old keeper passes them to a new binary.
	flags.BoolVar(&o.worker, "worker", false, "")
	flags.BoolVar(&o.detached, "detached", false, "")
	flags.BoolVar(&o.onDemand, "on-demand", false, "")
	for _, name := range []string{"worker", "detached", "on-demand"} {
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

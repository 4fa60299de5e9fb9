package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/config"
	"github.com/deskbrid/deskbrid/cmd/internal/ondemand"
	"github.com/deskbrid/deskbrid/cmd/internal/remote"
)

func addHostFlag(root *cobra.Command) {
	root.PersistentFlags().String("host", "",
		"use the daemon of another machine, a `name` for ssh or from the config (default $DESKBRID_HOST)")
	// Registering cannot fail: the flag exists and has no completion yet.
	_ = root.RegisterFlagCompletionFunc("host",
		func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			hosts, _ := config.Hosts() // a completion has nowhere to report a failure
			return slices.Sorted(maps.Keys(hosts)), cobra.ShellCompDirectiveNoFileComp
		})
}

// Local makes a command that is about this machine refuse --host and --workspace, and ignore their variables.
func Local(cmd *cobra.Command) *cobra.Command {
	for name, why := range map[string]string{
		"host": "is about this machine; run it on the other one", "workspace": "is for all workspaces",
	} {
		cmd.Flags().Func(name, "", func(string) error { return fmt.Errorf("%s %s", cmd.Name(), why) })
		cmd.Flag(name).Hidden = true
	}
	return cmd
}

// hostName returns the machine that the command is for, or "" for this one.
func hostName(cmd *cobra.Command) string {
	flag := cmd.Flag("host")
	if flag.Changed || flag.Hidden || cmp.Or(socket(cmd), os.Getenv("DESKBRID_SOCKET")) != "" {
		return flag.Value.String()
	}
	return os.Getenv("DESKBRID_HOST")
}

func socket(cmd *cobra.Command) string { return cmd.Flag("socket").Value.String() }

// Remote reports whether the command is for another machine, where local paths and pids mean nothing.
func Remote(cmd *cobra.Command) bool { return hostName(cmd) != "" }

// hostOf returns the other machine that the command is for, or nil.
func hostOf(cmd *cobra.Command) (*remote.Host, error) {
	name := hostName(cmd)
	if name == "" {
		return nil, nil
	}
	if socket(cmd) != "" {
		return nil, usageError{errors.New("--host and --socket each name a daemon; give only one")}
	}
	if err := remote.CheckName(name); err != nil {
		return nil, usageError{err}
	}
	return remote.New(name), nil
}

// Client returns a client for the daemon that --socket or --host names, in the command's workspace. It connects when
// it is first used.
func Client(cmd *cobra.Command) *client.Client {
	c, _, err := OnDemand(cmd)
	if err != nil {
		return client.Via(misnamed{err})
	}
	return c
}

// Starter returns once a daemon answers, and reports whether it had to start one.
type Starter func(context.Context) (started bool, err error)

// OnDemand is Client for a command that starts the daemon when none answers.
func OnDemand(cmd *cobra.Command) (*client.Client, Starter, error) {
	host, hostErr := hostOf(cmd)
	workspace, err := Workspace(cmd)
	if err := cmp.Or(hostErr, err); err != nil {
		return nil, nil, err
	}
	c := client.New(socket(cmd))
	start := func(ctx context.Context) (bool, error) { return ondemand.Start(ctx, socket(cmd)) }
	if host != nil {
		c, start = client.Via(host), func(ctx context.Context) (bool, error) {
			err := host.StartDaemon(ctx)
			return err == nil, err
		}
	}
	c.Origin.Workspace = workspace
	return c, start, nil
}

// misnamed is a dialer that reports wrong usage at the first call.
type misnamed struct{ err error }

func (m misnamed) Dial(context.Context) (*net.UnixConn, error) { return nil, m.err }
func (misnamed) Close() error                                  { return nil }

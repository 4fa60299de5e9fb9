package mcp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/messages"
)

// daemon is the daemon that calls are sent to.
type daemon struct {
	client *client.Client
	// cwd is where commands begin on this machine; the daemon's own folder may be another project's.
	cwd string
	// start is nil for a daemon behind a forwarded socket.
	start cli.Starter
	// membership is nil in the unnamed workspace.
	membership *membership
	news       *news
	// flags name this daemon on a command line, unless it is the default one.
	flags string
	// passesVariables gives this server's variables to every start, and not only on a daemon that has none to give.
	passesVariables bool

	starting sync.Mutex
}

func newDaemon(cmd *cobra.Command, forwarded bool) (*daemon, error) {
	c, start, err := cli.OnDemand(cmd)
	if err != nil {
		return nil, err
	}
	d := &daemon{client: c, start: start, news: newNews(c)}
	for _, name := range []string{"socket", "host"} {
		if value := cmd.Flag(name).Value.String(); value != "" {
			d.flags = " " + messages.CommandLine("--"+name, []string{value})
		}
	}
	switch {
	case cli.Remote(cmd):
	case forwarded:
		d.start = nil
	default:
		if d.cwd, err = os.Getwd(); err != nil {
			return nil, fmt.Errorf("cannot tell where commands should run: %w", err)
		}
	}
	return d, nil
}

// commandLine returns the command with which a person opens one of the other tools on this daemon.
func (d *daemon) commandLine(command string) string { return "`" + command + d.flags + "`" }

func (d *daemon) whereToAnswer() string {
	return d.commandLine("deskbrid answer") + " or " + d.commandLine("deskbrid-ctl web")
}

// ensureRunning returns once a daemon answers, and reports whether it had to start one.
func (d *daemon) ensureRunning(ctx context.Context) (started bool, err error) {
	d.starting.Lock()
	defer d.starting.Unlock()
	err = d.ping(ctx)
	if d.start != nil && errors.Is(err, client.ErrNoDaemon) {
		started, err = d.start(ctx)
	}
	if err == nil {
		d.join(ctx)
	}
	return started, err
}

func (d *daemon) workspace() string { return d.client.Origin.Workspace }

func (d *daemon) join(ctx context.Context) {
	if d.membership != nil {
		d.membership.join(ctx)
	}
}

func (d *daemon) ping(ctx context.Context) error {
	_, err := client.Retry(ctx, d.client, &messages.Ping{})
	return err
}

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

	starting sync.Mutex
}

func newDaemon(cmd *cobra.Command, forwarded bool) (*daemon, error) {
	c, start, err := cli.OnDemand(cmd)
	switch {
	case err != nil:
		return nil, err
	case cli.Remote(cmd):
		return &daemon{client: c, start: start}, nil
	case forwarded:
		return &daemon{client: c}, nil
	}
	cwd, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot tell where commands should run: %w", err)
	}
	return &daemon{client: c, cwd: cwd, start: start}, nil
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

package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// daemon is the daemon that calls are sent to. For a remote daemon, only client is set.
type daemon struct {
	client *client.Client
	cwd    string // where commands begin; the daemon's own may be another project's
	start  func() error

	starting sync.Mutex
}

// ensureRunning returns once a daemon answers, and reports whether it had to start one.
func (d *daemon) ensureRunning(ctx context.Context) (started bool, err error) {
	d.starting.Lock()
	defer d.starting.Unlock()
	err = d.ping(ctx)
	if d.start == nil || !errors.Is(err, client.ErrNoDaemon) {
		return false, err
	}
	if err = d.start(); err == nil {
		return true, nil
	}
	// Another server may have won the race to start one, and its daemon be about to listen.
	for range 20 {
		if d.ping(ctx) == nil {
			return false, nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	return false, fmt.Errorf("%w, and none could be started: %w", client.ErrNoDaemon, err)
}

func (d *daemon) ping(ctx context.Context) error {
	_, err := client.Retry(ctx, d.client, &messages.Ping{})
	return err
}

// startDetached starts a daemon from this binary, and returns once its socket answers.
func startDetached(socket string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "daemon", "--detach")
	if socket != "" {
		cmd.Args = append(cmd.Args, "--socket", socket)
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s (%w)", bytes.TrimSpace(output), err)
	}
	return nil
}

// Package ondemand starts a daemon for a client that finds none.
package ondemand

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// Start returns once a daemon listens at the socket, and reports whether it had to start one.
func Start(ctx context.Context, socket string) (started bool, err error) {
	// A daemon may well be running at a socket that a sandbox or another user's folder keeps us from.
	if err := probe(ctx, socket); !errors.Is(err, client.ErrNoDaemon) || errors.Is(err, os.ErrPermission) {
		return false, err
	}
	if err = startDetached(socket); err == nil {
		return true, nil
	}
	// Another client may have won the race to start one, and its daemon be about to listen.
	for range 20 {
		if probe(ctx, socket) == nil {
			return false, nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	return false, fmt.Errorf("%w, and none could be started: %w", client.ErrNoDaemon, err)
}

func probe(ctx context.Context, socket string) error {
	conn, err := client.Connect(ctx, socket)
	if err != nil {
		return err
	}
	return conn.Close()
}

// startDetached starts a daemon from this binary, and returns once its socket answers.
func startDetached(socket string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	socket, err = filepath.Abs(cmp.Or(socket, messages.DefaultSocket()))
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, "daemon", "--detach", "--on-demand", "--socket", socket)
	cmd.Dir, cmd.Env = "/", neutralEnviron()
	if home := os.Getenv("HOME"); unix.Access(home, unix.X_OK) == nil {
		cmd.Dir = home
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s (%w)", bytes.TrimSpace(output), err)
	}
	return nil
}

// neutralVariable matches the variables that describe the user, and not the project that this client works in.
const neutralVariable = `^(HOME|USER|SHELL|LANG|LC_\w+|XDG_\w+)=`

// neutralEnviron is the environment of a daemon that other projects will use too.
func neutralEnviron() []string {
	neutral := regexp.MustCompile(neutralVariable)
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !neutral.MatchString(variable) })
	return append(kept, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
}

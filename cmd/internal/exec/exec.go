// Package exec is deskbrid exec, which stands in for a command while the daemon runs it.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// ownFailure is the status that env, timeout and docker also use when the fault is theirs and not the command's.
const ownFailure = 125

// Command returns the exec subcommand.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARG]...",
		Short: "Run a command as if it ran here, with history, limits and clean-up",
		Long: "Have the daemon run a command with your folder, variables, input and output, and exit as it does.\n" +
			"If this program is killed, the command's whole tree is stopped. It runs outside any sandbox of yours.\n" +
			"A daemon is started if none answers. 125 means that deskbrid itself failed.",
		Example: "  deskbrid exec -- make test\n" +
			"  deskbrid exec --limits-memory 2GB --kill-after 10m --shell 'make | tail'",
	}
	cmd.Flags().SetInterspersed(false)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fail(err) })
	parse := cli.Flags(cmd, messages.ActionOf(&messages.ProcessExec{}),
		"cwd", "env", "shell", "record", "limits", "kill_after", "stop_signal", "stop_main_first", "client")
	cmd.Flag("cwd").Usage = "its working `directory`; by default yours"
	cmd.Flag("env").Usage = "variables that add to and override yours; one `NAME=value` a flag"
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		if len(words) == 0 {
			return fail(errors.New("exec needs a command, as in: deskbrid exec -- make test"))
		}
		if i := slices.IndexFunc(words, func(word string) bool { return !utf8.ValidString(word) }); i >= 0 {
			const remedy = `with --shell, write it as $'\xff'`
			return fail(fmt.Errorf("cannot pass %.64q, which is not UTF-8; %s", words[i], remedy))
		}
		request, err := parse(words[0])
		if err != nil {
			return fail(err)
		}
		request.Request.(*messages.ProcessExec).Args = words[1:]
		status, err := run(cmd, request)
		if err != nil {
			return fail(err)
		}
		return cli.Exit(status)
	}
	return cmd
}

func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "deskbrid:", view.Text(fmt.Sprintf(format, args...)))
}

func fail(err error) error {
	if errors.Is(err, messages.UnknownAction) {
		err = errors.New("the daemon is older than this program; upgrade it with 'deskbrid daemon.restart'")
	}
	note("%v", err)
	return cli.Exit(cmp.Or(messages.AsError(err).ExitCode, ownFailure))
}

func run(cmd *cobra.Command, request messages.Envelope) (status int, err error) {
	ctx, r := cmd.Context(), request.Request.(*messages.ProcessExec)
	daemon, startDaemon, err := cli.OnDemand(cmd)
	if err != nil {
		return 0, err
	}
	defer daemon.Close()
	if !cli.Remote(cmd) {
		if err := inherit(r); err != nil {
			return 0, err
		}
	}
	conn, err := connect(ctx, daemon, startDaemon)
	if err != nil {
		return 0, err
	}
	s := &session{daemon: daemon, conn: conn, stdio: chooseStdio(cli.Remote(cmd))}
	defer s.close()
	if err := s.start(ctx, request); err != nil {
		return 0, err
	}
	return s.forward(ctx)
}

func connect(ctx context.Context, daemon *client.Client, startDaemon cli.Starter) (*client.Conn, error) {
	conn, err := daemon.Connect(ctx)
	if !errors.Is(err, client.ErrNoDaemon) {
		return conn, err
	}
	if _, err := startDaemon(ctx); err != nil {
		return nil, err
	}
	return daemon.Connect(ctx)
}

// inherit gives a request this process's folder, variables and umask, beneath what the flags say.
func inherit(r *messages.ProcessExec) error {
	own, skipped := cli.OwnVariables()
	// OwnVariables leaves these out, since they would be wrong in a new terminal.
	for _, name := range []string{"TERM", "HISTFILE", "fish_history", "PWD"} {
		if value, set := os.LookupEnv(name); set && (name != "PWD" || r.Cwd == "") {
			own[name] = value
		}
	}
	if skipped != nil {
		note("these variables are not UTF-8, and were not passed: %s", strings.Join(skipped, ", "))
	}
	maps.Copy(own, r.Env)
	umask := syscall.Umask(0)
	syscall.Umask(umask)
	r.Env, r.OnlyEnv, r.Umask = own, true, &umask
	if filepath.IsAbs(r.Cwd) {
		return nil
	}
	here, err := syscall.Getwd()
	if err != nil {
		return fmt.Errorf("cannot tell which folder this is: %w", err)
	}
	r.Cwd = filepath.Join(here, r.Cwd)
	return nil
}

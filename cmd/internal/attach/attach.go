// Package attach lets a person watch a terminal, and type into it.
//
// It paints what terminal.screen returns and never relays the program's bytes.
// So the viewer's terminal sees no query to answer a second time and no request
// to set its clipboard, and a viewer that falls behind skips to the present.
package attach

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// Command returns the attach subcommand.
func Command() *cobra.Command {
	var s session
	cmd := &cobra.Command{
		Use:   "attach [flags] ID",
		Short: "Watch a terminal, or type into it",
		Long: "Paint a terminal's screen and follow it. By default this changes nothing, and\n" +
			"any number of people can attach at once. Ctrl-] detaches.",
		Example:           "  deskbrid attach work\n  deskbrid attach --take --resize work",
		ValidArgsFunction: cli.CompleteTerminal,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return cli.Usagef("attach takes one terminal's id or name; 'deskbrid terminal.list' shows them")
			}
			if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
				return cli.Usagef("attach needs a terminal for its input and output; " +
					"in a script, use terminal.screen or terminal.read --follow")
			}
			s.client, s.remote = cli.Client(cmd), cli.Remote(cmd)
			defer s.client.Close()
			return s.attach(cmd.Context(), args[0])
		},
	}
	cmd.Flags().BoolVarP(&s.write, "write", "w", false, "send your keys to the terminal")
	cmd.Flags().BoolVarP(&s.take, "take", "t", false, "like --write, and refuse the input of others until you detach")
	cmd.Flags().BoolVarP(&s.resize, "resize", "r", false,
		"fit the terminal to your window, now and whenever that changes")
	return cmd
}

func (s *session) attach(ctx context.Context, name string) error {
	row, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	// A terminal's program leads its session.
	if sid, _ := unix.Getsid(0); sid == row.Pid && !row.Exited && !s.remote {
		return fmt.Errorf("cannot attach to %s from inside it", name)
	}
	s.terminal, s.label = messages.Terminal{ID: row.ID}, messages.Printable(cmp.Or(row.Name, row.ID))
	s.write = s.write || s.take
	if s.take && !row.Exited {
		defer s.handBack()
		if err := s.takeOver(ctx); err != nil {
			return err
		}
	}
	ending, err := s.run(ctx)
	if s.lostInput != nil {
		fmt.Fprintf(os.Stderr, "deskbrid: some of your input may not have arrived: %s\n",
			messages.Printable(s.lostInput.Error()))
	}
	if err != nil {
		return err
	}
	if ending == ended {
		// Leaving the alternate screen erased the final screen before anybody could read it, so it is printed again.
		for _, line := range view.PaintTrimmed(s.screen) {
			fmt.Println(line)
		}
		if row, err := s.find(ctx, row.ID); err == nil && row.ExitCode != nil {
			ending += outcome(fmt.Sprint(" with exit code ", *row.ExitCode))
		}
	}
	fmt.Printf("[%s: %s]\n", s.label, ending)
	return nil
}

// find returns the terminal that an id or a name stands for now. A name may later pass to another terminal.
func (s *session) find(ctx context.Context, name string) (*messages.TerminalRow, error) {
	list, err := client.Retry(ctx, s.client, &messages.TerminalList{All: true})
	if err != nil {
		return nil, err
	}
	for _, row := range slices.Backward(list.Sessions) {
		if row.ID == name || row.Name == name && row.Workspace == s.client.Origin.Workspace {
			return &row, nil
		}
	}
	// The name may be another workspace's, and the daemon has the rules for that.
	if slices.ContainsFunc(list.Sessions, func(row messages.TerminalRow) bool { return row.Name == path.Base(name) }) {
		if list, err = client.Retry(ctx, s.client, &messages.TerminalList{All: true, ID: name}); err != nil {
			return nil, err
		}
		return &list.Sessions[0], nil
	}
	return nil, messages.NotFound.Errorf(
		"cannot attach to %.64q: no such terminal; 'deskbrid terminal.list' shows them", name)
}

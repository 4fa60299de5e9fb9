package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/cgroup"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
)

// Doctor returns the doctor subcommand.
func Doctor() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Show what this host offers, what degrades and how to mend it",
		Long: "Show what a daemon that is started from here would find. None has to be running; one that is\n" +
			"reports its own findings as the features of daemon.info. The exit status is 1 if none could start.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			lacks := host.Examine()
			_, lacks.Cgroups = cgroup.Delegated(0)
			for _, f := range findings(lacks) {
				if _, err := fmt.Fprint(cmd.OutOrStdout(), f); err != nil {
					return err
				}
			}
			if lacks.Pidfds != nil {
				return cli.Exit(1)
			}
			return nil
		},
	}
}

// finding is one ability of the host, and what to tell a person who lacks it.
type finding struct {
	name, value    string
	lack           error
	effect, remedy string
}

func (f finding) String() string {
	if f.lack == nil {
		return fmt.Sprintf("%-12s %s\n", f.name, f.value)
	}
	text := fmt.Sprintf("%-12s %s (%v)\n%s\n%s", f.name, f.value, f.lack, f.effect, f.remedy)
	return strings.ReplaceAll(text, "\n", fmt.Sprintf("\n%13s", "")) + "\n"
}

func findings(l host.Lacks) []finding {
	const leaveSandbox = "To mend it, run on Linux itself, outside a sandbox such as gVisor."
	features, yesNo := l.Features(), map[bool]string{true: "yes", false: "no"}
	mendProbe := leaveSandbox
	if l.Foreground == nil && !errors.Is(l.InputProbe, fs.ErrNotExist) {
		mendProbe = "To mend it, set kernel.yama.ptrace_scope to 1, which from 3 takes a reboot.\n" +
			"At 2, CAP_SYS_PTRACE for the daemon is enough."
	}
	return []finding{
		{"pidfds", yesNo[l.Pidfds == nil], l.Pidfds,
			"The daemon does not start, because it could not stop processes safely.",
			"To mend it, use Linux 5.3 or a newer sandbox, or allow the call in seccomp."},
		{"terminals", yesNo[features.Terminals], l.Terminals,
			"terminal.create fails. Processes and services work.",
			"To mend it, mount devpts on /dev/pts and link /dev/ptmx to pts/ptmx."},
		{"foreground", yesNo[features.Foreground], l.Foreground,
			"terminal.list names no foreground program, and gives the shell's cwd.", leaveSandbox},
		{"input_probe", yesNo[features.InputProbe], l.InputProbe,
			"terminal.run knows a shell by the marks that it prints, so done stays exact.\n" +
				"Its input is judged from the screen, and has guessed.", mendProbe},
		{"other_users", yesNo[features.OtherUsers], l.OtherUsers,
			"This matters only for a child that becomes another user, as under sudo.\n" +
				"Its prompts are guessed. If its ports or orphans are hidden, replies have unseen.",
			"To mend it, run as root; in Docker, add --cap-add SYS_PTRACE."},
		{name: "trees", value: features.Trees},
		{"limits", features.Limits, l.Cgroups,
			"The daemon watches memory and processes itself, so a command can pass its limit\n" +
				"for a moment. A limit on cpu is unsupported.",
			"To mend it, run the daemon by its systemd unit, which asks for a cgroup."},
		{"buffers", features.Buffers, l.Holes,
			"Each buffer takes up to twice its size in memory, and one more descriptor.", "No output is lost."},
	}
}

package share

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const closingSections = `.SH ENVIRONMENT
.TP
.B DESKBRID_SOCKET
The daemon's socket. By default it is $XDG_RUNTIME_DIR/deskbrid.sock, else /tmp/deskbrid\-$UID/deskbrid.sock.
.TP
.B DESKBRID_HOST
The machine whose daemon is used, as with \-\-host, unless a socket is named.
.SH FILES
.TP
.I $XDG_CONFIG_HOME/deskbrid/config.toml
The daemon's settings and the clients' hosts, if it exists.
.TP
.I $XDG_STATE_HOME/deskbrid/history.db
Every run and its output, unless history.enabled is false.
.SH EXIT STATUS
0 for success, 1 for a failure, 2 for wrong usage, 3 when no daemon answers.
.SH SEE ALSO
.BR %s (1)
`

// manual is one page for a program and all of its commands. Cobra's own
// generator makes a page of each, and would add a Markdown parser to every start.
type manual struct{ strings.Builder }

func writeManual(w io.Writer, root *cobra.Command) error {
	var m manual
	fmt.Fprintf(&m, ".TH %s 1 \"\" \"deskbrid %s\"\n.nh\n.ad l\n", strings.ToUpper(root.Name()), root.Version)
	fmt.Fprintf(&m, ".SH NAME\n%s \\- %s\n", root.Name(), roff(root.Short))
	fmt.Fprintf(&m, ".SH SYNOPSIS\n.B %s\n.I command\n[flags]\n.SH DESCRIPTION\n", roff(root.Name()))
	m.describe(root)
	m.WriteString(".SH COMMANDS\n")
	m.commands(root)
	other := "deskbrid"
	if root.Name() == other {
		other = `deskbrid\-ctl`
	}
	_, err := fmt.Fprintf(w, "%s"+closingSections, m.String(), other)
	return err
}

func (m *manual) commands(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() && cmd.Name() != "completion" {
			fmt.Fprintf(m, ".SS %s\n", roff(cmd.UseLine()))
			m.describe(cmd)
			m.commands(cmd)
		}
	}
}

func (m *manual) describe(cmd *cobra.Command) {
	for paragraph := range strings.SplitSeq(cmp.Or(cmd.Long, cmd.Short+"."), "\n\n") {
		if strings.HasPrefix(paragraph, " ") || strings.Contains(paragraph, "\n ") {
			m.verbatim(paragraph)
		} else {
			fmt.Fprintf(m, ".PP\n%s\n", roff(paragraph))
		}
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		names := "--" + flag.Name
		if flag.Shorthand != "" {
			names = "-" + flag.Shorthand + ", " + names
		}
		fmt.Fprintf(m, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), roff(value), roff(usage))
	})
	if cmd.Example != "" {
		m.verbatim(cmd.Example)
	}
}

func (m *manual) verbatim(text string) { fmt.Fprintf(m, ".PP\n.nf\n%s\n.fi\n", roff(text)) }

// roff makes text print as it is, so that an example can be pasted.
func roff(text string) string {
	escape := strings.NewReplacer(
		`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.",
	)
	return `\&` + escape.Replace(strings.Trim(text, "\n"))
}

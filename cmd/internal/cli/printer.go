package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// printer is a command's standard output and error.
type printer struct {
	stdout, stderr io.Writer
	terminal       bool // stdout is a terminal
	width          int
	asJSON         bool // --json
	human          bool // a terminal, and no --json
	midLine        bool // the terminal's last line is unfinished
	err            error
}

func newPrinter(cmd *cobra.Command, asJSON bool) *printer {
	p := &printer{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), asJSON: asJSON}
	p.width, p.terminal = view.Terminal(p.stdout)
	p.human = p.terminal && !asJSON
	return p
}

// write keeps the first failure in err.
func (p *printer) write(w io.Writer, text string) {
	if text == "" || p.err != nil {
		return
	}
	_, p.err = io.WriteString(w, text)
	p.midLine = p.terminal && !strings.HasSuffix(text, "\n")
}

func (p *printer) printf(format string, args ...any) { p.write(p.stdout, fmt.Sprintf(format, args...)) }

func (p *printer) lines(lines []string) {
	if len(lines) > 0 {
		p.printf("%s\n", strings.Join(lines, "\n"))
	}
}

// endLine ends an unfinished line, so that the next output or the shell's prompt starts on a new one.
func (p *printer) endLine() {
	if p.midLine {
		p.printf("\n")
	}
}

// note prints a remark about the output on stderr.
func (p *printer) note(format string, args ...any) {
	p.endLine()
	fmt.Fprintf(p.stderr, "deskbrid: %s\n", messages.Printable(fmt.Sprintf(format, args...)))
}

// hint is a note that only a person needs.
func (p *printer) hint(text string) {
	if p.human {
		p.note("%s", text)
	}
}

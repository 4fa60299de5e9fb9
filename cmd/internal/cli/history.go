package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

const historyName = "history"

// History returns the history subcommand. It is history.list, except that it prints a table into a pipe too.
func History() *cobra.Command {
	action := messages.ActionOf(&messages.HistoryList{})
	cmd := actionCommand(action)
	cmd.Use, cmd.Short = historyName+" [flags] "+synopsis(action), "Show what has run, or export a recording"
	cmd.Example = "  deskbrid history --newer-than 1h --failed\n  deskbrid history --grep 'panic:' 'go test'"
	cmd.Args = refuseActionWords
	cmd.AddCommand(&cobra.Command{
		Use: "export RUN_ID", Short: "Print a run as an asciicast v2 recording, with its real timing",
		Example: "  deskbrid history export run_01j3 > build.cast && asciinema play build.cast",
		Args:    cobra.ExactArgs(1), RunE: export,
	})
	return cmd
}

// refuseActionWords keeps "history delete RUN_ID" from being a search for a command, whose empty table would look
// like success.
func refuseActionWords(_ *cobra.Command, words []string) error {
	if len(words) == 0 {
		return nil
	}
	meant := historyName + "." + words[0]
	if messages.RunID(words[0]).Valid() {
		meant = "history.read " + words[0]
	} else if !slices.Contains(messages.ActionNames(), meant) {
		return nil
	}
	return usageError{fmt.Errorf("did you mean deskbrid %s? To look for that word in commands, use --command", meant)}
}

func export(cmd *cobra.Command, args []string) error {
	daemon, p := Client(cmd), newPrinter(cmd, false)
	defer daemon.Close()
	request := &messages.HistoryRead{RunID: messages.RunID(args[0]), Format: messages.Asciicast}
	for p.err == nil {
		out, err := client.Retry(cmd.Context(), daemon, request)
		if err != nil {
			return err
		}
		p.showHistory(request, out)
		// Of a run that goes on, the recording has what there is.
		if out.EOF || out.NextOffset == request.Offset {
			break
		}
		request.Offset = out.NextOffset
	}
	return p.err
}

func (p *printer) showHistory(request *messages.HistoryRead, out *messages.Output) {
	if out.Dropped > 0 {
		p.note("%d bytes were not kept", out.Dropped)
	}
	p.showOutput(request.Format, &messages.Output{Data: out.Data})
	if !out.EOF && request.Format != messages.Asciicast {
		p.note("read on with --offset %d", out.NextOffset)
	}
}

// noteHistory says how to get at output that a reply has left out.
func (p *printer) noteHistory(id messages.RunID) {
	if id != "" {
		p.note("to search all of it: deskbrid history.read %s --grep PATTERN", id)
	}
}

// showRuns prints a table, with the lines that grep has found below each row.
func (p *printer) showRuns(rows []messages.RunRow) {
	table := view.NewTable(
		view.Column{Title: "RUN"}, view.Column{Title: "AGE", Right: true}, view.Column{Title: "TOOK", Right: true},
		view.Column{Title: "EXIT", Right: true}, view.Column{Title: "OUTPUT", Right: true},
		view.Column{Title: "WORKSPACE", Elastic: true}, view.Column{Title: "COMMAND", Elastic: true})
	for _, row := range rows {
		exit := string(row.State)
		if row.ExitCode != nil {
			exit = fmt.Sprint(*row.ExitCode)
		}
		table.Add(row.RunID, view.Duration(time.Since(row.StartedAt)), view.Duration(row.DurationMs.Duration()), exit,
			view.Bytes(row.OutputBytes), cmp.Or(row.Workspace, none), row.Command)
	}
	lines := table.Lines(p.width)
	p.lines(lines[:1])
	for i, row := range rows {
		p.lines(lines[1+i : 2+i])
		for _, match := range row.Matches {
			p.printf("    %s\n", messages.Printable(match))
		}
	}
}

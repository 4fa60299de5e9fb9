package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// Events returns the events subcommand.
func Events() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events [flags] [NAME...]",
		Short: "Print events as they come",
		Long: wrap("Print events as they come, until interrupted or until the daemon stops. "+
			"A name is exact, prefix.* or *, "+
			"which is the default. The events are "+strings.Join(messages.MatchEvents("*"), ", ")+".", helpWidth),
		Example:           "  deskbrid events\n  deskbrid events 'service.*' process.exited",
		ValidArgsFunction: cobra.FixedCompletions(messages.MatchEvents("*"), cobra.ShellCompDirectiveNoFileComp),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON lines on a terminal too")
	cmd.RunE = func(cmd *cobra.Command, filters []string) error {
		filters = splitNames(messages.Param{}, filters)
		if filters == nil {
			filters = []string{"*"}
		}
		subscribe := &messages.EventSubscribe{Topics: messages.Topics{Events: filters}}
		if _, err := messages.Decode(messages.AppendRequest(nil, messages.Envelope{Request: subscribe})); err != nil {
			return usageError{err}
		}
		daemon, p := Client(cmd), newPrinter(cmd, *asJSON)
		defer daemon.Close()
		cause := "the worker restarted"
		if Remote(cmd) {
			cause += " or the connection dropped"
		}
		for gap := ""; ; gap = cause {
			err := p.printEvents(cmd.Context(), daemon, filters, gap)
			if !client.Interrupted(err) {
				return err
			}
			if _, err := client.Retry(cmd.Context(), daemon, &messages.Ping{}); err != nil {
				return err
			}
		}
	}
	return cmd
}

// printEvents prints the events of one connection. gap is why the one before it ended, if there was one.
func (p *printer) printEvents(ctx context.Context, daemon *client.Client, filters []string, gap string) error {
	conn, err := daemon.Subscribe(ctx, filters...)
	if err != nil {
		return err
	}
	defer conn.Close()
	if gap != "" {
		p.note("%s; events may have been missed", gap)
	} else {
		p.hint("waiting for events; Ctrl-C stops")
	}
	for p.err == nil {
		line, err := conn.NextEvent(ctx)
		if err != nil {
			return err
		}
		event, err := client.Decode[messages.Event](line, nil)
		switch own := daemon.Origin.Workspace; {
		case err != nil:
			return err
		case own != "" && event.Workspace != own && event.Event != messages.EventDropped:
		case p.human:
			p.printf("%s\n", messages.Printable(describe(event)))
		default:
			p.printf("%s\n", line)
		}
	}
	return p.err
}

func describe(e *messages.Event) string {
	text := fmt.Sprintf("%s  %-22s", e.Time.Local().Format(time.TimeOnly), e.Event)
	name := e.Name
	if e.Workspace != "" {
		name = messages.FullName(e.Workspace, e.Name)
	}
	for _, word := range []string{name, e.ID, e.ConfirmationID, e.Action, string(e.State), e.Outcome} {
		if word != "" {
			text += "  " + word
		}
	}
	if e.Pid != 0 {
		text += fmt.Sprint("  pid ", e.Pid)
	}
	if e.ExitCode != nil {
		text += "  " + exitText(messages.Status{ExitCode: e.ExitCode, Signal: e.Signal})
	}
	if e.Limit != "" {
		text += "  " + e.Explain()
	}
	if e.Prompt != nil {
		text += fmt.Sprintf("  %q", *e.Prompt)
	}
	if e.Count != 0 {
		text += fmt.Sprint("  count ", e.Count)
	}
	return text
}

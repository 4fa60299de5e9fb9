package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// CompletionWait is how long a Tab may wait for the daemon.
const CompletionWait = 2 * time.Second

// CompleteTerminal completes a command's one argument with the names and ids of terminals.
func CompleteTerminal(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return completeOperand(messages.ActionOf(&messages.TerminalScreen{}))(cmd, args, prefix)
}

func completeOperand(action *messages.Action) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		params, oneOf := operandsOf(action)
		params = slices.DeleteFunc(params, func(p messages.Param) bool { return cmd.Flags().Changed(flagName(p.Name)) })
		next := len(args)
		if last := len(params) - 1; last >= 0 && params[last].Kind == messages.KindStrings {
			next = min(next, last)
		}
		if next >= len(params) || oneOf && next > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completeParam(action, params[next])(cmd, args, prefix)
	}
}

func completeParam(action *messages.Action, p messages.Param) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		switch {
		case Remote(cmd): // this machine's files are not the daemon's
		case p.Name == "cwd":
			return nil, cobra.ShellCompDirectiveFilterDirs
		case p.Name == "command", p.Name == "args":
			return nil, cobra.ShellCompDirectiveDefault
		}
		ctx, cancel := context.WithTimeout(cmd.Root().Context(), CompletionWait)
		defer cancel()
		daemon := Client(cmd)
		defer daemon.Close()
		return slices.DeleteFunc(choices(ctx, daemon, action, p), func(choice string) bool {
			return !strings.HasPrefix(choice, prefix)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// choices lists the values that a parameter could take now.
func choices(
	ctx context.Context, daemon *client.Client, action *messages.Action, p messages.Param,
) (values []cobra.Completion) {
	add := func(value, about string) {
		values = append(values, cobra.CompletionWithDesc(messages.Printable(value), messages.Printable(about)))
	}
	subject := p.Name
	if subject == "name" {
		subject = action.Group()
	}
	switch subject {
	case "id":
		for _, row := range queryOrEmpty(ctx, daemon, &messages.TerminalList{All: true}).Sessions {
			add(cmp.Or(NameFrom(daemon.Origin.Workspace, row.Origin, row.Name), row.ID), row.Command)
			if row.Name != "" {
				add(row.ID, row.Name)
			}
		}
	case "pid":
		for _, row := range queryOrEmpty(ctx, daemon, &messages.ProcessList{Tracked: true}).Processes {
			add(strconv.Itoa(row.Pid), row.Command)
		}
	case "service":
		for _, row := range queryOrEmpty(ctx, daemon, &messages.ServiceList{}).Services {
			add(NameFrom(daemon.Origin.Workspace, row.Origin, row.Name), string(row.State))
		}
	case "in_workspace", "workspace":
		for _, row := range queryOrEmpty(ctx, daemon, &messages.WorkspaceList{}).Workspaces {
			add(row.Name, strings.Join(row.Clients, ", "))
		}
	case "confirmation_id":
		for _, row := range queryOrEmpty(ctx, daemon, &messages.ConfirmationList{}).Pending {
			add(row.ConfirmationID, row.Summary)
		}
	case "question_id":
		for _, row := range queryOrEmpty(ctx, daemon, &messages.QuestionList{}).Pending {
			add(row.QuestionID, row.Message)
		}
	case "path":
		for _, row := range queryOrEmpty(ctx, daemon, &messages.DebugTree{}).Actors {
			add(row.Path, row.Kind)
		}
	default:
		return fixedChoices(p)
	}
	// The unnamed workspace has nothing to complete.
	return slices.DeleteFunc(values, func(value cobra.Completion) bool { return strings.HasPrefix(value, "\t") })
}

// fixedChoices lists the values that do not depend on the daemon.
func fixedChoices(p messages.Param) (values []cobra.Completion) {
	switch p.Name {
	case "signal":
		for sig := syscall.SIGHUP; sig <= syscall.SIGSYS; sig++ {
			values = append(values, cobra.CompletionWithDesc(string(messages.SignalOf(sig)), sig.String()))
		}
		return values
	case "events":
		return messages.MatchEvents("*")
	case "keys":
		return strings.Fields("Enter Tab Escape Space BSpace Up Down Left Right Home End PageUp PageDown Delete " +
			"C-c C-d C-z")
	}
	return slices.Clone(p.Enum)
}

// queryOrEmpty gives an empty reply for a failure, which a completion has nowhere to report.
func queryOrEmpty[R any](ctx context.Context, daemon *client.Client, request messages.RequestFor[R]) *R {
	reply, _ := client.Do(ctx, daemon, request)
	return cmp.Or(reply, new(R))
}

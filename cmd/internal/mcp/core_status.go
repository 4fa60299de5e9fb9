package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

func (u *coreCall) status(ctx context.Context) (*coreResult, error) {
	const recentRuns = 8
	terminals, err := ask(ctx, u, &messages.TerminalList{Narrowed: u.narrowed()})
	if err != nil {
		return nil, err
	}
	services, err := ask(ctx, u, &messages.ServiceList{Narrowed: u.narrowed()})
	if err != nil {
		return nil, err
	}
	// The history may be off, and an older daemon lacks some of these.
	workspaces, _ := ask(ctx, u, &messages.WorkspaceList{Narrowed: u.narrowed()})
	questions, _ := ask(ctx, u, &messages.QuestionList{Narrowed: u.narrowed()})
	held, _ := ask(ctx, u, &messages.ConfirmationList{Narrowed: u.narrowed()})
	history, _ := ask(ctx, u, &messages.HistoryList{Narrowed: u.narrowed(), MaxRuns: recentRuns})

	r := &coreResult{rest: "stop what you no longer need, and call status again"}
	r.reported = reporting(func(f fact) bool {
		return f.asks || slices.ContainsFunc(services.Services, func(row messages.ServiceRow) bool {
			return row.Name == f.service
		})
	})
	for _, row := range orEmpty(history).Runs {
		if row.ExitCode != nil {
			r.reported.runs = append(r.reported.runs, row.RunID)
		}
	}
	r.add("workspace", u.daemon.workspace())
	for _, row := range orEmpty(workspaces).Workspaces {
		r.add("ports", row.Ports)
	}
	r.section("waiting for the user in "+u.daemon.commandLine("deskbrid-ctl web"),
		rows(orEmpty(questions).Pending, func(q messages.QuestionRow) string {
			return fmt.Sprintf("a question in %s: %q", cmp.Or(q.Name, q.ID), clipShort(q.Message))
		})+rows(orEmpty(held).Pending, func(c messages.ConfirmationRow) string {
			return fmt.Sprintf("a confirmation of %q", clipShort(c.Summary))
		}))
	r.section("terminals", rows(terminals.Sessions, terminalLine))
	r.section("services", rows(services.Services, serviceLine))
	r.section("recent runs", rows(orEmpty(history).Runs, runLine))
	return r, nil
}

func rows[R any](list []R, line func(R) string) string {
	var text strings.Builder
	for _, row := range list {
		if shown := line(row); shown != "" {
			text.WriteString(shown + "\n")
		}
	}
	return text.String()
}

// statusLine begins a row with its name, and ends it with the ports that it has.
func statusLine(name string, ports []int, fill func(*coreResult)) string {
	r := &coreResult{head: name}
	fill(r)
	if len(ports) > 0 {
		r.add("ports", ports)
	}
	return r.head
}

func terminalLine(row messages.TerminalRow) string {
	return statusLine(cmp.Or(row.Name, row.ID), row.Ports, func(r *coreResult) {
		r.add("state", row.State)
		r.add("cwd", row.Cwd)
		if last := row.LastRun; last != nil && last.ExitCode == nil {
			r.add("command", last.Command)
		}
		if row.Prompt != nil {
			r.add("prompt", *row.Prompt)
		}
		if row.Taken {
			r.add("taken_by", "user")
		}
	})
}

func serviceLine(row messages.ServiceRow) string {
	return statusLine(row.Name, row.Ports, func(r *coreResult) {
		r.add("state", row.State)
		r.add("command", row.Command)
		if row.EndReason != "" {
			r.add("why", row.EndReason)
		}
	})
}

func runLine(row messages.RunRow) string {
	if row.Kind == messages.TerminalKind {
		return ""
	}
	return statusLine(string(row.RunID), nil, func(r *coreResult) {
		if row.ExitCode != nil {
			r.add("exit_code", *row.ExitCode)
		} else {
			r.add("state", row.State)
		}
		r.add("age", time.Since(row.StartedAt).Round(time.Second).String())
		r.add("command", row.Command)
	})
}

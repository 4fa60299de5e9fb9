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

func (u *use) status(ctx context.Context) (*answer, error) {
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

	a := &answer{rest: "stop what you no longer need, and call status again"}
	a.known = knowing(func(f fact) bool {
		return f.asks || slices.ContainsFunc(services.Services, func(row messages.ServiceRow) bool {
			return row.Name == f.service
		})
	})
	for _, row := range orEmpty(history).Runs {
		if row.ExitCode != nil {
			a.known.runs = append(a.known.runs, row.RunID)
		}
	}
	a.add("workspace", u.daemon.workspace())
	for _, row := range orEmpty(workspaces).Workspaces {
		a.add("ports", row.Ports)
	}
	a.section("waiting for the user in "+u.daemon.tool("deskbrid-ctl web"),
		rows(orEmpty(questions).Pending, func(q messages.QuestionRow) string {
			return fmt.Sprintf("a question in %s: %q", cmp.Or(q.Name, q.ID), brief(q.Message))
		})+rows(orEmpty(held).Pending, func(c messages.ConfirmationRow) string {
			return fmt.Sprintf("a confirmation of %q", brief(c.Summary))
		}))
	a.section("terminals", rows(terminals.Sessions, terminalLine))
	a.section("services", rows(services.Services, serviceLine))
	a.section("recent runs", rows(orEmpty(history).Runs, runLine))
	return a, nil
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

// line begins a row with its name, and ends it with the ports that it has.
func line(name string, ports []int, fill func(*answer)) string {
	a := &answer{head: name}
	if fill(a); len(ports) > 0 {
		a.add("ports", ports)
	}
	return a.head
}

func terminalLine(row messages.TerminalRow) string {
	return line(cmp.Or(row.Name, row.ID), row.Ports, func(a *answer) {
		a.add("state", row.State)
		a.add("cwd", row.Cwd)
		if last := row.LastRun; last != nil && last.ExitCode == nil {
			a.add("command", last.Command)
		}
		if row.Prompt != nil {
			a.add("prompt", *row.Prompt)
		}
		if row.Taken {
			a.add("taken_by", "user")
		}
	})
}

func serviceLine(row messages.ServiceRow) string {
	return line(row.Name, row.Ports, func(a *answer) {
		a.add("state", row.State)
		a.add("command", row.Command)
		if row.EndReason != "" {
			a.add("why", row.EndReason)
		}
	})
}

func runLine(row messages.RunRow) string {
	if row.Kind == messages.TerminalKind {
		return ""
	}
	return line(string(row.RunID), nil, func(a *answer) {
		if row.ExitCode != nil {
			a.add("exit_code", *row.ExitCode)
		} else {
			a.add("state", row.State)
		}
		a.add("age", time.Since(row.StartedAt).Round(time.Second).String())
		a.add("command", row.Command)
	})
}

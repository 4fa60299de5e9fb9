package cli

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// These lists have more fields than 80 columns hold, so each shows a choice of them.

func processTable(rows []messages.ProcessRow) *view.Table {
	table := view.NewTable(
		view.Column{Title: "PID", Right: true}, view.Column{Title: "USER"}, view.Column{Title: "STATE"},
		view.Column{Title: "CPU%", Right: true}, view.Column{Title: "RSS", Right: true},
		view.Column{Title: "COMMAND", Elastic: true})
	for _, row := range rows {
		table.Add(row.Pid, row.User, row.State, fmt.Sprintf("%.1f", row.CPUPercent), view.Bytes(row.RSSBytes),
			cmp.Or(row.Command, "["+row.Name+"]"))
	}
	return table
}

func terminalTable(rows []messages.TerminalRow, workspace string) *view.Table {
	table := view.NewTable(
		view.Column{Title: "ID"}, view.Column{Title: "NAME"}, view.Column{Title: "SIZE"},
		view.Column{Title: "IDLE", Right: true}, view.Column{Title: "CWD", Elastic: true},
		view.Column{Title: "FOREGROUND", Elastic: true})
	for _, row := range rows {
		foreground := none
		if row.Exited {
			foreground = exitText(row.Status)
		} else if row.Foreground != nil {
			foreground = row.Foreground.Command
		}
		if row.State == messages.StateInput {
			foreground = "[input] " + foreground
		}
		size := fmt.Sprintf("%dx%d", row.Cols, row.Rows)
		idle := view.Duration(row.IdleMs.Duration())
		name := NameFrom(workspace, row.Origin, cmp.Or(row.Name, none))
		table.Add(row.ID, name, size, idle, cmp.Or(row.Cwd, none), foreground)
	}
	return table
}

func serviceTable(rows []messages.ServiceRow, workspace string) *view.Table {
	table := view.NewTable(
		view.Column{Title: "NAME"}, view.Column{Title: "STATE"}, view.Column{Title: "PID", Right: true},
		view.Column{Title: "PORTS"}, view.Column{Title: "RESTARTS", Right: true},
		view.Column{Title: "EXIT", Right: true}, view.Column{Title: "COMMAND", Elastic: true})
	for _, row := range rows {
		table.Add(NameFrom(workspace, row.Origin, row.Name), row.State, plainText(encode(row.Pid)),
			plainText(encode(row.Ports)), row.Restarts, plainText(encode(row.ExitCode)), row.Command)
	}
	return table
}

func workspaceTable(rows []messages.WorkspaceRow) *view.Table {
	table := view.NewTable(
		view.Column{Title: "NAME"}, view.Column{Title: "TERMINALS", Right: true},
		view.Column{Title: "SERVICES", Right: true}, view.Column{Title: "PROCESSES", Right: true},
		view.Column{Title: "MEMORY", Right: true}, view.Column{Title: "IDLE", Right: true},
		view.Column{Title: "PORTS", Elastic: true}, view.Column{Title: "CLIENTS", Elastic: true})
	for _, row := range rows {
		table.Add(cmp.Or(row.Name, "(unnamed)"), row.Terminals, row.Services, row.Processes,
			view.Bytes(row.MemoryBytes), view.Duration(max(0, time.Since(row.LastActive))),
			plainText(encode(row.Ports)), plainText(encode(row.Clients)))
	}
	return table
}

func actorTable(rows []messages.ActorRow) *view.Table {
	table := view.NewTable(
		view.Column{Title: "ACTOR"}, view.Column{Title: "STATE"}, view.Column{Title: "MAILBOX", Right: true},
		view.Column{Title: "PROCESSED", Right: true}, view.Column{Title: "RESTARTS", Right: true})
	for _, row := range rows {
		name := strings.Repeat("  ", strings.Count(row.Path, "/")) + path.Base(row.Path)
		table.Add(name, row.State, row.Mailbox, row.Processed, row.Restarts)
	}
	return table
}

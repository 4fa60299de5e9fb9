package cli

import (
	"cmp"
	"fmt"
	"path"
	"strings"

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

func terminalTable(rows []messages.TerminalRow) *view.Table {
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
		size := fmt.Sprintf("%dx%d", row.Cols, row.Rows)
		idle := view.Duration(row.IdleMs.Duration())
		table.Add(row.ID, cmp.Or(row.Name, none), size, idle, cmp.Or(row.Cwd, none), foreground)
	}
	return table
}

func serviceTable(rows []messages.ServiceRow) *view.Table {
	table := view.NewTable(
		view.Column{Title: "NAME"}, view.Column{Title: "STATE"}, view.Column{Title: "PID", Right: true},
		view.Column{Title: "PORTS"}, view.Column{Title: "RESTARTS", Right: true},
		view.Column{Title: "EXIT", Right: true}, view.Column{Title: "COMMAND", Elastic: true})
	for _, row := range rows {
		table.Add(row.Name, row.State, plainText(encode(row.Pid)), plainText(encode(row.Ports)),
			row.Restarts, plainText(encode(row.ExitCode)), row.Command)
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

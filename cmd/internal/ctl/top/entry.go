package top

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/ctl/outline"
	"github.com/deskbrid/deskbrid/messages"
)

// urgency is how much a row needs a person. The overview sorts and colours by it.
type urgency int

const (
	calm     urgency = iota
	troubled         // it may recover by itself
	failed
	waiting // for an answer
)

// entry is a row of the overview: a workspace, or something in one.
type entry struct {
	subject
	messages.Vitals
	waitsFor string // what it wants from a person
	doing    string
	client   string
	memory   int64
	ports    []int
	urgency  urgency
}

func workspaceSubject(name string) subject {
	return subject{path: outline.Workspaces + "/" + cmp.Or(name, unnamed), kind: "workspace", workspace: name}
}

// childEntry begins a child's entry. In the unnamed workspace, its actor is below the supervisor of its kind.
func childEntry(kind, supervisor, base string, origin messages.Origin, vitals messages.Vitals) *entry {
	parent := "worker/" + supervisor
	if origin.Workspace != "" {
		parent = workspaceSubject(origin.Workspace).path
	}
	return &entry{
		subject: subject{path: parent + "/" + base, kind: kind, workspace: origin.Workspace, base: base},
		Vitals:  vitals, doing: vitals.Command, client: origin.Client,
	}
}

func terminalEntry(row messages.TerminalRow) *entry {
	e := childEntry("terminal", "terminals", row.ID, row.Origin, messages.Vitals{
		State: string(cmp.Or(row.State, messages.StateRunning)), // An older worker reports no state.
		Pid:   row.Pid, Name: row.Name, Command: messages.CommandLine(row.Command, row.Args),
	})
	e.memory, e.ports = row.MemoryBytes, row.Ports
	if row.Foreground != nil {
		e.doing = row.Foreground.Command
	}
	switch run := row.LastRun; {
	case run != nil && run.ExitCode == nil:
		e.doing = run.Command
	case run != nil && row.State == messages.StatePrompt:
		e.doing = fmt.Sprintf("exit %d: %s", *run.ExitCode, run.Command)
	}
	if row.Limit != "" {
		e.doing, e.urgency = row.Explain()+" ← "+e.doing, troubled
	}
	if row.State == messages.StateInput {
		e.State, e.waitsFor, e.urgency = string(messages.StateRunning), "input", waiting
		if row.Secret != nil && *row.Secret {
			e.waitsFor = "password"
		}
		if row.Prompt != nil && strings.TrimSpace(*row.Prompt) != "" {
			e.doing = strings.TrimSpace(*row.Prompt) + " ← " + e.doing
		}
	}
	return e
}

func serviceEntry(row messages.ServiceRow) *entry {
	e := childEntry("service", "services", row.Name, row.Origin,
		messages.Vitals{State: string(row.State), Name: row.Name, Command: row.Command})
	e.memory, e.ports = row.MemoryBytes, row.Ports
	e.urgency = map[messages.ServiceState]urgency{
		messages.ServiceBackoff: troubled, messages.ServiceFailed: failed,
	}[row.State]
	switch {
	case row.Pid != nil:
		e.Pid = *row.Pid
	case row.Error != "":
		e.doing = row.Error
	case row.Limit != "":
		e.doing = row.Explain() + " ← " + row.Command
	case row.ExitCode != nil:
		e.doing = fmt.Sprintf("exit %d: %s", *row.ExitCode, row.Command)
	}
	return e
}

// processEntry describes a tracked process. Without its detail, the memory is of that process alone.
func processEntry(row messages.ProcessRow, detail *messages.ProcessDetail) *entry {
	e := childEntry("process", "processes", fmt.Sprint(row.Pid), row.Origin,
		messages.Vitals{State: "running", Pid: row.Pid, Command: row.Command})
	e.memory = row.RSSBytes
	if detail != nil {
		e.memory, e.ports = cmp.Or(detail.MemoryBytes, row.RSSBytes), detail.Ports
	}
	return e
}

package listing

import (
	"cmp"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/messages"
)

// ProcessRow describes a process.
func ProcessRow(info proc.Info) messages.ProcessRow {
	return messages.ProcessRow{
		Pid: info.Pid, PPid: info.PPid, Name: info.Name, Command: info.Command, User: info.User, State: info.State,
		CPUPercent: info.CPUPercent, MemoryPercent: info.MemoryPercent, RSSBytes: info.RSS,
		StartedAt: messages.Timestamp(info.Started),
	}
}

// ServiceRow describes a service. It searches /proc for the ports and the memory.
func ServiceRow(spec child.Spec, s *child.ServiceSummary, survey *proc.Survey) messages.ServiceRow {
	row := messages.ServiceRow{
		Name: spec.Name, State: s.State, Command: spec.Line(), Cwd: spec.Dir(),
		Ports: []int{}, Restarts: s.Restarts, Status: s.Status, Error: s.Failure,
		EndReason: s.EndReason, Usage: s.Breach, RunID: s.RunID, Origin: spec.Origin,
	}
	if s.Run != nil {
		members := s.Run.WholeTree().Surveyed(survey)
		ports, hidden := survey.PortsOf(members)
		row.Pid, row.Ports, row.Unseen, row.MemoryBytes = &s.Run.Pid, ports, HiddenPorts(hidden), proc.Memory(members)
	}
	return row
}

func (a *actor) terminalRow(c *child.Child, survey *proc.Survey) messages.TerminalRow {
	h, size, output := c.Handle, c.Summary.Size, c.Handle.Streams[0]
	row := messages.TerminalRow{
		ID: h.Key, Name: c.Spec.Name, Command: c.Spec.Command, Args: c.Spec.Args, StartCwd: c.Spec.Cwd,
		Pid: h.Pid, Rows: size.Rows, Cols: size.Cols,
		CreatedAt: messages.Timestamp(h.Created), ElapsedMs: messages.MillisOf(time.Since(h.Created)),
		IdleMs: messages.MillisOf(time.Since(output.LastOutput())), NextOffset: output.End(),
		Unread: output.End() - max(output.Cursor(), output.Start()), Exited: c.Ended(),
		Activity: c.Summary.Activity, Taken: c.Summary.Taken, Origin: c.Spec.Origin,
	}
	members := h.WholeTree().Surveyed(survey)
	row.Ports, _ = survey.PortsOf(members)
	row.MemoryBytes = proc.Memory(members)
	if row.Exited {
		row.Status, row.State, row.Prompt, row.Secret = child.Status(h), messages.StateExited, nil, nil
		row.Echo = false
		return row
	}
	if a.host.Lacks.Foreground != nil {
		row.Cwd = proc.Cwd(h.Pid)
		return row
	}
	foreground := h.PTY.Foreground()
	if foreground != 0 && !proc.Exists(foreground) { // The leader of a pipeline may exit before the rest of it.
		foreground = proc.Survivor(h.Pid, foreground)
	}
	for _, pid := range []int{cmp.Or(foreground, h.Pid), h.Pid} {
		if row.Cwd == "" {
			row.Cwd = proc.Cwd(pid)
		}
		if command := proc.Command(pid); command != "" && row.Foreground == nil {
			row.Foreground = &messages.Foreground{Pid: pid, Command: command}
		}
	}
	return row
}

func questions(r *messages.QuestionList, terminals []*child.Child) *messages.Questions {
	pending := []messages.QuestionRow{}
	for _, c := range terminals {
		if c.Summary.Question == nil || c.Ended() || !r.Shows(c.Spec.Workspace) {
			continue
		}
		row := *c.Summary.Question
		row.ID, row.Name, row.Workspace = c.Handle.Key, c.Spec.Name, c.Spec.Workspace
		row.Client = cmp.Or(row.Client, c.Spec.Client)
		pending = append(pending, row)
	}
	slices.SortStableFunc(pending, func(a, b messages.QuestionRow) int { return a.AskedAt.Compare(b.AskedAt) })
	return &messages.Questions{Pending: pending}
}

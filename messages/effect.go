package messages

import (
	"cmp"
	"strconv"
	"strings"
)

// Program describes a program to start. Confirmation, the audit log and the keeper all work from this one
// description, so a new setting that applies to every kind of start belongs here.
type Program struct {
	Command string `json:"command"`
	Environment
}

// Line returns the command line, as a shell would take it.
func (p Program) Line() string {
	if p.Shell {
		return p.Command
	}
	return CommandLine(p.Command, p.Args)
}

// Input is what a request types, or writes to a stdin.
type Input struct {
	Command string   // a line for a shell, which unlike Data may be logged
	Data    string   // decoded
	Keys    []string // a click counts as one more key
}

// Effect is what confirmation and the audit log see of a request. A part that the request lacks is zero.
type Effect struct {
	Target  string // the pid, id or name of what it acts on
	Name    string // the name that it gives a new terminal
	Program *Program
	Input   *Input
	Signal  Signal // the signal that it chose, by its usual name
}

// EffectOf describes a request. A request supplies each part through the method of that name.
func EffectOf(request Request) Effect {
	effect := Effect{Target: TargetOf(request)}
	if r, ok := request.(interface{ name() string }); ok {
		effect.Name = r.name()
	}
	if r, ok := request.(interface{ program() Program }); ok {
		effect.Program = new(r.program())
	}
	if r, ok := request.(interface{ input() *Input }); ok {
		effect.Input = r.input()
	}
	if r, ok := request.(interface{ signal() Signal }); ok && r.signal() != "" {
		effect.Signal = SignalOf(r.signal().Number())
	}
	return effect
}

// TargetOf returns the pid, id or name that a request acts on, or that a reply says was started. Otherwise it is "".
func TargetOf(requestOrReply any) string {
	if r, ok := requestOrReply.(interface{ target() string }); ok {
		return r.target()
	}
	return ""
}

func (p *Process) target() string      { return strconv.Itoa(p.Pid) }
func (t *Terminal) target() string     { return t.ID }
func (s *Service) target() string      { return s.Name }
func (c *Confirmation) target() string { return c.ConfirmationID }
func (q *Question) target() string     { return q.QuestionID }
func (s *Started) target() string      { return strconv.Itoa(s.Pid) }
func (c *Created) target() string      { return c.ID }

func (r *WorkspaceStop) target() string { return *cmp.Or(r.Name, new("")) }

func (r *HistoryDelete) target() string {
	terms := []string{string(r.RunID)}
	if r.InWorkspace != nil {
		terms = append(terms, "in_workspace="+*r.InWorkspace)
	}
	if r.OlderThan != "" {
		terms = append(terms, "older_than="+string(r.OlderThan))
	}
	return strings.TrimSpace(strings.Join(terms, " "))
}

func (r *TerminalCreate) name() string { return r.Name }

func (l *Launch) program() Program       { return Program{l.Command, l.Environment} }
func (r *ProcessExec) program() Program  { return Program{r.Command, r.Environment} }
func (r *ServiceStart) program() Program { return Program{r.Command, r.Environment} }

func (r *TerminalCreate) program() Program {
	return Program{cmp.Or(r.Command, DefaultShell()), r.Environment}
}

func (w *Write) input() *Input {
	data, _ := w.Bytes() // Bad base64 is refused before anything is written.
	return &Input{Data: string(data)}
}

func (r *TerminalWrite) input() *Input {
	return &Input{Data: r.Write.input().Data, Keys: withClick(r.Click, r.Keys)}
}

func (r *TerminalRun) input() *Input {
	return &Input{Command: r.Command, Data: r.Data, Keys: withClick(r.Click, r.Keys)}
}

func (r *QuestionAnswer) input() *Input { return &Input{Data: r.Line()} }

func withClick(click *Click, keys []string) []string {
	if click == nil {
		return keys
	}
	return append([]string{"Click"}, keys...)
}

func (r *ProcessRun) input() *Input {
	if r.Data == nil {
		return nil
	}
	return &Input{Data: *r.Data}
}

func (s *Stop) signal() Signal           { return s.Signal }
func (r *ProcessSignal) signal() Signal  { return r.Signal }
func (r *ProcessControl) signal() Signal { return r.Signal }

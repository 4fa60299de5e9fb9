package terminal

import (
	"cmp"
	"math"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/history"
	"github.com/deskbrid/deskbrid/messages"
)

// These methods implement shell.Runs. A command owns all that is printed from the moment that it is typed, so that
// its echo is deleted with it. Its output is the part of that between its marks.

func (c *console) TerminalRun() messages.RunID { return c.self.Spec.RunID }

func (c *console) Unrecorded(id messages.RunID) bool { return c.self.Tape.Unrecorded(id) }

func (c *console) BeginRun(call *messages.Call, cwd string) messages.RunID {
	if c.self.Tape == nil {
		return ""
	}
	request, r := call.Request.(*messages.TerminalRun), c.self.Spec.Run(messages.CommandKind)
	r.ID, r.Command, r.Cwd = host.NewRunID(), request.Command, cwd
	r.Client, r.From[0] = cmp.Or(call.Origin.Client, r.Client), math.MaxInt64
	r.Unrecorded = r.Unrecorded || request.Record != nil && !*request.Record
	c.self.Tape.Begin(r)
	return r.ID
}

func (c *console) StartRun(id messages.RunID, from int64) {
	c.self.Tape.Update(id, func(r *history.Run) { r.From[0] = from })
}

func (c *console) EndRun(id messages.RunID, to int64, exitCode *int, duration time.Duration, breach messages.Usage) {
	c.self.Tape.Update(id, func(r *history.Run) {
		r.To[0], r.Usage = to, breach
		r.End(exitCode, duration)
	})
}

// endUntypedRun ends the run of a command that the last actor was only about to type.
func (a *actor) endUntypedRun() {
	if id := a.self.Tape.Inner(); !a.shell.Follows(id) {
		a.self.Tape.End(id, nil, time.Now(), messages.Usage{})
	}
}

package store

import (
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// Offsets is a place on a tape: how much of stdout and of stderr lies before it. A terminal has only stdout.
type Offsets [2]int64

// Stream is an index into Offsets, or Both.
type Stream int

// Both is the two streams in the order of arrival.
const Both Stream = -1

// In returns the offset in one stream.
func (o Offsets) In(stream Stream) int64 {
	if stream == Both {
		return o[0] + o[1]
	}
	return o[stream]
}

// Run is a row of runs. Its JSON is kept in ledgers, so the names never change.
type Run struct {
	ID      messages.RunID   `json:"id"`
	Tape    messages.RunID   `json:"tape"`
	Kind    messages.RunKind `json:"kind"`
	Name    string           `json:"name,omitempty"`
	Command string           `json:"command"`
	Cwd     string           `json:"cwd"`
	messages.Origin

	State    messages.RunState `json:"state"`
	ExitCode *int              `json:"exit_code,omitempty"`
	Duration messages.Millis   `json:"duration_ms,omitempty"` // once it has ended
	Touched  time.Time         `json:"touched,omitzero"`
	From     Offsets           `json:"from"`
	To       Offsets           `json:"to"`

	messages.Usage

	// Settled says that its end has been stored. If its row is missing now, it was deleted and must not come back.
	Settled bool `json:"settled,omitempty"`
}

// Started returns the time in the run's id.
func (r *Run) Started() time.Time {
	id, _ := ulid.Parse(strings.TrimPrefix(string(r.ID), messages.RunPrefix)) // The daemon made it.
	return id.Timestamp()
}

// firstID returns the lowest id of a run that starts at a time, or later.
func firstID(t time.Time) messages.RunID {
	var id ulid.ULID
	ms := t.Add(time.Millisecond - 1).UnixMilli()
	_ = id.SetTime(min(uint64(max(ms, 0)), ulid.MaxTime())) // It fails only beyond MaxTime.
	return messages.RunID(messages.RunPrefix + strings.ToLower(id.String()))
}

// Row describes the run to a client.
func (r *Run) Row() messages.RunRow {
	row := messages.RunRow{
		RunID: r.ID, Kind: r.Kind, Name: r.Name, Command: r.Command, Cwd: r.Cwd, Origin: r.Origin,
		StartedAt: messages.Timestamp(r.Started()), DurationMs: r.Duration, State: r.State, ExitCode: r.ExitCode,
		OutputBytes: r.To.In(Both) - r.From.In(Both), Usage: r.Usage,
	}
	switch r.State {
	case messages.RunRunning:
		row.DurationMs = max(0, messages.MillisOf(time.Since(r.Started())))
	case messages.RunLost:
		row.DurationMs = max(0, messages.MillisOf(r.Touched.Sub(r.Started())))
	}
	return row
}

// Filter chooses runs. All that is set must hold.
type Filter struct {
	ID        messages.RunID
	Tape      messages.RunID
	Workspace *string
	Command   string // a part of it
	Failed    bool
	Before    messages.RunID
	// NewerThan and OlderThan are times of the start.
	NewerThan, OlderThan messages.Time
}

// sql returns the filter's condition. What a client has given is only ever a value in it.
func (f Filter) sql() (condition string, values args) {
	condition = "true"
	add := func(wanted bool, term string, value ...any) {
		if wanted {
			condition, values = condition+" AND "+term, append(values, value...)
		}
	}
	add(f.ID != "", "id = ?", f.ID)
	add(f.Tape != "", "tape = ?", f.Tape)
	add(f.Workspace != nil, "workspace = ?", f.Workspace)
	add(f.Command != "", "instr(command, ?)", f.Command)
	add(f.Failed, "exit_code != 0")
	add(f.Before != "", "id < ?", f.Before)
	add(f.NewerThan != "", "id >= ?", firstID(f.NewerThan.Value().Add(1)))
	add(f.OlderThan != "", "id < ?", firstID(f.OlderThan.Value()))
	return condition, values
}

// Runs returns the newest runs that pass a filter, newest first.
func (s *Store) Runs(filter Filter, limit int) (runs []Run, err error) {
	err = s.use(func(c *conn) { runs = c.runs(filter, limit) })
	return runs, err
}

func (c *conn) runs(filter Filter, limit int) (runs []Run) {
	var r Run
	var daemon *string
	var touched int64
	condition, values := filter.sql()
	alive := daemons{}
	c.each(`SELECT id, tape, kind, name, command, cwd, workspace, client, daemon, exit_code, duration_ms, touched,
		stdout_from, stderr_from, stdout_to, stderr_to, limit_hit, cpu_ms, peak_memory
		FROM runs WHERE `+condition+` ORDER BY id DESC`, values,
		func() bool {
			r.State, r.Touched = alive.state(daemon), time.UnixMicro(touched)
			runs = append(runs, r)
			return len(runs) < limit
		},
		&r.ID, &r.Tape, &r.Kind, &r.Name, &r.Command, &r.Cwd, &r.Workspace, &r.Client, &daemon, &r.ExitCode,
		&r.Duration, &touched, &r.From[0], &r.From[1], &r.To[0], &r.To[1], &r.Limit, &r.CPUMs, &r.PeakMemoryBytes)
	return runs
}

// daemons remembers which daemons were found alive, for the length of one query.
type daemons map[string]bool

// state returns the state of a run from its daemon column. Nobody can write that a run is lost at the time that it
// happens, so each reader asks the kernel.
func (alive daemons) state(daemon *string) messages.RunState {
	if daemon == nil {
		return messages.RunEnded
	}
	if _, asked := alive[*daemon]; !asked {
		alive[*daemon] = proc.Lives(*daemon)
	}
	if alive[*daemon] {
		return messages.RunRunning
	}
	return messages.RunLost
}

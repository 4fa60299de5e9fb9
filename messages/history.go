package messages

import (
	"errors"
	"strings"
	"time"
)

// RunPrefix begins every run's id. The rest is a lower-case ULID, so ids sort by the time at which runs started.
const RunPrefix = "run_"

// RunID names a run in the history.
type RunID string

// Valid reports whether id has the form of a run's id.
func (id RunID) Valid() bool {
	const length, digits = 26, "0123456789abcdefghjkmnpqrstvwxyz"
	ulid, ok := strings.CutPrefix(string(id), RunPrefix)
	return ok && len(ulid) == length && ulid[0] <= '7' && strings.Trim(ulid, digits) == ""
}

// Recorded is the part of a reply that names its run.
type Recorded struct {
	RunID RunID `json:"run_id,omitempty" doc:"its run in the history"`
}

// Time is a moment in the form of RFC 3339, as replies give it.
type Time string

// Value returns the moment, or the zero time if t is not one.
func (t Time) Value() time.Time {
	value, _ := time.Parse(time.RFC3339, string(t))
	return value
}

// Check reports why t is not a moment.
func (t Time) Check() error {
	if _, err := time.Parse(time.RFC3339, string(t)); err != nil {
		return errors.New("must be a timestamp with its zone, such as 2026-06-27T12:00:00Z")
	}
	return nil
}

// RunKind says what a run is.
type RunKind string

// The kinds of runs.
const (
	ProcessKind  RunKind = "process"
	ServiceKind  RunKind = "service" // one process of a service
	TerminalKind RunKind = "terminal"
	CommandKind  RunKind = "command" // of terminal.run
)

// RunState says whether a run is over.
type RunState string

// The states of a run.
const (
	RunRunning RunState = "running"
	RunEnded   RunState = "ended"
	RunLost    RunState = "lost" // its daemon died first
)

// HistoryList is history.list.
type HistoryList struct {
	returns[Runs]
	Narrowed
	RunID     RunID   `json:"run_id,omitempty" doc:"only this run"`
	Command   string  `json:"command,omitempty" doc:"only those whose command contains this text"`
	Failed    bool    `json:"failed,omitempty" doc:"only those whose exit code is not 0"`
	NewerThan Time    `json:"newer_than,omitempty" doc:"only those that started after this timestamp"`
	Grep      Pattern `json:"grep,omitempty" doc:"only those with a line of output that matches"`
	MaxRuns   int     `json:"max_runs,omitempty" range:"1,10000" default:"50" doc:"at most this many"`
	Before    RunID   `json:"before,omitempty" doc:"only those older than this run_id; give the last of one page to get the next"`
}

func (r *HistoryList) check(given) error {
	if r.Before != "" && !r.Before.Valid() {
		return invalid("before", "must be the run_id of a run")
	}
	return nil
}

// Runs is the reply to history.list.
type Runs struct {
	Runs []RunRow `json:"runs" doc:"one row a run, newest first"`
}

// RunRow describes a run.
type RunRow struct {
	RunID   RunID   `json:"run_id"`
	Kind    RunKind `json:"kind" doc:"process, service, terminal or command"`
	Name    string  `json:"name,omitempty" doc:"of its terminal or service"`
	Command string  `json:"command" doc:"its command line"`
	Cwd     string  `json:"cwd" doc:"where it started"`
	Origin
	StartedAt   time.Time `json:"started_at"`
	DurationMs  Millis    `json:"duration_ms" doc:"so far; if it is lost, until its last output"`
	State       RunState  `json:"state" doc:"running, ended, or lost if the daemon died first"`
	ExitCode    *int      `json:"exit_code" doc:"null while it runs or if unknown; 128+n after death by signal n"`
	OutputBytes int64     `json:"output_bytes" doc:"bytes that it printed, stored or not"`
	Matches     []string  `json:"matches,omitempty" doc:"with grep: the first three lines that match"`
	Usage
}

// Asciicast is the format in which history.read gives output with its timing: the lines of an asciicast v2 file.
const Asciicast Format = "asciicast"

// HistoryRead is history.read.
type HistoryRead struct {
	returns[Output]
	RunID    RunID  `json:"run_id" required:"true" doc:"the run"`
	Stream   string `json:"stream,omitempty" enum:"both,stdout,stderr" default:"both" doc:"the stream to read; both gives the two in the order of arrival"`
	Offset   int64  `json:"offset,omitempty" range:"-9007199254740991,9007199254740991" doc:"read from here, counted from the run's start; negative counts from its end"`
	MaxBytes int    `json:"max_bytes,omitempty" range:"4,9007199254740991" default:"1048576" doc:"at most this many bytes of the stream; with grep, of the lines that are returned"`
	Format   Format `json:"format,omitempty" enum:"text,raw,base64,asciicast" default:"text" doc:"text has escapes and redraws removed, raw is as printed, base64 is exact, asciicast adds the timing"`
	Filter
}

func (r *HistoryRead) check(given) error {
	if r.Grep != "" && (r.Format == Base64 || r.Format == Asciicast) {
		return invalid("grep", "works on text, so it cannot go with format %s", r.Format)
	}
	return nil
}

// HistoryDelete is history.delete.
type HistoryDelete struct {
	returns[Deleted]
	RunID RunID `json:"run_id,omitempty" doc:"only this run; a terminal takes its commands with it"`
	Narrowed
	OlderThan Time `json:"older_than,omitempty" doc:"only those that started before this timestamp"`
}

func (r *HistoryDelete) check(has given) error {
	switch {
	case has("run_id") && r.RunID == "": // An unset variable in a script must not widen a deletion.
		return invalid("run_id", "must not be empty")
	case r.RunID == "" && r.InWorkspace == nil && r.OlderThan == "":
		return InvalidParams.Errorf(`give at least one of "run_id", "in_workspace" and "older_than"`)
	}
	return nil
}

// Deleted is the reply to history.delete.
type Deleted struct {
	Deleted int `json:"deleted" doc:"how many runs are gone"`
	Skipped int `json:"skipped" doc:"how many were left because they are still running"`
}

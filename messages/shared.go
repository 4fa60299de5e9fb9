package messages

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
)

// Environment is what every start takes besides its command.
type Environment struct {
	Args []string          `json:"args,omitempty" doc:"its arguments, one string each"`
	Cwd  string            `json:"cwd,omitempty" doc:"its working directory; by default the daemon's"`
	Env  map[string]string `json:"env,omitempty" doc:"variables that add to and override the daemon's environment"`

	Record *bool   `json:"record,omitempty" doc:"false keeps its output out of the history"`
	Shell  bool    `json:"shell,omitempty" doc:"command is a line for bash, else sh; not with args"`
	Limits *Limits `json:"limits,omitempty" doc:"bounds for its whole tree"`
}

func (e *Environment) checkWith(command string) error {
	hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }
	switch {
	case e.Shell && len(e.Args) > 0:
		return invalid("args", "cannot go with shell: put the whole line in command")
	case e.Shell && command == "":
		return invalid("shell", "needs a command")
	case hasNUL(command):
		return invalid("command", "must not contain a NUL byte")
	case hasNUL(e.Cwd):
		return invalid("cwd", "must not contain a NUL byte")
	case slices.ContainsFunc(e.Args, hasNUL):
		return invalid("args", "must not contain a NUL byte")
	}
	for name, value := range e.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return invalid("env", "has a name that is empty or contains = or a NUL byte")
		}
		if hasNUL(value) {
			return invalid("env", "has a NUL byte in the value of %.64q", name)
		}
	}
	return nil
}

// StopStyle is how a process or a service likes to be stopped.
type StopStyle struct {
	StopSignal    Signal `json:"stop_signal,omitempty" doc:"what a stop sends first; by default TERM"`
	StopMainFirst bool   `json:"stop_main_first,omitempty" doc:"only its main process gets that at first; the rest follow when it has gone or KILL is due"`
}

// Filter keeps some lines of text.
type Filter struct {
	Grep    Pattern `json:"grep,omitempty" doc:"keep only the lines of text that match"`
	Context int     `json:"context,omitempty" range:"0,10000" doc:"lines to keep around each match of grep"`
}

// Budget bounds the output of a run.
type Budget struct {
	MaxBytes int `json:"max_bytes,omitempty" range:"4,67108864" default:"32768" doc:"most bytes of text a stream; longer output keeps its head and tail"`
	Filter
}

// Read is what terminal.read, process.read and service.read share.
type Read struct {
	Timeout      Millis `json:"timeout,omitempty" doc:"wait this long for data"`
	Offset       *int64 `json:"offset,omitempty" range:"-9007199254740991,9007199254740991" doc:"read from here and consume nothing; negative counts from the end. Without it, read from the shared cursor and move it"`
	MaxBytes     int    `json:"max_bytes,omitempty" range:"4,9007199254740991" default:"1048576" doc:"at most this many bytes of the stream"`
	Format       Format `json:"format,omitempty" enum:"raw,text,base64" default:"raw" doc:"raw is as printed, text has escapes and redraws removed, base64 is exact"`
	Peek         bool   `json:"peek,omitempty" doc:"read from the shared cursor and leave it where it is"`
	MaxJSONBytes int    `json:"max_json_bytes,omitempty" range:"1024,9007199254740991" doc:"read less if data would take more bytes than this once escaped"`
	Filter
}

func (r *Read) check(given) error {
	switch {
	case r.Grep != "" && r.Format == Base64:
		return invalid("grep", "works on text, so it cannot go with format base64")
	case r.Grep != "" && r.MaxJSONBytes > 0:
		return invalid("grep", "returns whole lines, so it cannot go with max_json_bytes")
	}
	return nil
}

// Output is the reply to a read.
type Output struct {
	Data       string `json:"data" doc:"the output"`
	EOF        bool   `json:"eof" doc:"the stream has ended and this reply reaches its end"`
	NextOffset int64  `json:"next_offset" doc:"the offset at which to read on"`
	Dropped    int64  `json:"dropped" doc:"bytes before data that were overwritten before they were read, or that the history did not keep"`
	Bytes      int64  `json:"bytes,omitempty" doc:"with max_json_bytes: how many bytes of the stream data stands for"`
	Remaining  int64  `json:"remaining_bytes,omitempty" doc:"with max_json_bytes: bytes left to read after next_offset"`
	Closed     bool   `json:"closed,omitempty" doc:"with max_json_bytes: the stream has ended, though this reply may not reach its end"`
	RunID      RunID  `json:"run_id,omitempty" doc:"with dropped, from a buffer: the run whose history may still have those bytes"`
}

// Write is what terminal.write and process.write share.
type Write struct {
	Data    string  `json:"data,omitempty" doc:"the bytes to write"`
	Format  Format  `json:"format,omitempty" enum:"raw,base64" default:"raw" doc:"how data is encoded"`
	Timeout *Millis `json:"timeout,omitempty" default:"5000" doc:"how long the program has to take the input"`
}

// Bytes returns the decoded data.
func (w *Write) Bytes() ([]byte, error) {
	if w.Format != Base64 {
		return []byte(w.Data), nil
	}
	data, err := base64.StdEncoding.DecodeString(w.Data)
	if err != nil {
		return nil, invalid("data", "is not base64: %v", err)
	}
	return data, nil
}

// Written is the reply to a write.
type Written struct {
	Written int `json:"written" doc:"bytes written"`
}

// Stop is what process.stop and terminal.kill share.
type Stop struct {
	Timeout *Millis `json:"timeout,omitempty" doc:"the grace period before KILL; by default process.stop_timeout_ms"`
	Scope   Scope   `json:"scope,omitempty" enum:"tree,process" doc:"tree (the default for what the daemon started) takes every descendant; process spares them"`
	Signal  Signal  `json:"signal,omitempty" doc:"what to send first; by default its stop_signal or TERM, and HUP for a terminal"`
	Once    bool    `json:"once,omitempty" doc:"send only that signal and reply at once: KILL never follows"`
}

func (s *Stop) check(has given) error {
	if s.Once && has("timeout") {
		return invalid("timeout", "cannot go with once, after which nothing is awaited")
	}
	return nil
}

// Stopped is the reply to a stop or a kill.
type Stopped struct {
	Status
	Escalated bool   `json:"escalated" doc:"KILL was needed"`
	Unseen    string `json:"unseen,omitempty" doc:"the orphans that still run because the kernel hides whose they are"`
	RunID     RunID  `json:"run_id,omitempty" doc:"its run in the history"`
}

// checkName keeps names fit for a table, a log line and an actor's path.
func checkName(param, name string) error {
	if len(name) > maxName {
		return invalid(param, "must be at most %d bytes long", maxName)
	}
	if strings.ContainsFunc(name, func(r rune) bool { return r == '/' || unicode.IsControl(r) }) {
		return invalid(param, "must not contain / or a control character")
	}
	return nil
}

package v2

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/deskbrid/deskbrid/messages"
)

// An action says how to make a native request.
type action struct {
	native   string            // the native action's name, if it differs
	names    map[string]string // each parameter's native name
	required []string          // parameters that v2 requires and the native action does not
	adapt    func(r *request, native messages.Object) error
}

type names = map[string]string

var actions = map[string]action{
	"subscribe":   {native: "event.subscribe", required: []string{"events"}, adapt: keepKnownEvents},
	"unsubscribe": {native: "event.unsubscribe", required: []string{"events"}, adapt: keepKnownEvents},

	"process.list":   {},
	"process.start":  {names: names{"command": "args", "workdir": "cwd", "env": "env"}, adapt: splitCommand},
	"process.stop":   {names: names{"pid": "pid", "signal": "signal"}, adapt: stop("TERM", messages.ScopeProcess)},
	"process.signal": {names: names{"pid": "pid", "signal": "signal"}, adapt: signal("TERM")},
	"process.exists": {names: names{"pid": "pid"}, required: []string{"pid"}},
	"process.wait":   {names: names{"pid": "pid", "timeout_ms": "timeout"}, adapt: withDefault("timeout", 30000)},

	"terminal.create": {
		names: names{"shell": "command", "cwd": "cwd", "env": "env", "rows": "rows", "cols": "cols"},
		adapt: withDefault("buffer_size", 1<<20),
	},
	"terminal.write":  {names: names{"terminal_id": "id", "input": "data"}, required: []string{"input"}},
	"terminal.read":   {names: names{"terminal_id": "id", "max_bytes": "max_bytes"}, adapt: limitRead},
	"terminal.resize": {names: names{"terminal_id": "id", "rows": "rows", "cols": "cols"}},
	"terminal.list":   {adapt: withDefault("all", true)},
	"terminal.kill":   {names: names{"terminal_id": "id", "signal": "signal"}, adapt: stop("HUP", messages.ScopeTree)},
}

func set(native messages.Object, name string, value any) {
	native[name] = messages.AppendLine(nil, value)
}

func withDefault(name string, value any) func(*request, messages.Object) error {
	return func(_ *request, native messages.Object) error {
		native[name] = native.Take(name)
		if native[name] == nil {
			set(native, name, value)
		}
		return nil
	}
}

// expandHome reads a cwd of ~ or ~/… as the earlier program did.
func expandHome(native messages.Object) {
	var cwd string
	_ = json.Unmarshal(native["cwd"], &cwd) // The native action reports a wrong type.
	if home, err := os.UserHomeDir(); err == nil && (cwd == "~" || strings.HasPrefix(cwd, "~/")) {
		set(native, "cwd", home+cwd[1:])
	}
}

// keepKnownEvents drops the filters for desktop events, which this daemon never sends.
func keepKnownEvents(r *request, native messages.Object) error {
	var filters []string
	err := r.option("events", "an array of strings", &filters)
	matchesNothing := func(filter string) bool { return len(messages.MatchEvents(filter)) == 0 }
	set(native, "events", slices.DeleteFunc(filters, matchesNothing))
	return err
}

func splitCommand(_ *request, native messages.Object) error {
	var words []json.RawMessage
	if json.Unmarshal(native["args"], &words) != nil || len(words) == 0 {
		return messages.InvalidParams.Errorf(`parameter "command" must be an array of the program and its arguments`)
	}
	native["command"] = words[0]
	set(native, "args", words[1:])
	return nil
}

// signal returns an adapter that defaults the signal to fallback. It also accepts a signal by its number, which is
// how replies give it.
func signal(fallback messages.Signal) func(*request, messages.Object) error {
	return func(r *request, native messages.Object) error {
		var number json.Number
		if json.Unmarshal(native["signal"], &number) == nil {
			if n, err := strconv.Atoi(number.String()); err == nil {
				set(native, "signal", messages.SignalOf(syscall.Signal(n)))
			}
		}
		return withDefault("signal", fallback)(r, native)
	}
}

func stop(fallback messages.Signal, scope messages.Scope) func(*request, messages.Object) error {
	return func(r *request, native messages.Object) error {
		set(native, "once", true)
		set(native, "scope", scope)
		return signal(fallback)(r, native)
	}
}

func limitRead(r *request, native messages.Object) error {
	const envelope = 1 << 10 // all of a reply but its output and the two ids
	flush := true
	err := r.option("flush", "true or false", &flush)
	set(native, "peek", !flush)
	// An id that is longer than this names no terminal.
	set(native, "max_json_bytes", maxReply-envelope-len(r.id)-min(len(native["id"]), envelope))
	return err
}

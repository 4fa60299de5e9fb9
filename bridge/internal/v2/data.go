package v2

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/deskbrid/deskbrid/messages"
)

type (
	started struct {
		Pid     int      `json:"pid"`
		Command []string `json:"command"`
	}
	signalled struct {
		Stopped    int            `json:"stopped,omitempty"`
		Signaled   int            `json:"signaled,omitempty"`
		TerminalID string         `json:"terminal_id,omitempty"`
		Killed     bool           `json:"killed,omitempty"`
		Signal     syscall.Signal `json:"signal"`
	}
	existence struct {
		Pid    int  `json:"pid"`
		Exists bool `json:"exists"`
	}
	waited struct {
		Pid       int              `json:"pid"`
		Exited    bool             `json:"exited"`
		ElapsedMs *messages.Millis `json:"elapsed_ms,omitempty"`
		TimeoutMs *messages.Millis `json:"timeout_ms,omitempty"`
	}
	size struct {
		TerminalID string `json:"terminal_id"`
		Rows       int    `json:"rows"`
		Cols       int    `json:"cols"`
	}
	created struct {
		size
		Pid       int    `json:"pid"`
		Shell     string `json:"shell"`
		CreatedAt uint64 `json:"created_at"`
	}
	written struct {
		TerminalID   string `json:"terminal_id"`
		BytesWritten int    `json:"bytes_written"`
	}
	output struct {
		TerminalID string `json:"terminal_id"`
		Output     string `json:"output"`
		Bytes      int64  `json:"bytes"`
		Remaining  int64  `json:"remaining_bytes"`
		Closed     bool   `json:"closed"`
		Dropped    int64  `json:"dropped_bytes,omitempty"`
	}
)

// data translates a native reply. Long strings and lists are cut according to limit.
func (r *request) data(result any, limit int) any {
	switch q := r.native.Request.(type) {
	case *messages.ProcessList:
		return listProcesses(result.(*messages.Processes).Processes, limit)
	case *messages.ProcessStart:
		words := append([]string{q.Command}, q.Args[:min(len(q.Args), limit)]...)
		for i, word := range words {
			words[i] = messages.Clip(word, limit)
		}
		return started{result.(*messages.Started).Pid, words}
	case *messages.ProcessStop:
		return signalled{Stopped: q.Pid, Signal: q.Signal.Number()}
	case *messages.ProcessSignal:
		return signalled{Signaled: q.Pid, Signal: q.Signal.Number()}
	case *messages.ProcessExists:
		return existence{q.Pid, result.(*messages.Existence).Exists}
	case *messages.ProcessWait:
		if !result.(*messages.Waited).Exited {
			return waited{Pid: q.Pid, TimeoutMs: q.Timeout}
		}
		return waited{Pid: q.Pid, Exited: true, ElapsedMs: new(messages.MillisOf(time.Since(r.began)))}
	case *messages.TerminalCreate:
		t := result.(*messages.Created)
		return describeTerminal(size{t.ID, q.Rows, q.Cols}, t.Pid, cmp.Or(q.Command, messages.DefaultShell()))
	case *messages.TerminalWrite:
		return written{q.ID, result.(*messages.Written).Written}
	case *messages.TerminalRead:
		o := result.(*messages.Output)
		return output{q.ID, o.Data, o.Bytes, o.Remaining, o.Closed, o.Dropped}
	case *messages.TerminalResize:
		return size{q.ID, q.Rows, q.Cols}
	case *messages.TerminalList:
		return listTerminals(result.(*messages.Terminals).Sessions, limit)
	case *messages.TerminalKill:
		return signalled{TerminalID: q.ID, Killed: true, Signal: q.Signal.Number()}
	}
	return result
}

// describeTerminal takes the creation time from the terminal's id, so that create and list agree on it.
func describeTerminal(s size, pid int, shell string) created {
	id := ulid.MustParse(strings.TrimPrefix(s.TerminalID, messages.TerminalPrefix))
	return created{s, pid, shell, id.Time() / 1000}
}

type (
	processes struct {
		Processes []processRow `json:"processes"`
		Omitted   int          `json:"omitted,omitempty"`
	}
	processRow struct {
		User    string `json:"user"`
		Pid     int    `json:"pid"`
		CPU     string `json:"cpu"`
		Mem     string `json:"mem"`
		Command string `json:"command"`
	}
)

const maxProcesses = 200

// listProcesses prefers the daemon's own processes, and then the newest: a client looks for what it has just
// started.
func listProcesses(all []messages.ProcessRow, limit int) processes {
	slices.SortFunc(all, func(a, b messages.ProcessRow) int { return b.StartedAt.Compare(a.StartedAt) })
	rows := takePreferred(all, maxProcesses, func(p messages.ProcessRow) bool { return p.Tracked })
	slices.SortFunc(rows, func(a, b messages.ProcessRow) int { return a.Pid - b.Pid })
	list := processes{Omitted: len(all) - len(rows)}
	percent := func(f float64) string { return strconv.FormatFloat(f, 'f', 1, 64) }
	for _, p := range rows {
		list.Processes = append(list.Processes, processRow{
			User:    messages.Clip(p.User, limit),
			Pid:     p.Pid,
			CPU:     percent(p.CPUPercent),
			Mem:     percent(p.MemoryPercent),
			Command: messages.Clip(p.Command, limit),
		})
	}
	return list
}

type (
	terminals struct {
		Terminals []terminalRow `json:"terminals"`
		Omitted   int           `json:"omitted,omitempty"`
	}
	terminalRow struct {
		created
		Cwd           string `json:"cwd"`
		Closed        bool   `json:"closed"`
		BufferedBytes int64  `json:"buffered_bytes"`
	}
)

// listTerminals prefers running terminals, and then the newest. Paths are cut before any row is dropped.
func listTerminals(all []messages.TerminalRow, limit int) terminals {
	const minPathLen = 64
	slices.SortFunc(all, func(a, b messages.TerminalRow) int { return strings.Compare(b.ID, a.ID) })
	rows := takePreferred(all, 5*limit, func(t messages.TerminalRow) bool { return !t.Exited })
	slices.SortFunc(rows, func(a, b messages.TerminalRow) int { return strings.Compare(a.ID, b.ID) })
	list := terminals{Terminals: []terminalRow{}, Omitted: len(all) - len(rows)}
	clip := func(path string) string { return messages.Clip(path, max(limit, minPathLen)) }
	for _, t := range rows {
		list.Terminals = append(list.Terminals, terminalRow{
			created:       describeTerminal(size{t.ID, t.Rows, t.Cols}, t.Pid, clip(t.Command)),
			Cwd:           clip(cmp.Or(t.StartCwd, t.Cwd)),
			Closed:        t.Exited,
			BufferedBytes: t.Unread,
		})
	}
	return list
}

// takePreferred returns at most n rows: the preferred ones, and then the others.
func takePreferred[T any](rows []T, n int, preferred func(T) bool) []T {
	var first, rest []T
	for _, row := range rows {
		if preferred(row) {
			first = append(first, row)
		} else {
			rest = append(rest, row)
		}
	}
	return append(first, rest...)[:min(n, len(rows))]
}

package messages

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Limits of the protocol.
const (
	MaxLine       = 8 << 20 // bytes in a request line
	MaxPattern    = 4 << 10 // bytes in a pattern
	MinBufferSize = 1 << 10
	MaxBufferSize = 64 << 20
	maxName       = 128
)

// Millis is a length of time in milliseconds.
type Millis int64

// Duration converts m. It saturates at a century, so that deadlines cannot overflow.
func (m Millis) Duration() time.Duration {
	const century = 100 * 365 * 24 * 3600 * 1000
	return time.Duration(min(m, century)) * time.Millisecond
}

// MillisOf converts d, rounding down.
func MillisOf(d time.Duration) Millis { return Millis(d.Milliseconds()) }

// Timestamp returns t as it goes on the wire: in UTC, to the millisecond.
func Timestamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// Signal is a signal's name, in any letter case, with or without SIG.
type Signal string

// Number returns the signal's number, or 0 if there is no such signal.
func (s Signal) Number() syscall.Signal {
	return unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(string(s)), "SIG"))
}

// Check reports why s is not a signal.
func (s Signal) Check() error {
	if s.Number() == 0 {
		return fmt.Errorf("%.32q is not a signal's name, such as TERM, HUP, INT, KILL or USR1", s)
	}
	return nil
}

// SignalOf names a signal. Real-time signals, which have no name, give their number.
func SignalOf(sig syscall.Signal) Signal {
	if name := unix.SignalName(sig); name != "" {
		return Signal(strings.TrimPrefix(name, "SIG"))
	}
	return Signal(fmt.Sprint(int(sig)))
}

// Status is how a process ended.
type Status struct {
	ExitCode *int   `json:"exit_code" doc:"null while it runs or if unknown; 128+n after death by signal n"`
	Signal   Signal `json:"signal,omitempty" doc:"the signal that ended it"`
}

// StatusOf converts the kernel's wait status.
func StatusOf(ws syscall.WaitStatus) Status {
	if ws.Signaled() {
		return Status{ExitCode: new(128 + int(ws.Signal())), Signal: SignalOf(ws.Signal())}
	}
	return Status{ExitCode: new(ws.ExitStatus())}
}

// Format is how bytes are encoded in a JSON string.
type Format string

// The formats of output and input.
const (
	Raw    Format = "raw"
	Text   Format = "text"
	Base64 Format = "base64"
)

// Scope is how far a stop reaches.
type Scope string

// The scopes of a stop.
const (
	ScopeTree    Scope = "tree"
	ScopeProcess Scope = "process"
)

// Reason is why a wait or a run came back.
type Reason string

// The reasons.
const (
	ReasonExit    Reason = "exit"
	ReasonKilled  Reason = "killed"
	ReasonPattern Reason = "pattern"
	ReasonPort    Reason = "port"
	ReasonTimeout Reason = "timeout"
	ReasonScreen  Reason = "screen"
	ReasonIdle    Reason = "idle"
	ReasonDone    Reason = "done"
	ReasonInput   Reason = "input"
)

package messages

import "time"

// DebugTree is debug.tree.
type DebugTree struct {
	returns[Actors]
}

// Actors is the reply to debug.tree.
type Actors struct {
	Actors []ActorRow `json:"actors" doc:"one row an actor"`
}

// ActorRow describes an actor.
type ActorRow struct {
	Path string `json:"path" doc:"its parents' names and its own, joined by /"`
	Kind string `json:"kind"`
	Vitals
	Mailbox   int   `json:"mailbox" doc:"messages waiting"`
	Processed int64 `json:"processed" doc:"messages handled"`
	Restarts  int   `json:"restarts" doc:"panics survived"`
}

// Vitals is the state that an actor reports after each message.
type Vitals struct {
	State       string `json:"state"`
	Pid         int    `json:"pid,omitempty" doc:"its child, or a connection's peer"`
	Name        string `json:"name,omitempty" doc:"of its terminal or service"`
	Command     string `json:"command,omitempty" doc:"its child's command line"`
	OutputBytes int64  `json:"output_bytes,omitempty" doc:"what its child has printed so far"`
}

// Actor names the subject of a request.
type Actor struct {
	Path string `json:"path" required:"true" doc:"the actor's path, or an end of it that is unique, such as a pid or an id"`
}

// DebugInspect is debug.inspect.
type DebugInspect struct {
	returns[ActorDetail]
	Actor
}

// ActorDetail is the reply to debug.inspect.
type ActorDetail struct {
	ActorRow
	Waiters     []Waiter  `json:"waiters" doc:"requests that are parked here"`
	Timers      []Timer   `json:"timers" doc:"timeout messages on their way"`
	Buffers     []Buffer  `json:"buffers"`
	LastFailure *Incident `json:"last_failure" doc:"its last panic, or null"`
}

// Waiter is a parked request.
type Waiter struct {
	Action   string `json:"action"`
	PeerPid  int    `json:"peer_pid"`
	WaitedMs Millis `json:"waited_ms"`
}

// Timer is a timeout message that has not arrived yet.
type Timer struct {
	Name  string `json:"name"`
	DueMs Millis `json:"due_ms"`
}

// Buffer is the use of one stream's or connection's buffer.
type Buffer struct {
	Name     string `json:"name"`
	Used     int64  `json:"used"`
	Capacity int64  `json:"capacity"`
}

// Incident is a panic.
type Incident struct {
	Time    time.Time `json:"time"`
	Message string    `json:"message" doc:"the type of the message being handled"`
	Reason  string    `json:"reason"`
}

// DebugCrash is debug.crash.
type DebugCrash struct {
	returns[Done]
	Actor
	Again int  `json:"again,omitempty" doc:"panic this many more times, each as soon as the actor is restarted"`
	Hang  bool `json:"hang,omitempty" doc:"block for ever in place of the panic; there is no reply"`
}

// DebugTrace is debug.trace.
type DebugTrace struct {
	returns[Done]
	Path string `json:"path,omitempty" doc:"only messages to this actor and those below it"`
}

// Trace is one message that an actor has handled.
type Trace struct {
	Sender     string `json:"sender" doc:"empty for what comes from a socket, a child or the clock"`
	Receiver   string `json:"receiver"`
	Type       string `json:"type"`
	DurationUs int64  `json:"duration_us"`
}

// DebugProfile is debug.profile.
type DebugProfile struct {
	returns[Profile]
	Kind     string `json:"kind,omitempty" enum:"cpu,heap,goroutine" default:"cpu" doc:"what to profile"`
	Duration Millis `json:"duration,omitempty" range:"1,600000" default:"5000" doc:"how long a CPU profile samples"`
}

// Profile is the reply to debug.profile.
type Profile struct {
	Profile []byte `json:"profile" doc:"in pprof's format, as base64"`
}

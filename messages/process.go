package messages

import "time"

// Launch is what process.start and process.run share.
type Launch struct {
	Command string `json:"command" required:"true" doc:"the program, looked up in the child's PATH; no shell runs it unless shell is true"`
	Environment
	Capture    *bool  `json:"capture,omitempty" doc:"keep stdout and stderr; by default process.capture_stdio, and true for a run"`
	Stdin      bool   `json:"stdin,omitempty" doc:"keep a pipe to its stdin open for process.write"`
	BufferSize int    `json:"buffer_size,omitempty" range:"1024,67108864" doc:"bytes kept of each stream; by default process.buffer_size"`
	KillAfter  Millis `json:"kill_after,omitempty" range:"1,9007199254740991" doc:"stop its tree after this long, client or no client"`
	StopStyle
}

func (l *Launch) check(given) error { return l.checkWith(l.Command) }

// ProcessStart is process.start.
type ProcessStart struct {
	returns[Started]
	Launch
}

// Started is the reply to process.start.
type Started struct {
	Pid   int   `json:"pid" doc:"the new process"`
	RunID RunID `json:"run_id,omitempty" doc:"its run in the history"`
}

// ProcessRun is process.run.
type ProcessRun struct {
	returns[Ran]
	Launch
	Data    *string `json:"data,omitempty" doc:"the whole of its stdin"`
	Timeout *Millis `json:"timeout,omitempty" default:"30000" doc:"return after this long, and leave it running"`
	Budget
}

// Ran is the reply to process.run.
type Ran struct {
	Started
	Waited
	Stdout       string `json:"stdout" doc:"its output, as text"`
	Stderr       string `json:"stderr" doc:"its error output, as text"`
	OmittedBytes int64  `json:"omitted_bytes" doc:"bytes left out to fit max_bytes, over both streams"`
	Unrecorded   bool   `json:"unrecorded,omitempty" doc:"the history does not keep its output, since record was false"`
}

// Process names the subject of a request.
type Process struct {
	Pid int `json:"pid" required:"true" range:"1,2147483647" doc:"the process"`
}

// ProcessID returns the pid that the request is about.
func (p *Process) ProcessID() int { return p.Pid }

// ProcessWait is process.wait.
type ProcessWait struct {
	returns[Waited]
	Process
	Timeout *Millis `json:"timeout,omitempty" doc:"give up after this long; by default never"`
	Pattern Pattern `json:"pattern,omitempty" doc:"return when the kept text of either stream matches; needs capture"`
	Port    int     `json:"port,omitempty" range:"1,65535" doc:"return when a process of this tree listens on this TCP port"`
}

// Waited is the reply to process.wait.
type Waited struct {
	Exited bool `json:"exited" doc:"the process has ended"`
	Status
	TimedOut bool   `json:"timed_out" doc:"the timeout came first"`
	Reason   Reason `json:"reason" doc:"exit, killed (by kill_after or a limit), pattern, port or timeout"`
	Match    string `json:"match,omitempty" doc:"the text that pattern matched"`
	Unseen   string `json:"unseen,omitempty" doc:"at a timeout: the processes whose ports the kernel hides"`
	Recorded
	Usage
}

// Streamed chooses one of a process's two streams.
type Streamed struct {
	Stream string `json:"stream,omitempty" enum:"stdout,stderr,both" default:"stdout" doc:"the stream to read; both gives the two in the order of arrival, with offsets of its own"`
}

// ProcessRead is process.read.
type ProcessRead struct {
	returns[Output]
	Process
	Streamed
	Read
}

// ProcessWrite is process.write.
type ProcessWrite struct {
	returns[Written]
	Process
	Write
	Close bool `json:"close,omitempty" doc:"close its stdin after data"`
}

func (r *ProcessWrite) check(has given) error {
	if !has("data") && !r.Close {
		return invalid("data", "is required, unless close is true")
	}
	return nil
}

// ProcessStop is process.stop.
type ProcessStop struct {
	returns[Stopped]
	Process
	Stop
}

// ProcessSignal is process.signal.
type ProcessSignal struct {
	returns[Done]
	Process
	Signal Signal `json:"signal" required:"true" doc:"its name in any letter case, with or without SIG"`
}

// ProcessExists is process.exists.
type ProcessExists struct {
	returns[Existence]
	Pid  int    `json:"pid,omitempty" range:"1,2147483647" doc:"the process; not with name"`
	Name string `json:"name,omitempty" doc:"part of the kernel's name for it, or of the base name of argv[0]; not with pid"`
}

func (r *ProcessExists) check(given) error {
	if (r.Pid == 0) == (r.Name == "") {
		return InvalidParams.Errorf(`give either "pid" or a "name" that is not empty, and not both`)
	}
	return nil
}

// Existence is the reply to process.exists.
type Existence struct {
	Exists bool `json:"exists" doc:"some thread of it is alive"`
}

// ProcessList is process.list.
type ProcessList struct {
	returns[Processes]
	Name    string `json:"name,omitempty" doc:"only those whose name contains this"`
	Tracked bool   `json:"tracked,omitempty" doc:"only those that the daemon started as processes or services"`
	Narrowed
}

// Processes is the reply to process.list.
type Processes struct {
	Processes []ProcessRow `json:"processes" doc:"one row a process"`
}

// ProcessRow describes a process.
type ProcessRow struct {
	Pid           int       `json:"pid"`
	Name          string    `json:"name" doc:"the kernel's name for it"`
	Command       string    `json:"command" doc:"its command line"`
	CPUPercent    float64   `json:"cpu_percent" doc:"recent use of one core; the lifetime average when first seen"`
	MemoryPercent float64   `json:"memory_percent" doc:"its share of the machine's memory"`
	State         string    `json:"state" doc:"running, sleeping, disk_sleep, stopped, zombie or idle; in process.info also exited"`
	PPid          int       `json:"ppid" doc:"its parent"`
	User          string    `json:"user" doc:"its owner"`
	RSSBytes      int64     `json:"rss_bytes" doc:"its resident memory"`
	StartedAt     time.Time `json:"started_at"`
	Tracked       bool      `json:"tracked" doc:"the daemon started it as a process or a service"`
	Origin
}

// ProcessInfo is process.info.
type ProcessInfo struct {
	returns[ProcessDetail]
	Process
}

// ProcessDetail is the reply to process.info.
type ProcessDetail struct {
	ProcessRow
	Status
	Usage
	Descendants []int  `json:"descendants" doc:"the pids of its living descendants"`
	Ports       []int  `json:"ports" doc:"the TCP ports on which its tree listens"`
	MemoryBytes int64  `json:"memory_bytes" doc:"of its whole tree"`
	Unseen      string `json:"unseen,omitempty" doc:"the processes whose ports the kernel hides"`
}

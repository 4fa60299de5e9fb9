package messages

import "net/url"

// Service names the subject of a request.
type Service struct {
	Name string `json:"name" required:"true" doc:"the service's name"`
}

// ServiceName returns the name that the request is about.
func (s *Service) ServiceName() string { return s.Name }

// Restart says after which exits a service starts again.
type Restart string

// The restart policies.
const (
	OnFailure Restart = "on-failure"
	Always    Restart = "always"
	Never     Restart = "never"
)

// ServiceStart is service.start.
type ServiceStart struct {
	returns[ServiceRow]
	Service
	Command string `json:"command" required:"true" doc:"the program, looked up in the child's PATH; no shell runs it unless shell is true"`
	Environment
	Restart     Restart `json:"restart,omitempty" enum:"on-failure,always,never" default:"on-failure" doc:"after which exits it starts again"`
	MaxRestarts *int    `json:"max_restarts,omitempty" range:"0,1000000" default:"5" doc:"give up after this many restarts within a minute; delays double from 200 ms to 30 s"`
	Ready       *Ready  `json:"ready,omitempty" doc:"when each run counts as ready; by default as soon as it has started"`
	Timeout     *Millis `json:"timeout,omitempty" default:"30000" doc:"how long to wait for it to be ready"`

	Stdin bool `json:"stdin,omitempty" doc:"keep its stdin open, for a watcher that ends with its input, and for process.write"`
	TTY   bool `json:"tty,omitempty" doc:"run it on a terminal: it prints each line at once, in colour, on one stream"`
	StopStyle
}

func (r *ServiceStart) check(given) error {
	if r.Ready != nil && (r.Ready.Port == 0) == (r.Ready.Pattern == "") {
		return invalid("ready", "needs either port or pattern")
	}
	if err := checkName("name", r.Name); err != nil {
		return err
	}
	return r.checkWith(r.Command)
}

// Ready is a service's sign of readiness.
type Ready struct {
	Port    int     `json:"port,omitempty" range:"1,65535" doc:"a process of its tree listens on this TCP port"`
	Pattern Pattern `json:"pattern,omitempty" doc:"either of its streams matches"`
	Path    string  `json:"path,omitempty" doc:"with port: a GET of this path there answers below 400"`
}

func (r *Ready) check(given) error {
	if r.Path == "" {
		return nil
	}
	if r.Port == 0 {
		return invalid("ready.path", "needs a port")
	}
	if _, err := url.ParseRequestURI(r.Path); err != nil || r.Path[0] != '/' {
		return invalid("ready.path", "must be the path of a URL, such as /health")
	}
	return nil
}

// ServiceState is a service's place in its life cycle.
type ServiceState string

// The states of a service.
const (
	ServiceStarting ServiceState = "starting"
	ServiceReady    ServiceState = "ready"
	ServiceBackoff  ServiceState = "backoff"
	ServiceFailed   ServiceState = "failed"
	ServiceStopped  ServiceState = "stopped"
)

// Ended reports whether a service in this state will not run again by itself.
func (s ServiceState) Ended() bool { return s == ServiceFailed || s == ServiceStopped }

// ServiceRow describes a service.
type ServiceRow struct {
	Name     string       `json:"name"`
	State    ServiceState `json:"state" doc:"starting, ready, backoff, failed or stopped"`
	Command  string       `json:"command" doc:"its command line"`
	Cwd      string       `json:"cwd,omitempty" doc:"where it starts"`
	Pid      *int         `json:"pid" doc:"its current process, or null"`
	RunID    RunID        `json:"run_id,omitempty" doc:"its newest run in the history"`
	Ports    []int        `json:"ports" doc:"the TCP ports on which its tree listens"`
	Restarts int          `json:"restarts" doc:"how often it has been started again"`
	Status
	Error      string  `json:"failure,omitempty" doc:"why its last restart could not start a process"`
	Unseen     string  `json:"unseen,omitempty" doc:"the processes whose ports the kernel hides"`
	OutputTail *string `json:"output_tail,omitempty" doc:"after a start or restart that is not ready: the end of its output"`

	NotReady  string `json:"not_ready,omitempty" doc:"with output_tail: how the last GET of ready.path went"`
	EndReason string `json:"end_reason,omitempty" doc:"why it is stopped or failed, unless a client stopped it"`
	// Usage is set only if its last run hit a limit.
	Usage
	MemoryBytes int64 `json:"memory_bytes" doc:"of its whole tree"`
	Origin
}

// ServiceList is service.list.
type ServiceList struct {
	returns[Services]
	Narrowed
}

// Services is the reply to service.list.
type Services struct {
	Services []ServiceRow `json:"services" doc:"one row a service, oldest first"`
}

// ServiceRead is service.read.
type ServiceRead struct {
	returns[Output]
	Service
	Streamed
	Read
}

// ServiceStop is service.stop.
type ServiceStop struct {
	returns[ServiceRow]
	Service
	Timeout *Millis `json:"timeout,omitempty" doc:"the grace period before KILL; by default process.stop_timeout_ms"`
}

// ServiceRestart is service.restart.
type ServiceRestart struct {
	returns[ServiceRow]
	Service
	Timeout *Millis `json:"timeout,omitempty" default:"30000" doc:"how long to wait for it to be ready"`
}

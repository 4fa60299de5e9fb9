package messages

// Ping is ping.
type Ping struct {
	returns[Done]
}

// DaemonRestart is daemon.restart.
type DaemonRestart struct {
	returns[Done]
}

// DaemonStop is daemon.stop.
type DaemonStop struct {
	returns[Done]
}

// DaemonInfo is daemon.info.
type DaemonInfo struct {
	returns[Daemon]
}

// Daemon is the reply to daemon.info.
type Daemon struct {
	Version     string   `json:"version" doc:"of the worker's binary"`
	Protocol    int      `json:"protocol"`
	Actions     []string `json:"actions"`
	Pid         int      `json:"pid" doc:"the keeper"`
	WorkerPid   int      `json:"worker_pid" doc:"the process that runs the actors"`
	UptimeMs    Millis   `json:"uptime_ms" doc:"of the keeper"`
	Config      Config   `json:"config" doc:"the settings in force"`
	OnDemand    bool     `json:"on_demand,omitempty" doc:"a client started it, so it has a neutral environment"`
	Features    Features `json:"features" doc:"what this host offers; deskbrid doctor explains it"`
	Goroutines  int      `json:"goroutines" doc:"in the worker"`
	Processes   int      `json:"processes" doc:"running, those of services included"`
	Terminals   int      `json:"terminals" doc:"running"`
	Services    int      `json:"services" doc:"neither stopped nor failed"`
	Connections int      `json:"connections"`
	AuditError  string   `json:"audit_error,omitempty" doc:"the last failure to write the audit log"`

	HistoryError string `json:"history_error,omitempty" doc:"the last failure of the history, and any file that it has set aside"`
}

// Features is what a host offers, as the worker found at its start.
type Features struct {
	Terminals  bool   `json:"terminals" doc:"PTYs can be opened"`
	Foreground bool   `json:"foreground" doc:"the kernel names the job in a terminal's foreground"`
	InputProbe bool   `json:"input_probe" doc:"the kernel says whether a program waits for input; if not, that is guessed"`
	OtherUsers bool   `json:"other_users" doc:"a child that becomes another user can be inspected in full"`
	Trees      string `json:"trees" doc:"how a child's descendants are found: search, in /proc, or also by their cgroup"`
	Limits     string `json:"limits" doc:"who enforces limits: cgroup (the kernel) or watched (the daemon)"`
	Buffers    string `json:"buffers" doc:"how old output is freed: holes, or two_files"`
}

// Config is the daemon's settings. The JSON names are the config file's keys.
type Config struct {
	Process  ProcessConfig  `json:"process"`
	Terminal TerminalConfig `json:"terminal"`
	Confirm  ConfirmConfig  `json:"confirm"`
	Audit    AuditConfig    `json:"audit"`

	Workspace WorkspaceConfig `json:"workspace"`
	History   HistoryConfig   `json:"history"`
	Limits    LimitsConfig    `json:"limits"`
}

// ProcessConfig is the [process] table.
type ProcessConfig struct {
	MaxTracked    int    `json:"max_tracked"`
	CaptureStdio  bool   `json:"capture_stdio"`
	StopTimeoutMs Millis `json:"stop_timeout_ms"`
	BufferSize    int    `json:"buffer_size"`
}

// TerminalConfig is the [terminal] table.
type TerminalConfig struct {
	MaxSessions int `json:"max_sessions"`
	BufferSize  int `json:"buffer_size"`
	Scrollback  int `json:"scrollback"`
}

// WorkspaceConfig is the [workspace] table. A limit of 0 stands for the daemon's.
type WorkspaceConfig struct {
	MaxTracked  int `json:"max_tracked"`
	MaxSessions int `json:"max_sessions"`
}

// LimitsConfig is the [limits] table: the Limits of a start that names none. A limit of 0 is off.
type LimitsConfig struct {
	Memory    Size `json:"memory"`
	Processes int  `json:"processes"`
}

// ConfirmConfig is the [confirm] table.
type ConfirmConfig struct {
	Actions   []string  `json:"actions"`
	Patterns  []Pattern `json:"patterns"`
	TimeoutMs Millis    `json:"timeout_ms"`
}

// AuditConfig is the [audit] table.
type AuditConfig struct {
	Path string `json:"path"`
}

// HistoryConfig is the [history] table.
type HistoryConfig struct {
	Enabled    bool   `json:"enabled"`
	Path       string `json:"path"`
	MaxSize    int64  `json:"max_size"`
	MaxAgeDays int    `json:"max_age_days"`
	MaxRunSize int64  `json:"max_run_size"`
}

// DefaultConfig returns the settings of a daemon that has no config file.
func DefaultConfig() Config {
	return Config{
		Process:  ProcessConfig{MaxTracked: 256, StopTimeoutMs: 3000, BufferSize: 1 << 20},
		Terminal: TerminalConfig{MaxSessions: 32, BufferSize: 64 << 10, Scrollback: 1000},
		Confirm:  ConfirmConfig{Actions: []string{}, Patterns: []Pattern{}, TimeoutMs: 60000},
		History:  HistoryConfig{Enabled: true, MaxSize: 1 << 30, MaxAgeDays: 30, MaxRunSize: 64 << 20},
	}
}

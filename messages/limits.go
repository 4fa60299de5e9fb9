package messages

import "github.com/docker/go-units"

// Size is a number of bytes. A request may also give it as a string, such as "512MB".
type Size int64

// MinMemoryLimit is less than any program needs. A smaller limit is most likely a number with its unit forgotten.
const MinMemoryLimit Size = 1 << 20

// Limits bounds a whole tree. An absent limit is the config's, and 0 is none.
type Limits struct {
	Memory    *Size   `json:"memory,omitempty" doc:"kill it when it uses more than this, such as 512MB; by default limits.memory"`
	Processes *int    `json:"processes,omitempty" range:"0,4194304" doc:"most processes at once; by default limits.processes"`
	CPU       float64 `json:"cpu,omitempty" doc:"slow it down to this many cores, such as 0.5; needs a cgroup"`
}

func (l *Limits) check(given) error {
	const minCores, maxCores = 0.01, 100_000 // The kernel takes no less than 1 ms in each 100 ms.
	switch {
	case l.Memory != nil && *l.Memory != 0 && *l.Memory < MinMemoryLimit:
		return invalid("limits.memory", `is %d bytes; give at least "1MB", or 0 for no limit`, *l.Memory)
	case l.CPU != 0 && (l.CPU < minCores || l.CPU > maxCores):
		return invalid("limits.cpu", "must be from %v to %v cores, or 0 for no limit", minCores, maxCores)
	}
	return nil
}

// Limit names one of the limits that a tree can hit.
type Limit string

// The limits that a tree can hit. It is only slowed down by the one on cpu.
const (
	LimitMemory    Limit = "memory"
	LimitProcesses Limit = "processes"
)

// Usage is what a process or a command has used, and the limit that it hit.
type Usage struct {
	Limit           Limit   `json:"limit,omitempty" doc:"the limit that it hit: memory or processes"`
	CPUMs           *Millis `json:"cpu_ms,omitempty" doc:"once a process has ended: the processor time of its tree"`
	PeakMemoryBytes int64   `json:"peak_memory_bytes,omitempty" doc:"once a process has ended or a limit is hit: the most memory in use"`
}

// Explain says in plain words which limit was hit, or returns "".
func (u Usage) Explain() string {
	if u.Limit == "" {
		return ""
	}
	text := "hit its limit on " + string(u.Limit)
	if u.PeakMemoryBytes > 0 {
		text += ", with a peak of " + units.BytesSize(float64(u.PeakMemoryBytes))
	}
	return text
}

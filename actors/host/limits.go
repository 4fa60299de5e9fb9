package host

import (
	"fmt"
	"strconv"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/cgroup"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// boundsOf returns the limits that a tree can hit. The limits may be nil.
func boundsOf(limits *messages.Limits) (bounds proc.Bounds) {
	if limits != nil && limits.Memory != nil {
		bounds.Memory = int64(*limits.Memory)
	}
	if limits != nil && limits.Processes != nil {
		bounds.Processes = *limits.Processes
	}
	return bounds
}

// checkLimits refuses a limit that would be ignored.
func (h *Host) checkLimits(limits *messages.Limits) error {
	switch {
	case limits == nil || limits.CPU == 0:
	case h.Lacks.Cgroups != nil:
		return messages.Unsupported.Errorf("limits.cpu needs a cgroup, but %v; see deskbrid doctor", h.Lacks.Cgroups)
	case !cgroup.Group(h.Family.Cgroup).Has("cpu"):
		return messages.Unsupported.Errorf(
			"limits.cpu needs the cpu controller, which %s lacks; delegate that too", h.Family.Cgroup)
	}
	return nil
}

func (h *Handle) cgroupName() string {
	return cgroup.TreePrefix + h.host.Family.Tag(h.Marker()).String() + "-" + h.Key
}

// cgroup returns the cgroup of the handle's tree, or "". The keeper removes it once it is empty.
func (h *Handle) cgroup() cgroup.Group {
	if h.host.Family.Cgroup == "" || h.Stranger {
		return ""
	}
	return cgroup.Group(h.host.Family.Cgroup).Child(h.cgroupName())
}

func (h *Handle) planCgroup(limits *messages.Limits) *cgroup.Plan {
	if h.cgroup() == "" {
		return nil
	}
	settings, bounds := map[string]string{}, boundsOf(limits)
	if bounds.Memory > 0 {
		settings["memory.max"], settings["memory.swap.max"] = strconv.FormatInt(bounds.Memory, 10), "0"
		if h.PTY == nil { // In a terminal the shell must live.
			settings["memory.oom.group"] = "1"
		}
	}
	if bounds.Processes > 0 {
		settings["pids.max"] = strconv.Itoa(bounds.Processes)
	}
	if limits != nil && limits.CPU > 0 {
		const period = 100_000 // microseconds
		settings["cpu.max"] = fmt.Sprintf("%.0f %d", limits.CPU*period, period)
	}
	return &cgroup.Plan{Name: h.cgroupName(), Settings: settings}
}

// Breach is a limit that a tree has hit.
type Breach struct {
	messages.Usage
	// Refused says that the kernel has only refused a fork, and nothing needs to be killed.
	Refused bool
	// Culprits is where limits are watched: the process groups without which the tree would be within its limits.
	Culprits []int
}

// Guard finds out whether one tree has hit its limits. It is not safe for concurrent use.
type Guard struct {
	Seen cgroup.Hits // the hits that have been reported

	handle *Handle
	bounds proc.Bounds
	meter  *proc.Meter
}

// Guard returns nil if there is no limit that the tree can hit.
func (h *Handle) Guard(limits *messages.Limits, seen cgroup.Hits) *Guard {
	bounds := boundsOf(limits)
	if bounds == (proc.Bounds{}) {
		return nil
	}
	return &Guard{Seen: seen, handle: h, bounds: bounds, meter: proc.NewMeter(h.Tree(), bounds)}
}

// Enforced returns a limit that the kernel has enforced since the last call, or nil. It is quick.
func (g *Guard) Enforced() *Breach {
	group := g.handle.cgroup()
	if group == "" {
		return nil
	}
	hits, usage := group.Hits, group.Usage
	if exit := g.handle.Exit(); exit != nil && exit.Usage != nil { // The cgroup may be gone.
		hits, usage = func() cgroup.Hits { return exit.Usage.Hits }, func() cgroup.Usage { return *exit.Usage }
	}
	breach, now := &Breach{}, hits()
	switch {
	case now.Memory > g.Seen.Memory && g.bounds.Memory > 0:
		breach.Limit = messages.LimitMemory
	case now.Processes > g.Seen.Processes && g.bounds.Processes > 0:
		breach.Limit, breach.Refused = messages.LimitProcesses, true
	default:
		return nil
	}
	g.Seen, breach.PeakMemoryBytes = now, usage().Peak
	return breach
}

// Check returns a limit that the tree has hit, or nil.
func (g *Guard) Check() *Breach { return g.check(new(proc.Survey)) }

func (g *Guard) check(survey *proc.Survey) *Breach {
	if g.handle.cgroup() != "" {
		return g.Enforced()
	}
	excess := g.meter.Read(survey)
	if excess == nil {
		return nil
	}
	breach := &Breach{Usage: messages.Usage{Limit: messages.LimitProcesses, PeakMemoryBytes: excess.Memory}}
	if excess.OfMemory {
		breach.Limit = messages.LimitMemory
	}
	breach.Culprits = excess.Culprits
	return breach
}

// Watch calls notify in a new goroutine once the tree seems to have hit a limit, unless cancel is called first.
// The watcher has a Guard of its own, so the owner's Check is a second opinion.
func (g *Guard) Watch(notify func()) (cancel func() bool) {
	h, own := g.handle, *g
	if h.cgroup() != "" && h.PTY == nil {
		return func() bool { return true } // The kernel kills all of it, and the exit says why.
	}
	own.meter = proc.NewMeter(h.Tree(), g.bounds)
	return h.host.limits.add(&own, notify, pollLimits)
}

// watchPeriod leaves time to act within 250 ms.
const watchPeriod = 150 * time.Millisecond

// pollLimits checks every guarded tree in turn.
func pollLimits(list *watchList[*Guard]) {
	ticker := time.NewTicker(watchPeriod)
	defer ticker.Stop()
	for range ticker.C {
		guards, _ := list.nextRound()
		if len(guards) == 0 {
			return
		}
		survey := new(proc.Survey)
		for _, g := range guards {
			ended := g.handle.Exit() != nil
			switch {
			case g.check(survey) != nil:
				list.fire(g)
			case ended && g.meter.Empty():
				list.remove(g)
			}
		}
	}
}

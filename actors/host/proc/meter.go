package proc

import (
	"cmp"
	"maps"
	"slices"
)

// Bounds is how much a tree may use. A bound of 0 is none.
type Bounds struct {
	Memory    int64
	Processes int
}

// A Meter checks one tree against its bounds, again and again. It does the costly reads only when the cheap ones
// show that something has changed. It is not safe for concurrent use.
type Meter struct {
	scope  Scope
	bounds Bounds

	pids []int // in order
	// clocks has the CPU time of each, from just before the last look that found the tree within bounds.
	clocks []int64
	// listedAt is the machine's newest pid at the last two listings. One listing can miss a fork that is under way.
	listedAt [2]int64
	// cleared is the tree's pages and faults when its exact memory was last found to be within bounds.
	cleared struct{ resident, faults int64 }
}

// Excess says how a tree is beyond its bounds.
type Excess struct {
	OfMemory bool // or else of processes
	Memory   int64
	// Culprits is the processes without which it would be within them: whole process groups.
	// The tree's leader counts as a group by itself.
	Culprits []int
}

// NewMeter returns a meter for the tree of one child.
func NewMeter(scope Scope, bounds Bounds) *Meter { return &Meter{scope: scope, bounds: bounds} }

// Empty reports whether the last Read found no process.
func (m *Meter) Empty() bool { return len(m.pids) == 0 }

// Read returns nil if the tree is within its bounds.
func (m *Meter) Read(survey *Survey) *Excess {
	// A tree that has not run has neither forked nor grown, and a clock costs far less than a file in /proc. The
	// clocks come first, so that what runs during this look is seen by the next. gVisor's are too coarse for this.
	clocks := cpuTimes(m.pids)
	if len(clocks) > 0 && slices.Equal(clocks, m.clocks) && !sparseProc {
		return nil
	}
	m.clocks = nil
	excess := m.measure(survey)
	if excess == nil {
		m.clocks = clocks
	}
	return excess
}

func (m *Meter) measure(survey *Survey) *Excess {
	if newest := survey.newestPid(); newest != m.listedAt[0] || newest == 0 {
		m.pids, m.listedAt = survey.Members(m.scope), [2]int64{m.listedAt[1], newest}
	}
	r := newReader()
	defer r.release()
	live, now := map[int]procStat{}, m.cleared
	now.resident, now.faults = 0, 0
	for _, pid := range m.pids {
		if st, err := r.stat(pid); err == nil && !st.dead() {
			live[pid], now.resident, now.faults = st, now.resident+st.resident(), now.faults+st.faults
		}
	}
	m.pids = slices.Sorted(maps.Keys(live))
	tooMany := m.bounds.Processes > 0 && len(live) > m.bounds.Processes
	// The resident sizes count a shared page many times, so they can only clear a tree.
	if !tooMany && (m.bounds.Memory == 0 || now.resident <= m.bounds.Memory || now == m.cleared) {
		return nil
	}
	excess, used := &Excess{}, map[int]int64{}
	for pid, st := range live {
		if !borrowsMemory(st, live[st.ppid]) {
			_, used[pid] = r.memory(pid)
			excess.Memory += used[pid]
		}
	}
	excess.OfMemory = m.bounds.Memory > 0 && excess.Memory > m.bounds.Memory
	switch {
	case excess.OfMemory:
		excess.Culprits = m.culprits(live, excess.Memory-m.bounds.Memory, func(pid int) int64 { return used[pid] })
	case tooMany:
		excess.Culprits = m.culprits(live, int64(len(live)-m.bounds.Processes), func(int) int64 { return 1 })
	default:
		m.cleared = now
		return nil
	}
	return excess
}

// borrowsMemory reports whether a child is between vfork and exec, when it shows all of its parent's memory as its own.
func borrowsMemory(child, parent procStat) bool {
	return child.flags&flagForkedNoExec != 0 && parent.state == 'D' && child.rss == parent.rss
}

// culprits returns the members of the newest process group that weighs this much, so that a server which was there
// first outlives the command that has crossed the limit. If there is none, it takes the heaviest until they do.
func (m *Meter) culprits(live map[int]procStat, needed int64, weigh func(pid int) int64) (pids []int) {
	type group struct {
		pids          []int
		weight, start int64
	}
	byID := map[int]group{}
	for pid, st := range live {
		id := st.group
		if pid == m.scope.roots[0].pid {
			id = 0
		}
		g := byID[id]
		byID[id] = group{append(g.pids, pid), g.weight + weigh(pid), max(g.start, st.start<<22|int64(pid))}
	}
	for _, g := range slices.SortedFunc(maps.Values(byID), func(a, b group) int {
		return cmp.Or(cmp.Compare(min(b.weight, needed), min(a.weight, needed)), cmp.Compare(b.start, a.start))
	}) {
		if needed > 0 {
			pids, needed = append(pids, g.pids...), needed-g.weight
		}
	}
	return pids
}

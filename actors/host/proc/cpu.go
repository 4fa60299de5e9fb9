package proc

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

// cpuWindow is the shortest time over which use is measured. The kernel counts in whole ticks,
// so a shorter one would give zeros and spikes.
const cpuWindow = 250 * time.Millisecond

// A cpuMeter turns the CPU times of processes into recent use.
type cpuMeter struct {
	mu      sync.Mutex
	history map[int]cpuHistory
	live    int // how many were left by the last keepOnly
}

// cpuHistory keeps two readings, so that one is at least cpuWindow old however often percent is called.
type cpuHistory struct {
	start        int64
	older, newer cpuReading
}

type cpuReading struct{ at, used time.Duration }

// percent returns the share of one core that a process has used since an earlier call, or else since it began.
func (m *cpuMeter) percent(st procStat, sinceBoot time.Duration) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := cpuReading{at: sinceBoot, used: fromTicks(st.cpu)}
	h, ok := m.history[st.pid]
	if !ok || h.start != st.start {
		h = cpuHistory{start: st.start, older: cpuReading{at: fromTicks(st.start)}, newer: now}
	} else if now.at-h.newer.at >= cpuWindow {
		h.older, h.newer = h.newer, now
	}
	if m.history == nil {
		m.history = map[int]cpuHistory{}
	}
	m.history[st.pid] = h
	used := max(0, now.used-h.older.used) // Concurrent callers may arrive out of order.
	return percentOf(float64(used), float64(max(tickDuration, now.at-h.older.at)))
}

// keepOnly forgets all processes but these, which are sorted.
func (m *cpuMeter) keepOnly(pids []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.history, func(pid int, _ cpuHistory) bool {
		_, found := slices.BinarySearch(pids, pid)
		return !found
	})
	m.live = len(m.history)
}

// needsPruning reports whether the history has grown enough to be worth another keepOnly.
func (m *cpuMeter) needsPruning() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.history) > 2*m.live+64
}

// percentOf rounds to two decimals, which is more than the kernel knows.
func percentOf(part, whole float64) float64 { return math.Round(part/whole*1e4) / 100 }

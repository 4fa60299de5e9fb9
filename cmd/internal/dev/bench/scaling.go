package bench

import (
	"cmp"
	"fmt"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
)

const (
	scaleFactor = 10 // the large job is this many times the usual one
	maxGrowth   = 15 // and may cost this many times as much
)

// scaling is what a row of the scaling table runs: one job, at two sizes.
type scaling struct {
	size    int    // the usual one
	setting string // the config key that is set to the size, if any
	job     func(m *meter, size int)
}

// meter is a new daemon, and what a job has cost it.
type meter struct {
	*daemon
	server      testdaemon.Group
	emptyMemory float64
	cpu, memory float64
}

// countCPU adds the CPU time that the daemon uses during work.
func (m *meter) countCPU(work func()) {
	before := readMetric(m.t, m.server.CPU)
	work()
	m.cpu += (readMetric(m.t, m.server.CPU) - before) / 1e9
}

// noteMemory is called where the job has the daemon hold the most.
func (m *meter) noteMemory() { m.memory = readMetric(m.t, m.server.Memory) - m.emptyMemory }

// costs holds the figures for one size, one a round.
type costs struct{ cpu, memory []float64 }

func (s *scaling) measure(t *trial) (usual, large costs) {
	for range cmp.Or(t.Rounds, 3) {
		s.sample(t, s.size, &usual)
		s.sample(t, s.size*scaleFactor, &large)
	}
	return usual, large
}

func (s *scaling) sample(t *trial, size int, into *costs) {
	t.resetWatchdog()
	t.scope(func() {
		config := ""
		if s.setting != "" {
			config = fmt.Sprintf("%s = %d", s.setting, size)
		}
		m := &meter{daemon: startDaemon(t, config)}
		m.server = m.group()
		m.emptyMemory = readMetric(t, m.server.Memory)
		s.job(m, size)
		into.cpu, into.memory = append(into.cpu, m.cpu), append(into.memory, m.memory)
	})
}

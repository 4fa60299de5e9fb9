package bench

import (
	"fmt"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// settleTime is how long a server is left idle before it is measured.
const settleTime = time.Second

var memoryRow = &row{
	name: "memory", work: "memory with 1000 terminals of 500 lines each",
	unit: inBytes, target: 0.6, baseline: tmux, fresh: true, rounds: 1,
	method: "PSS of a new server's processes plus the allocated blocks of their memfds, a second after each of 1000 " +
		"terminals shows the last of 500 log lines.",
	sides: onFreshHosts(manyChildrenConfig, func(t *trial, h host) float64 {
		filledTerminals(t, h, manyChildren, 500)
		time.Sleep(settleTime)
		return measureMemory(t, h, h.group().Memory)
	}, ours, tmux),
}

var scrollbackRow = &row{
	name: "scrollback", work: "memory of a terminal with 1000 lines of scrollback",
	unit: inBytes, target: 300 << 10, fresh: true, rounds: 1,
	method: "The growth of that same figure from an empty server to one with 100 terminals that hold 1000 log lines " +
		"above the screen, divided by 100.",
	sides: onFreshHosts(manyChildrenConfig, func(t *trial, h host) float64 {
		const terminals = 100
		empty := readMetric(t, h.group().Memory)
		filledTerminals(t, h, terminals, 1000+23)
		time.Sleep(settleTime)
		return (measureMemory(t, h, h.group().Memory) - empty) / terminals
	}, ours, tmux),
}

var peakRow = &row{
	name: "peak", work: "peak memory of `process.run` printing 1 GB",
	unit: inBytes, target: 1.1, baseline: "100 MB", fresh: true, rounds: 1,
	method: "The peak resident sizes of a new keeper and worker plus their memfds, after one `process.run` whose " +
		"reply accounts for 1 GB of lines, against the same for 100 MB; the target leaves a tenth for the " +
		"collector's timing.",
	sides: []side{{ours, peak(1e9)}, {"100 MB", peak(1e8)}},
}

func peak(size int64) func(*trial) sampler {
	return func(t *trial) sampler {
		return t.scoped(func() float64 {
			d := startDaemon(t, "")
			script := fmt.Sprintf("yes 'a line from a build that has far too much to say' | head -c %d", size)
			ran := do(d, &messages.ProcessRun{
				Launch:  launch("sh", "-c", script),
				Timeout: new(messages.MillisOf(roundLimit)),
			})
			if !ran.Exited || ran.OmittedBytes > size || ran.OmittedBytes+int64(len(ran.Stdout)) < size {
				t.failf("of %d bytes, %d were returned and %d omitted (%s)",
					size, len(ran.Stdout), ran.OmittedBytes, ran.Reason)
			}
			return measureMemory(t, d, d.group().PeakMemory)
		})
	}
}

// measureMemory reads a figure for memory, and then saves the heap's profile if one is wanted.
func measureMemory(t *trial, h host, memory func() (int64, error)) float64 {
	size := readMetric(t, memory)
	if t.Profile != "" && h == t.profiled {
		t.check(t.profiled.saveProfile(&messages.DebugProfile{Kind: "heap"}))
	}
	return size
}

var idleThreadsRow = &row{
	name: "idle-threads", work: "threads with 1000 idle terminals and 1000 processes",
	unit: inThreads, target: 63, fresh: true, rounds: 1,
	method: "Threads of the keeper and the worker, " +
		"a second after 1000 terminals with `cat` and 1000 `sleep`s have started.",
	sides: idle(func(t *trial, d *daemon) float64 { return readMetric(t, d.group().Threads) }),
}

var idleCPURow = &row{
	name: "idle-cpu", work: "CPU with the same, as a share of a core",
	unit: inCores, target: 0.001, fresh: true, rounds: 1,
	method: "The CPU clocks of that keeper and worker over the next two seconds.",
	sides:  idle(shareOfCore),
}

// shareOfCore returns how much CPU the daemon uses over the next two seconds.
func shareOfCore(t *trial, d *daemon) float64 {
	server := d.group()
	before := readMetric(t, server.CPU)
	elapsed := timed(func() { time.Sleep(2 * time.Second) })
	return (readMetric(t, server.CPU) - before) / 1e9 / elapsed
}

func idle(measure func(*trial, *daemon) float64) []side {
	return onFreshHosts(manyChildrenConfig, func(t *trial, h host) float64 {
		d := h.(*daemon)
		filledTerminals(t, d, manyChildren, 1)
		d.startSleepers(manyChildren)
		time.Sleep(settleTime)
		value := measure(t, d)
		if info := do(d, &messages.DaemonInfo{}); info.Terminals != manyChildren || info.Processes != manyChildren {
			t.failf("only %d terminals and %d processes are running", info.Terminals, info.Processes)
		}
		return value
	}, ours)
}

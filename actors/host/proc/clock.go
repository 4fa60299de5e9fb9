package proc

import (
	"bytes"
	"sync"
	"time"

	"github.com/tklauser/go-sysconf"
	"golang.org/x/sys/unix"
)

// tickDuration is the unit of the times in /proc.
var tickDuration = time.Second / time.Duration(systemValue(sysconf.SC_CLK_TCK))

func systemValue(name int) int64 {
	value, _ := sysconf.Sysconf(name) // It fails only for a name that it does not know.
	return value
}

// sinceBoot reads the clock on which processes' start times are given.
func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	return time.Duration(now.Nano())
}

// cpuTimes returns the nanoseconds for which each process has run, or 0 if it has gone. Anybody may ask.
func cpuTimes(pids []int) []int64 {
	const scheduled = 2 // the kind of clock that clock_getcpuclockid gives
	times := make([]int64, len(pids))
	for i, pid := range pids {
		var used unix.Timespec
		_ = unix.ClockGettime(int32(^pid<<3|scheduled), &used)
		times[i] = used.Nano()
	}
	return times
}

func toTicks(d time.Duration) int64   { return int64(d / tickDuration) }
func fromTicks(n int64) time.Duration { return time.Duration(n) * tickDuration }
func ticksNow() int64                 { return toTicks(sinceBoot()) }

// A Mark divides processes into those that began before it and those that began after.
// It is plain data, and means the same to another process.
type Mark struct {
	Ticks   int64 // since boot
	LastPid int64 // the newest pid at that moment, which orders the processes of one tick
}

// loadavg stays open, because each command of terminal.run takes a mark.
var loadavg = sync.OnceValue(func() int {
	fd, _ := unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0) // On failure, marks read every process.
	return fd
})

// lastPid returns the newest pid, or 0 if the kernel does not show it.
func lastPid() int64 {
	var buf [128]byte
	n, err := unix.Pread(loadavg(), buf[:], 0)
	if err != nil {
		n = 0
	}
	return decimal(buf[bytes.LastIndexByte(buf[:n], ' ')+1 : n])
}

// NewMark marks the present, at the cost of one small read.
func NewMark() Mark {
	newest := lastPid()
	if newest == 0 {
		return markNewest()
	}
	return Mark{Ticks: ticksNow(), LastPid: newest}
}

func (m Mark) precedes(st procStat) bool {
	if st.start != m.Ticks {
		return st.start > m.Ticks
	}
	// No tick sees this many forks, so a greater distance means that pids wrapped around.
	const wrapDistance = 1 << 14
	distance := int64(st.pid) - m.LastPid
	return 0 < distance && distance < wrapDistance || distance < -wrapDistance
}

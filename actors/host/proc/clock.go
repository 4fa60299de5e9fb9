package proc

import (
	"bytes"
	"time"

	"github.com/tklauser/go-sysconf"
	"golang.org/x/sys/unix"
)

// tick is the unit of the times in /proc.
var tick = time.Second / time.Duration(systemValue(sysconf.SC_CLK_TCK))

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

func toTicks(d time.Duration) int64   { return int64(d / tick) }
func fromTicks(n int64) time.Duration { return time.Duration(n) * tick }
func ticksNow() int64                 { return toTicks(sinceBoot()) }

// A Mark divides processes into those that began before it and those that began after.
// It is plain data, and means the same to another process.
type Mark struct {
	Ticks   int64 // since boot
	LastPid int64 // the newest pid at that moment, which orders the processes of one tick
}

// NewMark marks the present, at the cost of one small read.
func NewMark() Mark {
	r := newReader()
	defer r.release()
	loadavg, _ := r.read("/proc/loadavg")
	return Mark{Ticks: ticksNow(), LastPid: decimal(loadavg[bytes.LastIndexByte(loadavg, ' ')+1:])}
}

func (m Mark) precedes(st procStat) bool {
	if st.start != m.Ticks {
		return st.start > m.Ticks
	}
	// No tick sees this many forks, so a greater distance means that pids wrapped around.
	const far = 1 << 14
	distance := int64(st.pid) - m.LastPid
	return 0 < distance && distance < far || distance < -far
}

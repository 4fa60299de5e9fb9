package testdaemon

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Group is processes that are counted together, such as a keeper and its worker.
type Group []int

// CPU is the time that every thread of the group has run, ended ones included, to the nanosecond.
func (g Group) CPU() (time.Duration, error) {
	total, err := g.sum(func(pid int) (int64, error) {
		const sched = 2 // the clock's id is made as in clock_getcpuclockid(3)
		var used unix.Timespec
		err := unix.ClockGettime(int32(^pid<<3|sched), &used)
		return used.Nano(), err
	})
	return time.Duration(total), err
}

// Threads counts the group's threads.
func (g Group) Threads() (int64, error) {
	return g.sum(func(pid int) (int64, error) { return field(pid, "status", "Threads") })
}

// Memory is the group's proportional set size and its memfds, in bytes.
func (g Group) Memory() (int64, error) { return g.memory("smaps_rollup", "Pss") }

// PeakMemory is the highest resident size that each process has had, and the group's memfds, in bytes.
func (g Group) PeakMemory() (int64, error) { return g.memory("status", "VmHWM") }

// memory adds the blocks of memfds, each once, because no figure of a process shows what it has not mapped.
func (g Group) memory(file, key string) (int64, error) {
	counted := map[uint64]bool{}
	return g.sum(func(pid int) (int64, error) {
		kib, err := field(pid, file, key)
		if err != nil {
			return 0, err
		}
		total := kib << 10
		open, err := Descriptors(pid)
		for path, target := range open {
			var stat unix.Stat_t
			if strings.HasPrefix(target, "/memfd:") && unix.Stat(path, &stat) == nil && !counted[stat.Ino] {
				counted[stat.Ino] = true
				total += stat.Blocks * 512
			}
		}
		return total, err
	})
}

func (g Group) sum(of func(pid int) (int64, error)) (total int64, err error) {
	for _, pid := range g {
		n, err := of(pid)
		if err != nil {
			return 0, fmt.Errorf("cannot measure process %d: %w", pid, err)
		}
		total += n
	}
	return total, nil
}

// Descriptors maps the path in /proc of each of a process's descriptors to what it is open on.
func Descriptors(pid int) (map[string]string, error) {
	dir := fmt.Sprintf("/proc/%d/fd", pid)
	entries, err := os.ReadDir(dir)
	open := map[string]string{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if target, err := os.Readlink(path); err == nil { // else it was closed meanwhile
			open[path] = target
		}
	}
	return open, err
}

// Written counts the bytes that a process has written to any descriptor.
func Written(pid int) (int64, error) { return field(pid, "io", "wchar") }

// field reads the number after "key:" in one of a process's files in /proc.
func field(pid int, file, key string) (n int64, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(text, []byte("\n"+key+":"))
	if _, err := fmt.Sscan(string(rest), &n); err != nil {
		return 0, fmt.Errorf("/proc/%d/%s has no %s", pid, file, key)
	}
	return n, nil
}

package proc

import (
	"bytes"
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// procStat is what we use of the stat file of a process, or of one thread. Together, pid and start identify a
// process.
type procStat struct {
	pid, ppid, group, session int

	name       string
	state      byte
	tty        uint64 // the device number of the controlling terminal, or 0
	foreground int    // the foreground group of that terminal
	flags      int64
	threads    int64
	start      int64 // ticks since boot
	cpu        int64 // ticks used
	rss        int64 // pages
	faults     int64
	stackBase  uint64 // 0 if we may not inspect the process
	emptyEnv   bool   // a program is fully loaded, and was given no environment
	status     syscall.WaitStatus
}

// Bits of procStat.flags.
const (
	flagExiting      = 0x4      // PF_EXITING
	flagForkedNoExec = 0x40     // PF_FORKNOEXEC
	flagKernel       = 0x200000 // PF_KTHREAD
)

// threadEnded reports whether the thread has ended. In the stat of a process that is the main thread, and
// others may run on.
func (st procStat) threadEnded() bool { return st.state == 'Z' || st.state == 'X' }

func (st procStat) dead() bool    { return st.threadEnded() && st.threads <= 1 }
func (st procStat) exiting() bool { return st.flags&flagExiting != 0 }
func (st procStat) working() bool { return st.state == 'R' || st.state == 'D' }
func (st procStat) stopped() bool { return st.state == 'T' || st.state == 't' }

func (r *procReader) stat(pid int) (procStat, error) { return r.statAt(procPath(pid, "stat")) }

func (r *procReader) statAt(path string) (procStat, error) {
	line, err := r.read(path)
	if err != nil {
		return procStat{}, err
	}
	return parseProcStat(line)
}

func parseProcStat(line []byte) (procStat, error) {
	// The name may hold anything, but nothing after it holds a parenthesis.
	open, shut := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if open < 0 || shut < open || shut+2 >= len(line) {
		return procStat{}, fmt.Errorf("malformed stat line %q", line)
	}
	field := statNumbers(line[shut+2:])
	if field[20] == 0 { // The process was reaped while the line was made, so its ids are placeholders.
		return procStat{}, unix.ESRCH
	}
	st := procStat{
		pid: int(decimal(line)), ppid: int(field[4]), group: int(field[5]), session: int(field[6]),
		name:       string(line[open+1 : shut]),
		state:      line[shut+2],
		tty:        uint64(field[7]),
		foreground: int(field[8]),
		flags:      field[9],
		cpu:        field[14] + field[15],
		faults:     field[10] + field[12],
		threads:    field[20],
		start:      field[22],
		rss:        field[24],
		stackBase:  uint64(field[28]),
		// An exec sets the start of the code only after the bounds of the environment.
		emptyEnv: field[26] != 0 && field[50] == field[51],
		status:   syscall.WaitStatus(field[52]),
	}
	if sparseProc {
		st.fillSparse(field[23])
	}
	return st, nil
}

// statNumbers parses what follows the name in a stat line. The result is indexed as in proc_pid_stat(5),
// and has 0 for a field that is negative, missing or not a number.
func statNumbers(afterName []byte) (field [53]int64) {
	n, negative := 3, false
	for _, c := range afterName {
		switch {
		case '0' <= c && c <= '9' && !negative:
			field[n] = field[n]*10 + int64(c-'0')
		case c == '-':
			negative = true
		case c == ' ':
			n, negative = n+1, false
			if n == len(field) {
				return field
			}
		}
	}
	return field
}

// livePath returns the path of a file that only a live thread can show, such as cmdline, environ or fd.
func (r *procReader) livePath(st procStat, file string) string {
	if st.threadEnded() && !st.dead() {
		tids, _ := r.threads(st.pid)
		if i := slices.IndexFunc(tids, func(tid int) bool { return tid != st.pid }); i >= 0 {
			return threadPath(st.pid, tids[i], file)
		}
	}
	return procPath(st.pid, file)
}

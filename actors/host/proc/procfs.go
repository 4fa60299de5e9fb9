package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A procReader reads /proc with three system calls a file and one descriptor at a time.
// The bytes that it returns last until its next read.
type procReader struct{ buf []byte }

var procReaders = sync.Pool{New: func() any { return &procReader{buf: make([]byte, 16<<10)} }}

func newReader() *procReader   { return procReaders.Get().(*procReader) }
func (r *procReader) release() { procReaders.Put(r) }

func procPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

func threadPath(pid, tid int, file string) string {
	return procPath(pid, "task/"+strconv.Itoa(tid)+"/"+file)
}

// outOfSight reports whether a read failed because its process is gone or hidden from us.
func outOfSight(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) || errors.Is(err, os.ErrPermission)
}

// read returns a file that the kernel can hand over in one piece, so that an exec cannot tear it.
func (r *procReader) read(path string) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	for {
		n, err := unix.Pread(fd, r.buf, 0)
		if err != nil {
			return nil, err
		}
		if n < len(r.buf) {
			return r.buf[:n], nil
		}
		r.buf = make([]byte, 4*len(r.buf))
	}
}

// readPids appends the pids in a file that the kernel hands over a page at a time.
func (r *procReader) readPids(pids []int, path string) ([]int, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return pids, err
	}
	defer unix.Close(fd)
	for {
		n, err := unix.Read(fd, r.buf)
		if n <= 0 {
			return pids, err
		}
		for word := range bytes.FieldsSeq(r.buf[:n]) {
			pids = append(pids, int(decimal(word)))
		}
	}
}

// numbered returns the entries of a folder that are numbers: pids, thread ids or descriptors.
func (r *procReader) numbered(dir string) ([]int, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var numbers []int
	for {
		n, err := unix.Getdents(fd, r.buf)
		if n <= 0 {
			return numbers, err
		}
		_, _, names := unix.ParseDirent(r.buf[:n], -1, nil)
		for _, name := range names {
			if number, err := strconv.Atoi(name); err == nil {
				numbers = append(numbers, number)
			}
		}
	}
}

// decimal returns the number that b starts with, or 0.
func decimal(b []byte) (n int64) {
	for _, c := range b {
		if c < '0' || c > '9' {
			break
		}
		n = n*10 + int64(c-'0')
	}
	return n
}

// procStat is what we use of /proc/PID/stat. Together, pid and start identify a process.
type procStat struct {
	pid, ppid, group, session int

	name     string
	state    byte
	flags    int64
	threads  int64
	start    int64 // ticks since boot
	cpu      int64 // ticks used
	rss      int64 // pages
	emptyEnv bool  // a program is fully loaded, and was given no environment
	status   syscall.WaitStatus
}

// Bits of procStat.flags.
const (
	flagExiting = 0x4      // PF_EXITING
	flagKernel  = 0x200000 // PF_KTHREAD
)

// headless reports whether the main thread has ended. Others may run on.
func (st procStat) headless() bool { return st.state == 'Z' || st.state == 'X' }
func (st procStat) dead() bool     { return st.headless() && st.threads <= 1 }
func (st procStat) exiting() bool  { return st.flags&flagExiting != 0 }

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
	var field [53]int64 // numbered as in proc_pid_stat(5); none that we use is negative
	n := 3
	for _, c := range line[shut+2:] {
		if c == ' ' {
			n++
			if n == len(field) {
				break
			}
		} else if '0' <= c && c <= '9' {
			field[n] = field[n]*10 + int64(c-'0')
		}
	}
	if field[20] == 0 { // Reaped while the line was made: its ids are placeholders.
		return procStat{}, unix.ESRCH
	}
	return procStat{
		pid: int(decimal(line)), ppid: int(field[4]), group: int(field[5]), session: int(field[6]),
		name:    string(line[open+1 : shut]),
		state:   line[shut+2],
		flags:   field[9],
		cpu:     field[14] + field[15],
		threads: field[20],
		start:   field[22],
		rss:     field[24],
		// An exec sets the start of the code only after the bounds of the environment.
		emptyEnv: field[26] != 0 && field[50] == field[51],
		status:   syscall.WaitStatus(field[52]),
	}, nil
}

// livePath returns the path of a file that only a live thread can show, such as cmdline, environ or fd.
func (r *procReader) livePath(st procStat, file string) string {
	if st.headless() && !st.dead() {
		tids, _ := r.numbered(procPath(st.pid, "task"))
		if i := slices.IndexFunc(tids, func(tid int) bool { return tid != st.pid }); i >= 0 {
			return threadPath(st.pid, tids[i], file)
		}
	}
	return procPath(st.pid, file)
}

package proc

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// A procReader reads /proc with three system calls for each file, and holds one descriptor at a time. The bytes
// that it returns are valid until its next read.
type procReader struct{ buf []byte }

var procReaders = sync.Pool{New: func() any { return &procReader{buf: make([]byte, 16<<10)} }}

func newReader() *procReader   { return procReaders.Get().(*procReader) }
func (r *procReader) release() { procReaders.Put(r) }

func procPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

func threadPath(pid, tid int, file string) string {
	return procPath(pid, "task/"+strconv.Itoa(tid)+"/"+file)
}

// goneOrHidden reports whether a read failed because its process is gone or hidden from us.
func goneOrHidden(err error) bool {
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

// readAt returns up to n bytes from an offset in a file. It reads no more than the buffer holds, 16 KiB at least.
func (r *procReader) readAt(path string, offset int64, n int) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	n, err = unix.Pread(fd, r.buf[:min(n, len(r.buf))], offset)
	if err != nil {
		return nil, err
	}
	return r.buf[:n], nil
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

// numericEntries returns the entries of a folder that are numbers: pids, thread ids or descriptors.
func (r *procReader) numericEntries(dir string) ([]int, error) {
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

// listPids returns the pid of every visible process, sorted. gVisor repeats some in a list that takes several reads.
func (r *procReader) listPids() ([]int, error) {
	pids, err := r.numericEntries("/proc")
	slices.Sort(pids)
	return slices.Compact(pids), err
}

// threads returns the ids of a process's threads.
func (r *procReader) threads(pid int) ([]int, error) { return r.numericEntries(procPath(pid, "task")) }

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

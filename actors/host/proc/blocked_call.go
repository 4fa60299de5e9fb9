package proc

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// waitKind is how a system call names the descriptors that it waits on.
type waitKind int

const (
	waitsOnOne    waitKind = iota + 1 // its first argument
	waitsOnBitmap                     // select: a count, then the address of a bitmap
	waitsOnArray                      // poll: the address of an array, then its length
	waitsOnEpoll                      // those registered with its first argument
)

// waitKinds has the calls that every architecture has. blocked_call_amd64.go adds those that only amd64 has.
var waitKinds = map[uint64]waitKind{
	unix.SYS_READ:         waitsOnOne,
	unix.SYS_READV:        waitsOnOne,
	unix.SYS_SPLICE:       waitsOnOne,
	unix.SYS_PSELECT6:     waitsOnBitmap,
	unix.SYS_PPOLL:        waitsOnArray,
	unix.SYS_EPOLL_PWAIT:  waitsOnEpoll,
	unix.SYS_EPOLL_PWAIT2: waitsOnEpoll,
}

// maxWatched bounds the work spent on a thread that watches very many descriptors.
const maxWatched = 1024

// blockedCall is the system call in which the thread at dir sleeps.
type blockedCall struct {
	reader *procReader
	dir    string // ends in a slash
	tty    uint64
	number uint64
	args   [6]uint64
}

// awaitsTerminal reports whether input on the terminal would end the call.
func (c blockedCall) awaitsTerminal() bool {
	switch waitKinds[c.number] {
	case waitsOnOne:
		return c.isTerminal(int32(c.args[0]))
	case waitsOnBitmap:
		return c.selectWatchesTerminal()
	case waitsOnArray:
		return c.pollWatchesTerminal()
	case waitsOnEpoll:
		return c.epollWatchesTerminal(int32(c.args[0]))
	}
	return false
}

func (c blockedCall) selectWatchesTerminal() bool {
	count := min(uint64(uint32(c.args[0])), maxWatched)
	bitmap := c.memory(c.args[1], (count+7)/8)
	for fd := range min(int(count), len(bitmap)*8) {
		if bitmap[fd/8]&(1<<(fd%8)) != 0 && c.isTerminal(int32(fd)) {
			return true
		}
	}
	return false
}

func (c blockedCall) pollWatchesTerminal() bool {
	const size = 8 // struct pollfd: int fd, short events, short revents
	array := c.memory(c.args[0], min(uint64(uint32(c.args[1])), maxWatched)*size)
	for ; len(array) >= size; array = array[size:] {
		fd, events := int32(binary.NativeEndian.Uint32(array)), binary.NativeEndian.Uint16(array[4:])
		if events&(unix.POLLIN|unix.EPOLLRDNORM) != 0 && c.isTerminal(fd) {
			return true
		}
	}
	return false
}

func (c blockedCall) epollWatchesTerminal(epoll int32) bool {
	info, _ := c.reader.read(c.dir + "fdinfo/" + strconv.Itoa(int(epoll))) // It may be closed by now.
	watched := 0
	for line := range strings.Lines(string(info)) {
		// Each watched descriptor has a line such as "tfd: 0 events: 19 data: …".
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[0] != "tfd:" {
			continue
		}
		fd, _ := strconv.ParseInt(fields[1], 10, 32)
		events, _ := strconv.ParseUint(fields[3], 16, 32)
		if events&unix.EPOLLIN != 0 && c.isTerminal(int32(fd)) {
			return true
		}
		watched++
		if watched == maxWatched {
			break
		}
	}
	return false
}

// isTerminal reports whether the thread's descriptor is the terminal, by its own name or as /dev/tty.
func (c blockedCall) isTerminal(fd int32) bool {
	path := c.dir + "fd/" + strconv.Itoa(int(fd))
	// Look at the name first: stat on a file of a dead network mount would hang the keeper.
	if name, _ := os.Readlink(path); !strings.Contains(name, "/pts/") && !strings.HasSuffix(name, "/tty") {
		return false
	}
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFCHR {
		return false
	}
	return st.Rdev == c.tty || st.Rdev == unix.Mkdev(5, 0)
}

// memory returns as much as it can of n bytes of the thread's memory.
func (c blockedCall) memory(address, n uint64) []byte {
	if address == 0 || n == 0 {
		return nil
	}
	data, _ := c.reader.readAt(c.dir+"mem", int64(address), int(n))
	return data
}

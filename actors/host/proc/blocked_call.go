package proc

import (
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A callKind is a family of system calls that take the same arguments.
type callKind int

const (
	callRead           callKind = iota + 1 // a descriptor, a buffer and its size
	callOnOne                              // any other whose first argument is the descriptor
	callSelect                             // a count, a bitmap, two more bitmaps, and a timeval
	callPselect                            // the same, with a timespec
	callPoll                               // an array, its length, and milliseconds
	callPpoll                              // the same, with a timespec
	callEpoll                              // an epoll descriptor, a buffer, its length, and milliseconds
	callEpoll2                             // the same, with a timespec
	callNanosleep                          // a timespec
	callClockNanosleep                     // a clock, flags and a timespec
	callFutex                              // an address, an operation, a value and a timespec
	callRestart                            // a call that was stopped and continued; its arguments are still there
)

// callKinds has the calls that every architecture has. blocked_call_amd64.go adds those that only amd64 has.
var callKinds = map[uint64]callKind{
	unix.SYS_READ:            callRead,
	unix.SYS_READV:           callOnOne,
	unix.SYS_SPLICE:          callOnOne,
	unix.SYS_RECVFROM:        callOnOne,
	unix.SYS_RECVMSG:         callOnOne,
	unix.SYS_ACCEPT:          callOnOne,
	unix.SYS_ACCEPT4:         callOnOne,
	unix.SYS_PSELECT6:        callPselect,
	unix.SYS_PPOLL:           callPpoll,
	unix.SYS_EPOLL_PWAIT:     callEpoll,
	unix.SYS_EPOLL_PWAIT2:    callEpoll2,
	unix.SYS_NANOSLEEP:       callNanosleep,
	unix.SYS_CLOCK_NANOSLEEP: callClockNanosleep,
	unix.SYS_FUTEX:           callFutex,
	unix.SYS_RESTART_SYSCALL: callRestart,
}

// A call32 is a call of a 32-bit program, which has its own numbers.
type call32 struct {
	kind   callKind
	time64 bool
}

var calls32 map[uint64]call32

// maxWatched bounds the work spent on a thread that watches very many descriptors.
const maxWatched = 1024

// blockedCall is the system call in which the thread at dir sleeps.
type blockedCall struct {
	reader       *procReader
	dir          string // ends in a slash
	kind         callKind
	args         [6]uint64
	stackPointer uint64
	time32       bool // its times have 32-bit fields
}

// parseBlockedCall reads a line of a thread's syscall file: the call's number, six arguments, the stack pointer
// and the program counter. It reports false for any other line, such as "running".
func (r *procReader) parseBlockedCall(dir string, line []byte) (blockedCall, bool) {
	var words [9]uint64
	fields := strings.Fields(string(line))
	if len(fields) != len(words) {
		return blockedCall{}, false
	}
	for i, field := range fields {
		words[i], _ = strconv.ParseUint(field, 0, 64)
	}
	c := blockedCall{
		reader: r, dir: dir, kind: callKinds[words[0]], args: [6]uint64(words[1:7]), stackPointer: words[7],
	}
	if (words[7]|words[8])>>32 == 0 { // No 64-bit program has both its stack and its code this low.
		c.kind, c.time32 = calls32[words[0]].kind, !calls32[words[0]].time64
	}
	// Of the calls that are restarted, only poll has a small count here. A futex has its operation, which is
	// either one of the two below or has the private flag, 128.
	if count := c.args[1]; c.kind == callRestart && count != futexWait && count != futexWaitBitset && count < 128 {
		c.kind = callPoll
	}
	return c, true
}

// descriptors returns those on which input would end the call.
func (c blockedCall) descriptors() []int32 {
	switch c.kind {
	case callRead, callOnOne:
		return []int32{int32(c.args[0])}
	case callSelect, callPselect:
		return c.selected()
	case callPoll, callPpoll:
		return c.polled()
	case callEpoll, callEpoll2:
		return c.registered()
	}
	return nil
}

func (c blockedCall) selected() (fds []int32) {
	count := min(uint64(uint32(c.args[0])), maxWatched)
	bitmap := c.memory(c.args[1], (count+7)/8)
	for fd := range min(int(count), len(bitmap)*8) {
		if bitmap[fd/8]&(1<<(fd%8)) != 0 {
			fds = append(fds, int32(fd))
		}
	}
	return fds
}

func (c blockedCall) polled() (fds []int32) {
	const size = 8 // struct pollfd: int fd, short events, short revents
	array := c.memory(c.args[0], min(uint64(uint32(c.args[1])), maxWatched)*size)
	for ; len(array) >= size; array = array[size:] {
		fd, events := int32(binary.NativeEndian.Uint32(array)), binary.NativeEndian.Uint16(array[4:])
		if fd >= 0 && events&(unix.POLLIN|unix.EPOLLRDNORM) != 0 {
			fds = append(fds, fd)
		}
	}
	return fds
}

func (c blockedCall) registered() (fds []int32) {
	info, _ := c.reader.read(c.dir + "fdinfo/" + strconv.Itoa(int(int32(c.args[0])))) // It may be closed by now.
	for line := range strings.Lines(string(info)) {
		// Each watched descriptor has a line such as "tfd: 0 events: 19 data: …".
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[0] != "tfd:" {
			continue
		}
		fd, _ := strconv.ParseInt(fields[1], 10, 32)
		if events, _ := strconv.ParseUint(fields[3], 16, 32); events&unix.EPOLLIN != 0 {
			fds = append(fds, int32(fd))
		}
		if len(fds) == maxWatched {
			break
		}
	}
	return fds
}

// From linux/futex.h.
const (
	futexWait       = 0
	futexWaitBitset = 9
	futexCommand    = 0x7f
	futexRealtime   = 0x100
)

// timeout returns the longest that the call may still last, or 0 if that is forever or is not known.
func (c blockedCall) timeout() time.Duration {
	switch c.kind {
	case callSelect:
		return c.duration(c.args[4], time.Microsecond)
	case callPselect:
		return c.duration(c.args[4], time.Nanosecond)
	case callPoll:
		return time.Duration(max(int32(c.args[2]), 0)) * time.Millisecond
	case callPpoll:
		return c.duration(c.args[2], time.Nanosecond)
	case callEpoll:
		return time.Duration(max(int32(c.args[3]), 0)) * time.Millisecond
	case callEpoll2:
		return c.duration(c.args[3], time.Nanosecond)
	case callNanosleep:
		return c.duration(c.args[0], time.Nanosecond)
	case callClockNanosleep:
		if c.args[1]&unix.TIMER_ABSTIME != 0 {
			return c.until(c.args[2], int32(c.args[0]))
		}
		return c.duration(c.args[2], time.Nanosecond)
	case callFutex:
		return c.futexTimeout()
	}
	return 0
}

func (c blockedCall) futexTimeout() time.Duration {
	switch op := c.args[1]; {
	case op&futexCommand == futexWait:
		return c.duration(c.args[3], time.Nanosecond)
	case op&futexCommand != futexWaitBitset:
		return 0
	case op&futexRealtime != 0:
		return c.until(c.args[3], unix.CLOCK_REALTIME)
	}
	return c.until(c.args[3], unix.CLOCK_MONOTONIC)
}

// duration reads a timespec or a timeval, which differ in the unit of their second field.
func (c blockedCall) duration(address uint64, unit time.Duration) time.Duration {
	var seconds, fraction uint64
	switch p := c.memory(address, 16); {
	case len(p) < 16:
		return 0
	case c.time32:
		seconds, fraction = uint64(binary.NativeEndian.Uint32(p)), uint64(binary.NativeEndian.Uint32(p[4:]))
	default:
		seconds, fraction = binary.NativeEndian.Uint64(p), uint64(binary.NativeEndian.Uint32(p[8:]))
	}
	return time.Duration(min(seconds, 1<<32))*time.Second + time.Duration(fraction)*unit
}

// until returns the time that is left until the timespec at an address.
func (c blockedCall) until(address uint64, clock int32) time.Duration {
	var now unix.Timespec
	deadline := c.duration(address, time.Nanosecond)
	if deadline == 0 || unix.ClockGettime(clock, &now) != nil {
		return 0
	}
	return max(deadline-time.Duration(now.Nano()), 1)
}

// memory returns as much as it can of n bytes of the thread's memory.
func (c blockedCall) memory(address, n uint64) []byte {
	if address == 0 || n == 0 {
		return nil
	}
	data, _ := c.reader.readAt(c.dir+"mem", int64(address), int(n))
	return data
}

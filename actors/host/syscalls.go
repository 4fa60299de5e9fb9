package host

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The system calls on the way of a keystroke, none of which waits. They are made without telling the Go
// runtime: in a process that was idle, that wakes its monitor thread, which costs more than the call.

// rawBytes is the most that such a call moves. Whoever reads more has work ahead that may need preempting.
const rawBytes = 64 << 10

func result(n, _ uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// transfer is read, write, pread or pwrite.
func transfer(call uintptr, fd int, p []byte, offset int64) (int, error) {
	if len(p) > rawBytes {
		return result(unix.Syscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), uintptr(offset), 0, 0))
	}
	return result(unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), uintptr(offset), 0, 0))
}

func splice(from, to int, offset *int64, most int) (int, error) {
	for {
		n, err := result(unix.RawSyscall6(unix.SYS_SPLICE, uintptr(from), 0, uintptr(to), uintptr(unsafe.Pointer(offset)), uintptr(most), unix.SPLICE_F_NONBLOCK))
		if !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func ioctl(fd int, request uintptr, arg unsafe.Pointer) error {
	_, err := result(unix.RawSyscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(arg)))
	return err
}

// readyEvents is an epoll_wait with no timeout.
func readyEvents(epoll int, events []unix.EpollEvent) (int, error) {
	return result(unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0))
}

// readable polls, which unlike an ioctl waits for bytes that are on their way to a line discipline.
func readable(fd int) bool {
	poll, now := unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}, unix.Timespec{}
	_, err := result(unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&poll)), 1, uintptr(unsafe.Pointer(&now)), 0, 0, 0))
	return err != nil || poll.Revents&unix.POLLIN != 0
}

func yield() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

package e2e

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A trap has the test answer one of the daemon's system calls in place of the kernel. See seccomp_unotify(2).
type trap struct {
	number uint32
	second uint32 // if not 0, the call's second argument
	// answer returns the call's error. With 0 the kernel runs the call, unless answer has used returnFile.
	answer func(*trappedCall) unix.Errno
}

// trappedCall is struct seccomp_notif, and then what the test adds.
type trappedCall struct {
	id         uint64
	tid, flags uint32
	number, _  uint32
	_          uint64
	args       [6]uint64

	t        testing.TB
	listener int
}

// setTraps filters the calling thread for good, and all that it starts.
func setTraps(t testing.TB, traps []trap) error {
	filter := compileTraps(traps)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	for {
		listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
			unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
		if errno == 0 {
			go serveTraps(t, int(listener), traps)
			return nil
		}
		// Without CAP_SYS_ADMIN, the price of a filter is that setuid programs gain nothing.
		if errno != unix.EACCES || unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil {
			return os.NewSyscallError("seccomp", errno)
		}
	}
}

// compileTraps traps only calls from the first 4 GiB. A Go program lies there and the C library does not, so the
// daemon's children run at full speed on the real kernel.
func compileTraps(traps []trap) []unix.SockFilter {
	const number, addressHigh, second = 0, 12, 24 // offsets in struct seccomp_data, on a little-endian machine
	load := func(at uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: at}
	}
	skipUnless := func(value uint32, n int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(n)}
	}
	var rules []unix.SockFilter
	for _, trap := range traps {
		rule := []unix.SockFilter{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF}}
		if trap.second != 0 {
			rule = slices.Insert(rule, 0, load(second), skipUnless(trap.second, 1))
		}
		rules = append(append(rules, load(number), skipUnless(trap.number, len(rule))), rule...)
	}
	return slices.Concat([]unix.SockFilter{load(addressHigh), skipUnless(0, len(rules))}, rules,
		[]unix.SockFilter{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}})
}

// serveTraps answers calls until the last filtered process has gone.
func serveTraps(t testing.TB, listener int, traps []trap) {
	defer unix.Close(listener)
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err != nil {
			continue // A signal came.
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		call := &trappedCall{t: t, listener: listener}
		// A signal can withdraw a call at any moment. The kernel then repeats it, so failures need no handling.
		if call.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(call)) == 0 {
			call.answer(traps)
		}
	}
}

func (c *trappedCall) answer(traps []trap) {
	response := struct {
		id, value uint64
		errno     int32
		flags     uint32
	}{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	for _, trap := range traps {
		if trap.number != c.number || trap.second != 0 && trap.second != uint32(c.args[1]) {
			continue
		}
		if errno := trap.answer(c); errno != 0 {
			response.errno, response.flags = -int32(errno), 0
			break
		}
	}
	_ = c.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
}

func (c *trappedCall) control(request uintptr, argument unsafe.Pointer) unix.Errno {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(c.listener), request, uintptr(argument))
		if errno != unix.EINTR {
			return errno
		}
	}
}

// path returns the start of the path that openat was given, or "" if the caller has died.
func (c *trappedCall) path() string {
	text := make([]byte, 64)
	_, err := unix.ProcessVMReadv(int(c.tid), []unix.Iovec{{Base: &text[0], Len: uint64(len(text))}},
		[]unix.RemoteIovec{{Base: uintptr(c.args[1]), Len: len(text)}}, 0)
	if errors.Is(err, unix.EPERM) {
		c.t.Error("cannot emulate a host without the right to read the daemon's memory")
	}
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(text)
}

// returnFile makes the call return a descriptor of a file with this content.
func (c *trappedCall) returnFile(content []byte) unix.Errno {
	fd, err := unix.MemfdCreate("emulated", unix.MFD_CLOEXEC)
	if err != nil {
		return unix.ENFILE
	}
	defer unix.Close(fd)
	if _, err := unix.Pwrite(fd, content, 0); err != nil {
		return unix.ENOMEM
	}
	add := struct {
		id                        uint64
		flags, fd, _, createFlags uint32
	}{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, fd: uint32(fd), createFlags: unix.O_CLOEXEC}
	// A signal to this thread between the kernel's two steps would make the call return 0, as if it had opened stdin.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{1<<64 - 1}}, &before) // It cannot fail.
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	return c.control(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add))
}

package proc

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// OwnDescriptors returns the descriptors that this process has open. The list includes the one that it was
// read through, which is closed by then.
func OwnDescriptors() ([]int, error) {
	const dir = "/proc/self/fd"
	r := newReader()
	defer r.release()
	fds, err := r.numericEntries(dir)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: dir, Err: err}
	}
	return fds, nil
}

// IgnoredSignals returns the signals that this process ignores, in order. Unlike signal.Ignored, it does not
// overlook the job-control signals. It asks for each, because gVisor has no SigIgn in /proc.
func IgnoredSignals() ([]syscall.Signal, error) {
	const ignore, maskSize = 1, 8 // SIG_IGN, and the bytes in the kernel's sigset_t
	var ignored []syscall.Signal
	for sig := syscall.Signal(1); sig <= 8*maskSize; sig++ {
		var action [4]uint64 // A struct sigaction begins with the handler.
		_, _, errno := unix.RawSyscall6(
			unix.SYS_RT_SIGACTION, uintptr(sig), 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0)
		if errno != 0 {
			return nil, os.NewSyscallError("rt_sigaction", errno)
		}
		if action[0] == ignore {
			ignored = append(ignored, sig)
		}
	}
	return ignored, nil
}

package proc

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// CheckPidfds says why no process can be signalled or waited for on this host, or returns nil.
func CheckPidfds() error {
	fd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	defer unix.Close(fd)
	return os.NewSyscallError("pidfd_send_signal", unix.PidfdSendSignal(fd, 0, nil, toProcess))
}

// CheckProbe says why Probe cannot see what a child of our own user waits for, or returns nil.
func CheckProbe() error {
	r := newReader()
	defer r.release()
	if _, err := r.read(threadPath(os.Getpid(), os.Getpid(), "syscall")); err != nil {
		return fmt.Errorf("/proc/PID/task/TID/syscall: %w", err)
	}
	// Yama always lets a process see itself, so its setting has to be read. Without Yama there is no such file.
	setting, _ := r.read("/proc/sys/kernel/yama/ptrace_scope")
	if scope := decimal(setting); scope > 2 || scope == 2 && CheckOtherUsers() != nil {
		return fmt.Errorf("kernel.yama.ptrace_scope is %d", scope)
	}
	return nil
}

// CheckOtherUsers says why a child that has become another user is hidden from us, or returns nil.
func CheckOtherUsers() error {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // On failure we have none.
	if sets[0].Effective&(1<<unix.CAP_SYS_PTRACE) == 0 {
		return errors.New("no CAP_SYS_PTRACE")
	}
	return nil
}

package proc

import (
	"errors"
	"fmt"
	"os"
	"runtime"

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

// asOwner runs f, which reads a process's files in /proc. If root is refused them, as it is in Docker without
// CAP_SYS_PTRACE, f runs again as the process's own user. That fails for one that has changed user since its exec.
//
// Only the worker may call it: the change of ids makes the caller undumpable, and a new worker is started through the
// keeper's /proc folder.
func asOwner(pid int, f func() error) error {
	err := f()
	var folder unix.Stat_t
	if !errors.Is(err, os.ErrPermission) || unix.Geteuid() != 0 || unix.Stat(procPath(pid, ""), &folder) != nil {
		return err
	}
	runtime.LockOSThread() // These ids belong to one thread.
	defer runtime.UnlockOSThread()
	become := func(uid, gid int) { _, _ = unix.Setfsgid(gid), unix.Setfsuid(uid) } // If they fail, so does f.
	become(int(folder.Uid), int(folder.Gid))
	defer become(0, unix.Getegid())
	return f()
}

// hides reports whether a failure to read a process's file means that the process is hidden from us. The files of one
// that is exiting are refused too.
func (r *procReader) hides(pid int, failure error) bool {
	if !errors.Is(failure, os.ErrPermission) {
		return false
	}
	st, err := r.stat(pid)
	return err == nil && !st.exiting()
}

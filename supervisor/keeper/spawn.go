package keeper

import (
	"cmp"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// spawner starts children that inherit nothing by accident: no descriptor, no
// ignored signal and no blocked one.
type spawner struct {
	null    int
	environ []string
	oom     oomScore
}

func newSpawner() (*spawner, error) {
	inherited, err := proc.OwnDescriptors()
	if err != nil {
		return nil, err
	}
	for _, fd := range inherited {
		if fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	if err := catchIgnoredSignals(); err != nil {
		return nil, err
	}
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	return &spawner{null: null, environ: os.Environ(), oom: openOOMScore()}, os.NewSyscallError("open "+os.DevNull, err)
}

// catchIgnoredSignals undoes nohup and the like for our children: exec keeps an
// ignored signal ignored, but resets a caught one. PIPE is caught too, so that
// losing the log's reader does not end the daemon.
func catchIgnoredSignals() error {
	ignored, err := proc.IgnoredSignals()
	if err != nil {
		return err
	}
	caught := []os.Signal{unix.SIGPIPE}
	for _, sig := range ignored {
		if sig >= 32 && sig <= 34 {
			resetToDefault(sig) // Go leaves these to the C library and will not catch them.
		} else {
			caught = append(caught, sig)
		}
	}
	signal.Notify(make(chan os.Signal, 1), caught...)
	return nil
}

func resetToDefault(sig syscall.Signal) {
	var action [4]uint64 // A struct sigaction of zeros asks for the default action.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
}

// spawnChild is spawn for a client's program, in a cgroup unless cgroupFD is -1. What else the child must have from
// its first instant, the keeper takes on for the moment of the fork.
func (s *spawner) spawnChild(cmd *host.Command, pidfd *int, cgroupFD int) (int, error) {
	// When the program uses up its limit on processes, the daemon can still get a thread or a new worker.
	defer lendLimit(unix.RLIMIT_NPROC, func(own uint64) uint64 {
		const maxReserve = 64
		if own == unix.RLIM_INFINITY {
			return own
		}
		return own - min(own/4, maxReserve)
	})()
	defer lendLimit(unix.RLIMIT_LOCKS, func(own uint64) uint64 { return cmp.Or(uint64(cmd.Tag), own) })()
	defer s.oom.raise()()
	if cmd.Umask != nil {
		defer unix.Umask(unix.Umask(*cmd.Umask))
	}
	return s.spawnWith(cmd, &syscall.SysProcAttr{PidFD: pidfd, UseCgroupFD: cgroupFD >= 0, CgroupFD: cgroupFD})
}

// lendLimit changes a soft limit until restore is called. One above the hard limit is not set.
func lendLimit(resource int, change func(own uint64) uint64) (restore func()) {
	var own unix.Rlimit
	_ = unix.Getrlimit(resource, &own) // It fails only for a bad resource.
	lent := unix.Rlimit{Cur: change(own.Cur), Max: own.Max}
	if lent == own || unix.Setrlimit(resource, &lent) != nil {
		return func() {}
	}
	return func() { _ = unix.Setrlimit(resource, &own) }
}

// oomScore is the keeper's oom_score_adj. Anybody may raise it, and lower it again to where it was.
type oomScore struct {
	fd          int // -1 if the kernel has none
	own, raised []byte
}

func openOOMScore() oomScore {
	// This many thousandths of the machine's memory count against a child, so any child goes before the daemon does.
	const handicap, highest = 500, 1000
	const path = "/proc/self/oom_score_adj"
	own, _ := os.ReadFile(path)
	fd, _ := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	n, _ := strconv.Atoi(strings.TrimSpace(string(own)))
	return oomScore{fd, own, strconv.AppendInt(nil, int64(min(max(n, 0)+handicap, highest)), 10)}
}

// raise fails only where the kernel has no such score.
func (o oomScore) raise() (restore func()) {
	_, _ = unix.Pwrite(o.fd, o.raised, 0)
	return func() { _, _ = unix.Pwrite(o.fd, o.own, 0) }
}

// spawn starts cmd as the leader of a new session. Extra descriptors follow its stdio.
func (s *spawner) spawn(cmd *host.Command, pidfd *int, extra ...int) (int, error) {
	return s.spawnWith(cmd, &syscall.SysProcAttr{PidFD: pidfd}, extra...)
}

func (s *spawner) spawnWith(cmd *host.Command, sys *syscall.SysProcAttr, extra ...int) (int, error) {
	sys.Setsid, sys.Setctty, sys.Ctty = true, cmd.TTY, cmd.TTYAt
	inherited := s.environ
	if cmd.OnlyEnv {
		inherited = nil
	}
	attr := &syscall.ProcAttr{Dir: cmd.Dir, Env: mergeEnv(inherited, cmd.Env), Sys: sys}
	for _, fd := range append(cmd.Stdio[:], extra...) {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	// The child gets the signal mask of the thread that forks it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil); err != nil {
		return 0, err
	}
	return syscall.ForkExec(cmd.Path, cmd.Argv, attr)
}

// mergeEnv joins lists of NAME=value. Of two with one name, the later wins.
func mergeEnv(lists ...[]string) []string {
	var merged []string
	at := map[string]int{}
	for _, list := range lists {
		for _, variable := range list {
			name, _, _ := strings.Cut(variable, "=")
			if i, seen := at[name]; seen {
				merged[i] = variable
				continue
			}
			at[name], merged = len(merged), append(merged, variable)
		}
	}
	return merged
}

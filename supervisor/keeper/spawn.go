package keeper

import (
	"os"
	"os/signal"
	"runtime"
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
	return &spawner{null: null, environ: os.Environ()}, os.NewSyscallError("open "+os.DevNull, err)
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

// spawnChild is spawn for a client's program. The program gets a lower limit on processes than the daemon has, so
// that when it uses its limit up, the daemon can still get a thread or a new worker.
func (s *spawner) spawnChild(cmd *host.Command, pidfd *int) (int, error) {
	const maxReserve = 64
	var own unix.Rlimit
	// Neither reading a limit nor moving the soft one below the hard one can fail.
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &own)
	if own.Cur != unix.RLIM_INFINITY {
		_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: own.Cur - min(own.Cur/4, maxReserve), Max: own.Max})
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &own) }()
	}
	return s.spawn(cmd, pidfd)
}

// spawn starts cmd as the leader of a new session. Extra descriptors follow its stdio.
func (s *spawner) spawn(cmd *host.Command, pidfd *int, extra ...int) (int, error) {
	attr := &syscall.ProcAttr{
		Dir: cmd.Dir, Env: mergeEnv(s.environ, cmd.Env),
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: cmd.TTY, PidFD: pidfd},
	}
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

package keeper

import (
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
)

// spawner starts children that inherit nothing by accident: no descriptor, no
// ignored signal and no blocked one.
type spawner struct {
	null    int
	environ []string
}

func newSpawner() (*spawner, error) {
	inherited, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return nil, err
	}
	for _, entry := range inherited {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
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
	// Not signal.Ignored, which overlooks the job-control signals.
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return err
	}
	_, rest, _ := strings.Cut(string(status), "\nSigIgn:\t")
	mask, _, _ := strings.Cut(rest, "\n")
	ignored, err := strconv.ParseUint(mask, 16, 64)
	caught := []os.Signal{unix.SIGPIPE}
	for sig := 1; sig <= 64; sig++ {
		switch {
		case ignored>>(sig-1)&1 == 0:
		case sig >= 32 && sig <= 34:
			// Go leaves these to the C library and will not catch them. A sigaction of zeros is the default.
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(new([4]uint64))), 0, 8, 0, 0)
		default:
			caught = append(caught, syscall.Signal(sig))
		}
	}
	signal.Notify(make(chan os.Signal, 1), caught...)
	return err
}

// spawn starts cmd as the leader of a new session. Extra descriptors follow its stdio.
func (s *spawner) spawn(cmd *host.Command, pidfd *int, extra ...int) (int, error) {
	attr := &syscall.ProcAttr{
		Dir: cmd.Dir, Env: merge(s.environ, cmd.Env),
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

// merge joins lists of NAME=value. Of two with one name, the later wins.
func merge(lists ...[]string) []string {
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

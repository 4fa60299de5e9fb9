package proc

import (
	"os/signal"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOwnDescriptors(t *testing.T) {
	inOwnProcess(t, nil, func() {
		const fd = 200
		for _, open := range []bool{false, true} {
			if open {
				orFatal(t, unix.Dup3(2, fd, unix.O_CLOEXEC))
			}
			if fds, err := OwnDescriptors(); err != nil || slices.Contains(fds, fd) != open {
				t.Errorf("%d is open: %v; got %v, %v", fd, open, fds, err)
			}
		}
	})
}

func TestIgnoredSignals(t *testing.T) {
	inOwnProcess(t, nil, func() {
		signal.Ignore(unix.SIGHUP, unix.SIGTTOU, unix.Signal(64))
		ignored, err := IgnoredSignals()
		orFatal(t, err)
		for sig, want := range map[unix.Signal]bool{
			unix.SIGHUP: true, unix.SIGTTOU: true, 64: true, unix.SIGTERM: false,
		} {
			if slices.Contains(ignored, sig) != want {
				t.Errorf("%d is ignored: %v; got %d", sig, want, ignored)
			}
		}
	})
}

package proc

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"
)

// withDescriptors runs f, and once more with room for two descriptors if it found none free. A daemon at its limit
// must still be able to stop a child, because that is how it gets descriptors back.
//
// Any goroutine could take a slot that we had kept in reserve and freed. So the second run is on a disposable
// thread with a private copy of the descriptor table, less stdin and stdout (Linux 5.9). Hence f must close what
// it opens, and use bare system calls: the netpoller knows only the shared table.
func withDescriptors(f func() error) error {
	err := f()
	if !errors.Is(err, unix.EMFILE) {
		return err
	}
	onDisposableThread(func() {
		if unix.CloseRange(0, 1, unix.CLOSE_RANGE_UNSHARE) == nil {
			err = f()
		}
	})
	return err
}

func onDisposableThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // The thread ends with a goroutine that leaves it locked.
		if unix.Gettid() != unix.Getpid() {
			f()
			return
		}
		// The main thread never ends. While we occupy it, the next goroutine gets another.
		defer runtime.UnlockOSThread()
		onDisposableThread(f)
	}()
	<-done
}

package daemon

import (
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// Go ends a program that needs a thread and cannot get one, but it never gives a thread back. So the keeper and the
// worker take at their start as many as they can come to need.
const (
	// keeperThreads covers the loop, a fork, the probes, the log and the wait for signals.
	keeperThreads = 10

	// The worker needs a thread for each CPU that it uses, and one for each system call that blocks: those of
	// maxBusyActors in package node, of maxOpening in package host, of the lister, of the history and of the two logs.
	maxWorkerCPUs        = 8
	workerBlockedThreads = 17
)

// reserveThreads leaves n idle threads to the scheduler, or fewer if the user may have only few.
func reserveThreads(n int) {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &limit) // It fails only for a bad resource.
	n = int(min(uint64(n), limit.Cur/8))
	var locked, released sync.WaitGroup
	locked.Add(n)
	for range n {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}

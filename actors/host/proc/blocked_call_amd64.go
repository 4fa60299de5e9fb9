package proc

import "golang.org/x/sys/unix"

func init() {
	callKinds[unix.SYS_SELECT] = callSelect
	callKinds[unix.SYS_POLL] = callPoll
	callKinds[unix.SYS_EPOLL_WAIT] = callEpoll

	// These are from the kernel's arch/x86/entry/syscalls/syscall_32.tbl.
	calls32 = map[uint64]call32{
		0:   {kind: callRestart},
		3:   {kind: callRead},
		142: {kind: callSelect},
		145: {kind: callOnOne}, // readv
		162: {kind: callNanosleep},
		168: {kind: callPoll},
		240: {kind: callFutex},
		256: {kind: callEpoll},
		267: {kind: callClockNanosleep},
		308: {kind: callPselect},
		309: {kind: callPpoll},
		313: {kind: callOnOne}, // splice
		319: {kind: callEpoll},
		407: {kind: callClockNanosleep, time64: true},
		413: {kind: callPselect, time64: true},
		414: {kind: callPpoll, time64: true},
		422: {kind: callFutex, time64: true},
		441: {kind: callEpoll2, time64: true},
	}
}

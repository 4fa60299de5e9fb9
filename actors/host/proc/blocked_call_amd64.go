package proc

import "golang.org/x/sys/unix"

func init() {
	waitKinds[unix.SYS_SELECT] = waitsOnBitmap
	waitKinds[unix.SYS_POLL] = waitsOnArray
	waitKinds[unix.SYS_EPOLL_WAIT] = waitsOnEpoll
}

package testdaemon

import (
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestMemoryCountsAnUnmappedMemfdOnce(t *testing.T) {
	const size = 32 << 20
	self := Group{os.Getpid()}
	before, err := self.Memory()
	check(t, err)
	fd, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC)
	check(t, err)
	defer unix.Close(fd)
	check(t, unix.Ftruncate(fd, 4*size)) // a hole costs nothing
	check(t, unix.Fallocate(fd, 0, 0, size))
	second, err := unix.Dup(fd)
	check(t, err)
	defer unix.Close(second)

	after, err := self.Memory()
	check(t, err)
	if grown := after - before; grown < size*3/4 || grown > size*5/4 {
		t.Errorf("a memfd of %d bytes added %d", size, grown)
	}
}

func TestCPUAgreesWithRusage(t *testing.T) {
	rusage := func() time.Duration {
		var u syscall.Rusage
		check(t, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	for rusage() < 50*time.Millisecond {
	}
	before := rusage()
	used, err := Group{os.Getpid()}.CPU()
	check(t, err)
	if after := rusage(); used < before || used > after+time.Millisecond {
		t.Errorf("got %v, want %v to %v", used, before, after)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

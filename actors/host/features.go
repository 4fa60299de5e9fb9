package host

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// Lacks has, for each ability of a host, why it is missing, or nil.
type Lacks struct {
	Pidfds, Terminals, Foreground, InputProbe, OtherUsers, Holes error
	// Cgroups is not for Examine to find, because it is the keeper that takes charge of one, at its start.
	Cgroups error
}

// Examine tries each ability. It starts no process and asks no keeper, so it works under a keeper of any age, and
// without one.
func Examine() Lacks {
	lacks := Lacks{Pidfds: proc.CheckPidfds(), OtherUsers: proc.CheckOtherUsers(), Holes: checkHoles()}
	switch master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0); err {
	case nil:
		_, err := unix.IoctlGetUint32(master, unix.TIOCGPGRP)
		lacks.Foreground = os.NewSyscallError("TIOCGPGRP", err)
		unix.Close(master)
	case unix.ENOSPC: // Every PTY is in use, which will pass.
	default:
		lacks.Terminals = fmt.Errorf("/dev/ptmx: %w", err)
		lacks.Foreground = lacks.Terminals
	}
	lacks.InputProbe = cmp.Or(proc.CheckProbe(), lacks.Foreground)
	return lacks
}

func checkHoles() error {
	fd, err := unix.MemfdCreate("deskbrid-check", unix.MFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	defer unix.Close(fd)
	return punchHole(fd, 0, pageSize)
}

// Features names the mechanisms that the daemon uses on such a host.
func (l Lacks) Features() messages.Features {
	features := messages.Features{
		Terminals: l.Terminals == nil, Foreground: l.Foreground == nil, InputProbe: l.InputProbe == nil,
		OtherUsers: l.OtherUsers == nil, Trees: "cgroup", Limits: "cgroup", Buffers: "holes",
	}
	if l.Cgroups != nil {
		features.Trees, features.Limits = "search", "watched"
	}
	if l.Holes != nil {
		features.Buffers = "two_files"
	}
	return features
}

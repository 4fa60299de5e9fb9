package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	mountPoint = "/sys/fs/cgroup"
	// ownName is the keeper's and the worker's cgroup. One that hands out controllers cannot hold processes itself.
	ownName = "daemon"
)

// Delegated returns the cgroup that this process has been given to manage, or says why there is none. It changes
// nothing. No other process may be in that cgroup, except the starter if that is not 0.
func Delegated(starter int) (Group, error) {
	var mounted unix.Statfs_t
	if unix.Statfs(mountPoint, &mounted) != nil || mounted.Type != unix.CGROUP2_SUPER_MAGIC {
		return "", errors.New("cgroup v2 is not mounted at " + mountPoint)
	}
	memberships, _ := os.ReadFile("/proc/self/cgroup") // If it is missing, the root is refused below.
	_, path, _ := strings.Cut("\n"+string(memberships), "\n0::")
	own := Group(filepath.Join(mountPoint, strings.TrimSpace(path)))
	root := own
	if filepath.Base(string(own)) == ownName { // An earlier daemon, or the service manager, has made it.
		root = own.parent()
	}
	ours := func(pid string) bool { return pid == strconv.Itoa(os.Getpid()) || pid == strconv.Itoa(starter) }
	controllers := root.words("cgroup.controllers")
	// A call without arguments is invalid wherever clone3 exists and is allowed.
	_, _, errno := unix.Syscall(unix.SYS_CLONE3, 0, 0, 0)
	switch {
	case !root.isDelegated():
		return "", errors.New("no cgroup is delegated to the daemon")
	case len(slices.DeleteFunc(own.words("cgroup.procs"), ours)) > 0:
		return "", fmt.Errorf("%s has other processes too", own)
	case !slices.Contains(controllers, "memory") || !slices.Contains(controllers, "pids"):
		return "", fmt.Errorf("%s lacks the memory or the pids controller", root)
	case unix.Access(root.file("cgroup.kill"), unix.F_OK) != nil || errno != unix.EINVAL:
		return "", errors.New("starting and killing by cgroup needs Linux 5.14, and clone3")
	}
	return root, nil
}

// isDelegated reports whether the owner of the cgroup above has handed this one over. Being allowed to write to it
// is no sign of that: root may write to any, and a user to all of their service manager's.
func (g Group) isDelegated() bool {
	for _, name := range []string{"user.delegate", "trusted.delegate"} { // systemd sets these.
		var value [1]byte
		if _, err := unix.Getxattr(string(g), name, value[:]); err == nil && value[0] == '1' {
			return true
		}
	}
	owns := func(g Group) bool {
		var stat unix.Stat_t
		return unix.Stat(string(g), &stat) == nil && int(stat.Uid) == os.Geteuid()
	}
	return os.Geteuid() != 0 && g != mountPoint && owns(g) && !owns(g.parent())
}

// Claim makes a delegated cgroup ready for Create, and removes what an earlier daemon has left in it.
func (g Group) Claim() error {
	own := g.Child(ownName)
	if err := os.Mkdir(string(own), 0o755); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	g.moveProcesses(own)
	g.removeTrees()
	wanted := "+memory +pids"
	if g.Has("cpu") {
		wanted += " +cpu"
	}
	return g.write("cgroup.subtree_control", wanted)
}

// Release undoes Claim as far as it can, so that the next daemon can be started in the same cgroup. It may be "".
func (g Group) Release() {
	if g == "" {
		return
	}
	own := g.Child(ownName)
	g.removeTrees()
	for _, controller := range g.words("cgroup.subtree_control") {
		_ = g.write("cgroup.subtree_control", "-"+controller)
	}
	own.moveProcesses(g)
	own.Remove()
}

func (g Group) moveProcesses(to Group) {
	for _, pid := range g.words("cgroup.procs") {
		_ = to.write("cgroup.procs", pid) // If one stays behind, the next step fails.
	}
}

func (g Group) removeTrees() {
	entries, _ := os.ReadDir(string(g))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), TreePrefix) {
			g.Child(entry.Name()).Remove()
		}
	}
}

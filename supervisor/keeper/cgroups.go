package keeper

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/cgroup"
)

// lingerCheck is how long after an orphan's exit the cgroups of ended children are tried again. Many orphans that
// exit together then cause one try.
const lingerCheck = 100 * time.Millisecond

// cgroups makes each child's cgroup and removes it once it is empty. The keeper does this because it sees every exit,
// also while there is no worker.
type cgroups struct {
	root      cgroup.Group // "" if the daemon has none
	byLeader  map[int]cgroup.Group
	lingering []cgroup.Group // their leaders have left processes behind
	retry     <-chan time.Time
}

// claimCgroup takes charge of the cgroup that the daemon was given, if any, and notes the outcome for the workers.
func claimCgroup(f *family, starter int) *cgroups {
	root, err := cgroup.Delegated(starter)
	if err == nil {
		err = root.Claim()
	}
	if err != nil {
		root.Release()
		root, f.NoCgroup = "", err.Error()
	}
	f.Cgroup = root
	return &cgroups{root: root, byLeader: map[int]cgroup.Group{}}
}

// spawnIn makes a cgroup, and calls spawn with its descriptor. Without a plan that is -1.
func (c *cgroups) spawnIn(plan *cgroup.Plan, spawn func(cgroupFD int) (int, error)) (int, error) {
	if plan == nil {
		return spawn(-1)
	}
	group, err := c.root.Create(*plan)
	if err != nil {
		// The cause is not wrapped, or the worker would take its errno for one about the program.
		return 0, fmt.Errorf("cannot make its cgroup: %v", err) //nolint:errorlint // see above
	}
	pid := 0
	fd, err := unix.Open(string(group), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == nil {
		pid, err = spawn(fd)
		unix.Close(fd)
	}
	if err != nil {
		group.Remove()
		return 0, err
	}
	c.byLeader[pid] = group
	return pid, nil
}

// usage returns what a child's tree has used. Without a cgroup, that is what wait has reported: the time of the
// processes that were waited for, and the memory of the largest.
func (c *cgroups) usage(leader int, waited *syscall.Rusage) *cgroup.Usage {
	usage := cgroup.Usage{CPU: time.Duration(waited.Utime.Nano() + waited.Stime.Nano())}
	if group := c.byLeader[leader]; group != "" {
		usage = group.Usage()
	}
	usage.Peak = cmp.Or(usage.Peak, waited.Maxrss<<10)
	return &usage
}

// reaped is told of every exit.
func (c *cgroups) reaped(pid int) {
	if group := c.byLeader[pid]; group != "" {
		delete(c.byLeader, pid)
		if !group.Remove() {
			c.lingering = append(c.lingering, group)
		}
	} else if len(c.lingering) > 0 && c.retry == nil {
		c.retry = time.After(lingerCheck)
	}
}

func (c *cgroups) removeLingering() {
	c.lingering, c.retry = slices.DeleteFunc(c.lingering, cgroup.Group.Remove), nil
}
